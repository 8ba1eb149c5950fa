// Finds what is at a place of the timeline, and selects it. The scene has only pixels, so the server is asked.

import {ask} from '../api.js';
import {intervalOf, state, update} from '../state.js';
import {LatestTask} from '../task.js';
import {between, bringIntoView, clamp, lengthOf, positionAt, view} from '../view.js';
import {lanesBetween, layout, positionOf, rowAt, rowsOf, stackDepth} from './layout.js';
import {extentOfLoss, lineOf} from './scene.js';

/**
 * @import {Arrow, Column, Scene, TraceEvent} from '../api.js'
 * @import {PlacedLane} from './layout.js'
 * @import {FetchedScene} from './scene.js'
 * @import {Interval, Row, Selection} from '../state.js'
 */

const reachPixels = 3;
const mostNotes = 20;
const selecting = new LatestTask();

/** @param {number} lane @param {Row} row @param {Column} column @returns {Selection | null} */
export function foundIn(lane, row, column) {
  if (row === 'plot') return column.value && {lane, row, when: intervalOf(column.value), value: column.value.value};
  const item =
    typeof row === 'number'
      ? column.spans[row]
      : row === 'marks'
        ? column.mark
        : row === 'running'
          ? column.running
          : column.stacks[stackDepth(row)];
  if (!item) return null;
  return {
    lane,
    row,
    when: intervalOf(item),
    nth: item.nth,
    ...(row === 'marks' ? {name: item.label.name} : {span: item}),
  };
}

/** @param {Scene} scene @param {Arrow} arrow @returns {Selection} */
function foundArrow(scene, arrow) {
  const flow = scene.flows.includes(arrow) ? scene.labels[arrow.tag].name : undefined;
  return {lane: arrow.from, row: 'marks', when: between(BigInt(arrow.sent), BigInt(arrow.received)), arrow, flow};
}

/** @param {Arrow} arrow @param {number} x @param {number} y */
function distanceTo(arrow, x, y) {
  const [from, to] = lineOf(arrow);
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = Math.min(Math.max(((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1), 0), 1);
  return Math.hypot(from.x + along * dx - x, from.y + along * dy - y);
}

/**
 * Where arrows are as dense as that, one is always near, and no span could be picked.
 * @param {FetchedScene} scene
 */
function canPickArrows(scene) {
  return state.arrows && (scene.arrows.length + scene.flows.length) * reachPixels * 2 < layout.plotWidth;
}

/** @param {FetchedScene} scene @param {number} x @param {number} y @returns {Promise<Selection | null>} */
export async function findAt(scene, x, y) {
  const [placed] = lanesBetween(y, y);
  if (!placed || x < layout.gutter) return null;
  const lane = placed.lane.id;
  const loss = scene.lanes
    .find(({id}) => id === lane)
    ?.losses.find(candidate => {
      const extent = extentOfLoss(scene, candidate);
      return x >= extent.x && x <= extent.x + extent.width;
    });
  const arrow =
    canPickArrows(scene) &&
    [...scene.arrows, ...scene.flows].find(candidate => distanceTo(candidate, x, y) < reachPixels - 0.5);
  if (arrow) return foundArrow(scene, arrow);

  // Of a loss and what it lies over, the narrower is harder to hit, and so goes first.
  const item = await itemAt(placed, x, y);
  if (!loss || (item && lengthOf(item.when) < lengthOf(intervalOf(loss)))) return item;
  return {lane, row: 'marks', when: intervalOf(loss), loss};
}

/** @param {PlacedLane} placed @param {number} x @param {number} y */
async function itemAt(placed, x, y) {
  const lane = placed.lane.id;
  const position = positionOf(x);
  const reach = BigInt(Math.round((Number(lengthOf(view())) * reachPixels) / layout.plotWidth));
  const column = await ask('at', {lane, position, reach});
  if (!layout.compact) return foundIn(lane, rowAt(placed, y), column);
  const depth = column.spans.findLastIndex(
    span => span && BigInt(span.begin) <= position && position <= BigInt(span.end),
  );
  return foundIn(lane, Math.max(depth, 0), column) ?? foundIn(lane, 'marks', column);
}

/**
 * Adds the event, the spans around it, and where it leads.
 * @param {Selection} found @param {AbortSignal} signal @returns {Promise<Selection>}
 */
async function completed(found, signal) {
  const {lane, row, when, nth, span} = found;
  if (found.arrow || found.loss || (typeof row === 'string' && row !== 'marks' && row !== 'running')) return found;
  const depth = typeof row === 'number' ? row : undefined;
  const turn = span?.label.kind === 'running' ? 1 : undefined;
  const links = span && (await ask('links', {lane, ...when, row: depth, turn}, signal));
  if (row === 'running') return {...found, links};
  const event = found.event ?? (await ask('event', {lane, position: when.begin, row: depth, nth}, signal));
  const {spans} = await ask('at', {lane, position: (when.begin + when.end) / 2n}, signal);
  const inside = spans.slice(0, depth).flatMap(outer => (outer ? [outer.label.name] : []));
  return {...found, event: event ?? undefined, inside, links};
}

/**
 * The events of an MPI call's lane, from its first up to the next that begins or ends a span.
 * @param {Selection} selection @param {AbortSignal} signal
 */
async function notesOf({lane, row, when, nth, span}, signal) {
  if (typeof row !== 'number' || !span?.label.name.startsWith('MPI_')) return [];
  const first = await ask('event', {lane, position: when.begin, row, nth}, signal);
  const notes = [];
  // One more than is shown tells that there are more.
  for (let from = first && first.number + 1; from !== null && notes.length <= mostNotes;) {
    const answer = await ask('events', {...when, lane, from, count: mostNotes + 1}, signal);
    const edge = answer.events.findIndex(event => event.begins || event.ends);
    notes.push(...answer.events.slice(0, edge < 0 ? undefined : edge));
    from = edge < 0 ? answer.next : null;
  }
  return notes;
}

/** @param {(signal: AbortSignal) => Promise<Selection | null>} find */
export function select(find) {
  return selecting.run(async signal => {
    const found = await find(signal);
    const selection = found && (await completed(found, signal));
    if (signal.aborted) return;
    update({selection});
    // A long call takes a while to read through.
    const notes = selection && !selection.notes ? await notesOf(selection, signal) : [];
    if (selection && notes.length > 0 && state.selection === selection) update({selection: {...selection, notes}});
  });
}

/**
 * The `nth` item that begins at a position.
 * @param {number} lane @param {Row} row @param {bigint} position @param {number} nth @param {AbortSignal} signal
 */
export async function findExactly(lane, row, position, nth, signal) {
  const exact = foundIn(lane, row, await ask('at', {lane, position, nth, seek: 'exact'}, signal));
  // A span that is still open is not yet among them.
  const found = exact ?? foundIn(lane, row, await ask('at', {lane, position}, signal));
  return found?.when.begin === position ? found : null;
}

/**
 * With the span that it begins, ends or annotates, if there is one.
 * @param {TraceEvent} event
 */
export function selectEvent(event, isRestored = false) {
  const {lane, number} = event;
  const position = BigInt(event.position);
  /** @type {Selection} */
  const selection = {lane, row: 'marks', when: {begin: position, end: position}, event, isRestored};
  update({selection});
  return select(async signal => {
    const home = await ask('home', {lane, position, number}, signal);
    const found = home && (await findExactly(lane, home.row, BigInt(home.begin), home.nth, signal));
    return {...(found ?? selection), event, isRestored};
  });
}

/**
 * @param {{from: number, to: number, sent: string, received: string}} wanted @param {number} tag
 * @param {AbortSignal} signal
 */
export async function findArrow({from, to, sent, received}, tag, signal) {
  const scene = await ask('scene', {begin: sent, end: BigInt(sent) + 1n, columns: 100, lanes: from}, signal);
  const alike = [...scene.arrows, ...scene.flows].filter(
    arrow => arrow.from === from && arrow.to === to && arrow.sent === sent && arrow.received === received,
  );
  const arrow = alike.find(candidate => candidate.tag === tag);
  return arrow ? foundArrow(scene, arrow) : null;
}

/** @param {number} lane @param {Interval} when @param {AbortSignal} signal @returns {Promise<Selection | null>} */
export async function findLoss(lane, {begin, end}, signal) {
  // Its ends are left out, where its neighbours may touch it.
  const range = end - begin > 2n ? {begin: begin + 1n, end: end - 1n} : {begin, end: end + 1n};
  const [loss] = (await ask('scene', {...range, columns: 1, lanes: lane}, signal)).lanes[0].losses;
  return loss ? {lane, row: 'marks', when: intervalOf(loss), loss} : null;
}

/** @param {'before' | 'after'} seek */
export function selectInRow(seek) {
  const {selection} = state;
  if (!selection) return selectInNextRow(1);
  const {lane, row, when, nth} = selection;
  return select(async signal => {
    const found = foundIn(lane, row, await ask('at', {lane, position: when.begin, nth, seek}, signal));
    if (found) bringIntoView(found.when);
    return found ?? selection;
  });
}

/**
 * The nearest in view, in the next row that has any.
 * @param {1 | -1} direction
 */
export function selectInNextRow(direction) {
  const {selection} = state;
  const {begin, end} = view();
  const middle = selection
    ? (clamp(selection.when.begin, begin, end) + clamp(selection.when.end, begin, end)) / 2n
    : positionAt(view(), 0.5);
  const first = layout.byId.get(selection?.lane ?? state.topLane ?? -1)?.index ?? 0;
  return select(async signal => {
    for (let index = first; index >= 0 && index < layout.lanes.length; index += direction) {
      const placed = layout.lanes[index];
      const column = await ask('at', {lane: placed.lane.id, position: middle, reach: end - begin}, signal);
      const rows = direction > 0 ? rowsOf(placed.lane) : rowsOf(placed.lane).reverse();
      const isOwnLane = selection && index === first;
      const ahead = isOwnLane ? (layout.compact ? [] : rows.slice(rows.indexOf(selection.row) + 1)) : rows;
      const found = ahead
        .map(row => foundIn(placed.lane.id, row, column))
        .find(item => item && item.when.end >= begin && item.when.begin <= end);
      if (found) return found;
    }
    return selection;
  });
}
