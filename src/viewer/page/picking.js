// Finds what is at a place of the timeline, and selects it. The scene has only pixels, so the server is asked.

import {ask} from './api.js';
import {lanesBetween, layout, positionOf, rowAt, rowsOf} from './layout.js';
import {extentOfLoss, lineOf} from './scene.js';
import {intervalOf, state, update} from './state.js';
import {LatestTask} from './task.js';
import {between, bringIntoView, clamp, lengthOf, positionAt, view} from './view.js';

/**
 * @import {Arrow, Column, TraceEvent} from './api.js'
 * @import {PlacedLane} from './layout.js'
 * @import {FetchedScene} from './scene.js'
 * @import {Row, Selection} from './state.js'
 * @typedef {Selection & {name?: string}} Found a mark has only the name of its event, until it is selected
 */

const reachPixels = 3;
const selecting = new LatestTask();

/** @param {number} lane @param {Row} row @param {Column} column @returns {Found | null} */
function foundIn(lane, row, column) {
  const item = row === 'marks' ? column.mark : row === 'running' ? column.running : column.spans[row];
  if (!item) return null;
  return {lane, row, when: intervalOf(item), ...(row === 'marks' ? {name: item.label.name} : {span: item})};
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
  return state.arrows && scene.arrows.length * reachPixels * 2 < layout.plotWidth;
}

/** @param {FetchedScene} scene @param {number} x @param {number} y @returns {Promise<Found | null>} */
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
  const arrow = canPickArrows(scene) && scene.arrows.find(candidate => distanceTo(candidate, x, y) < reachPixels - 0.5);
  if (arrow) return {lane: arrow.from, row: 'marks', when: between(BigInt(arrow.sent), BigInt(arrow.received)), arrow};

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
 * Adds the event, and the spans around it.
 * @param {Found} found @param {AbortSignal} signal
 */
async function completed(found, signal) {
  const {lane, row, when} = found;
  if (found.arrow || found.loss || row === 'running') return found;
  const position = when.begin;
  const event =
    found.event ?? (await ask('event', {lane, position, ...(row === 'marks' ? {name: found.name} : {row})}, signal));
  const {spans} = await ask('at', {lane, position: (when.begin + when.end) / 2n}, signal);
  const inside = spans.slice(0, row === 'marks' ? undefined : row).flatMap(span => (span ? [span.label.name] : []));
  return {...found, event: event ?? undefined, inside};
}

/** @param {(signal: AbortSignal) => Promise<Found | null>} find */
export function select(find) {
  return selecting.run(async signal => {
    const found = await find(signal);
    const selection = found && (await completed(found, signal));
    if (!signal.aborted) update({selection});
  });
}

/**
 * The span that an event begins or ends, if it does.
 * @param {TraceEvent} event @param {AbortSignal} signal
 */
async function spanOf({lane, position, begins, ends, fields}, signal) {
  if (!begins && !ends) return null;
  const inside = BigInt(position) - (begins || position === '0' ? 0n : 1n);
  const column = await ask('at', {lane, position: inside}, signal);
  const candidates = column.spans.flatMap((span, row) =>
    (begins ? span?.begin : span?.end) === position ? [row] : [],
  );
  // Several may begin or end at one time.
  const isNamed = (/** @type {number} */ row) =>
    fields.some(([, value]) => value === JSON.stringify(column.spans[row]?.label.name));
  const row = candidates.find(isNamed) ?? candidates.at(-1);
  return row === undefined ? null : foundIn(lane, row, column);
}

/** @param {TraceEvent} event */
export function selectEvent(event, isRestored = false) {
  const position = BigInt(event.position);
  /** @type {Selection} */
  const selection = {lane: event.lane, row: 'marks', when: {begin: position, end: position}, event, isRestored};
  update({selection});
  return select(async signal => ({...((await spanOf(event, signal)) ?? selection), event, isRestored}));
}

/** @param {number} lane @param {Row} row @param {bigint} position */
export function restoreSpan(lane, row, position) {
  return select(async signal => {
    const found = foundIn(lane, row, await ask('at', {lane, position}, signal));
    return found && {...found, isRestored: true};
  });
}

/** @param {'before' | 'after'} seek */
export function selectInRow(seek) {
  const {selection} = state;
  if (!selection) return selectInNextRow(1);
  const {lane, row, when} = selection;
  return select(async signal => {
    const found = foundIn(lane, row, await ask('at', {lane, position: when.begin, seek}, signal));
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
