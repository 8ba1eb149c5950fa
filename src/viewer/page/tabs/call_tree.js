// The call tree of `weft stats`, as a flame graph and as a table.

import {definitions, fill, hideTooltip, make, prose, showTooltip, swatch} from '../dom.js';
import {countOf, grouped, percent, roughDuration} from '../format.js';
import {colorOf, state} from '../state.js';
import {linkButton, numberCell, tableOf, timeCell} from './tables.js';

/**
 * @import {Statistics, TreeNode} from '../api.js'
 * @typedef {TreeNode & {path: string, parent: Branch | null, children: Branch[]}} Branch
 */

const narrowestShare = 0.001;
const leastOpenShare = 0.02;

/**
 * What the user has opened or closed, by path, so that it outlasts a new range.
 * @type {Map<string, boolean>}
 */
const unfolded = new Map();
/** The path of the node that fills the flame graph. */
let focusPath = '';

/** @param {TreeNode[]} nodes each before those below it */
function branchesOf(nodes) {
  /** @type {Branch[]} */
  const above = [];
  return nodes.map(node => {
    const parent = above[node.depth - 1] ?? null;
    /** @type {Branch} */
    const branch = {...node, parent, path: `${parent?.path ?? ''}\n${node.name}`, children: []};
    parent?.children.push(branch);
    return (above[node.depth] = branch);
  });
}

/** @param {Branch[]} branches */
const weightOf = branches => branches.reduce((sum, branch) => sum + Number(branch.weight), 0);

/** @param {Branch} branch @param {number} whole */
function describeNode({name, color, calls, inclusive, exclusive, weight, owners, spread, source}, whole) {
  const time = (/** @type {string} */ ns) => roughDuration(BigInt(ns));
  return [
    make('h2', {}, swatch(colorOf(color)), name),
    definitions([
      ['Inclusive', time(inclusive)],
      ['Exclusive', time(exclusive)],
      ['Share', percent(Number(weight) / whole)],
      ['Calls', calls === null ? 'unknown: it is sampled' : grouped(calls)],
      [`Each of ${owners}`, spread && `${time(spread.least)} to ${time(spread.most)}, mean ${time(spread.mean)}`],
      ['Hottest line', source || null],
    ]),
  ];
}

/** @param {Branch[]} all @param {() => void} redraw */
function flameGraph(all, redraw) {
  const roots = all.filter(branch => !branch.parent);
  const focus = all.find(branch => branch.path === focusPath);
  const [whole, shown] = [weightOf(roots), weightOf(focus ? [focus] : roots)];
  /** @type {(branch: Branch, share: number, below: HTMLElement[]) => HTMLElement} */
  const flame = (branch, share, below) => {
    const onclick = () => {
      focusPath = branch === focus ? '' : branch.path;
      hideTooltip();
      redraw();
    };
    const bar = make('div', {className: 'flame', onclick, onpointerleave: hideTooltip}, branch.name);
    bar.addEventListener('pointermove', event => showTooltip(event, ...describeNode(branch, whole)));
    bar.style.background = colorOf(branch.color);
    const column = make('div', {}, bar, make('div', {className: 'flames'}, ...below));
    column.style.width = `${100 * share}%`;
    return column;
  };
  /** @type {(branches: Branch[], room: number) => HTMLElement[]} */
  const flames = (branches, room) =>
    branches
      .filter(branch => Number(branch.weight) > narrowestShare * shown)
      .map(branch => flame(branch, Number(branch.weight) / room, flames(branch.children, Number(branch.weight))));
  let top = flames(focus ? [focus] : roots, shown);
  for (let outer = focus?.parent; outer; outer = outer.parent) top = [flame(outer, 1, top)];
  return make(
    'div',
    {className: 'flames flame-graph', role: 'img', ariaLabel: 'The call tree as a flame graph'},
    ...top,
  );
}

/**
 * From the least to the most of the owners, with a tick at their mean.
 * @param {TreeNode} node
 */
function spreadCell({spread}) {
  if (!spread || spread.most === '0') return make('td');
  const bar = make('div', {className: 'spread'});
  for (const name of /** @type {const} */ (['least', 'mean']))
    bar.style.setProperty(`--${name}`, `${(100 * Number(spread[name])) / Number(spread.most)}%`);
  return make('td', {}, bar);
}

/** @param {Branch[]} all @param {() => void} redraw @param {(name: string) => (() => void) | undefined} actionFor */
function treeTable(all, redraw, actionFor) {
  const roots = all.filter(branch => !branch.parent);
  const whole = weightOf(roots);
  const isOpen = (/** @type {Branch} */ branch) =>
    unfolded.get(branch.path) ?? Number(branch.weight) >= leastOpenShare * whole;
  /** @type {(branch: Branch) => Branch[]} */
  const rowsOf = branch => [branch, ...(isOpen(branch) ? branch.children.flatMap(rowsOf) : [])];
  const nameCell = (/** @type {Branch} */ branch) => {
    const onclick = () => {
      unfolded.set(branch.path, !isOpen(branch));
      redraw();
    };
    const fold =
      branch.children.length > 0
        ? make('button', {className: 'fold', ariaExpanded: String(isOpen(branch)), ariaLabel: 'Its callees', onclick})
        : make('span', {className: 'fold'});
    const action = branch.calls === null ? undefined : actionFor(branch.name);
    const name = action ? linkButton(branch.name, action) : branch.name;
    const cell = make('td', {className: 'branch', title: branch.name}, fold, swatch(colorOf(branch.color)), name);
    cell.style.paddingLeft = `${6 + 10 * branch.depth}px`;
    return cell;
  };
  const {hasClock} = state.summary;
  const hasSpread = hasClock && all.some(branch => branch.spread);
  return tableOf(roots.flatMap(rowsOf), [
    ['Call', nameCell],
    ['Calls', ({calls}) => numberCell(calls !== null && grouped(calls))],
    hasClock && ['Inclusive', branch => timeCell(branch.inclusive, whole)],
    hasClock && ['Exclusive', branch => timeCell(branch.exclusive, whole)],
    hasSpread && ['Run by', branch => numberCell(grouped(branch.owners))],
    hasSpread && ['Least', branch => timeCell(branch.spread?.least ?? null)],
    hasSpread && ['Spread', spreadCell],
    hasSpread && ['Most', branch => timeCell(branch.spread?.most ?? null)],
    all.some(branch => branch.source) && [
      'Hottest line',
      ({source}) => make('td', {className: 'faint', title: source}, source.slice(source.lastIndexOf('/') + 1)),
    ],
  ]);
}

/** @param {Statistics} totals @param {(span: {name: string, kind: string}) => void} onName */
export function describeTree({tree, nodesLeftOut, stats}, onName) {
  if (tree.length === 0) return make('p', {className: 'empty'}, 'There are no nested spans and no samples here.');
  const all = branchesOf(tree);
  const element = make('div');
  const actionFor = (/** @type {string} */ name) => {
    const spans = stats.spans.filter(span => span.name === name);
    return spans.length === 1 ? () => onName(spans[0]) : undefined;
  };
  const rest = `${countOf(nodesLeftOut, 'lighter path')} left out; \`weft stats --all\` lists every one.`;
  const redraw = () =>
    fill(
      element,
      weightOf(all) > 0 && flameGraph(all, redraw),
      treeTable(all, redraw, actionFor),
      nodesLeftOut > 0 && make('p', {className: 'empty'}, ...prose(rest)),
    );
  redraw();
  return element;
}
