// Jumps from one place of the timeline to another, and back.

import {ask} from './api.js';
import {intervalOf, state, update, watch} from './state.js';
import {layout} from './timeline/layout.js';
import {foundIn, select} from './timeline/picking.js';
import {bringIntoView, zoomTo} from './view.js';

/**
 * @import {LongestWait} from './api.js'
 * @import {Interval, Row, Selection} from './state.js'
 */

/** @type {{selection: Selection | null, zoom: Interval | null}[]} */
const trail = [];

/**
 * Pins them, unless they are in full view anyway.
 * @param {(number | null)[]} lanes
 */
function bringTogether(lanes) {
  const ids = [...new Set(lanes)].filter(id => id !== null);
  const top = layout.byId.get(state.topLane ?? -1)?.top ?? 0;
  const isInView = (/** @type {number} */ id) => {
    const placed = layout.byId.get(id);
    return placed && placed.top >= top && placed.top + placed.height <= top + layout.visibleHeight;
  };
  const areInView = !layout.compact && ids.every(isInView);
  if (ids.length > 1 && !areInView)
    update({pinned: [...ids, ...state.pinned.filter(id => !ids.includes(id))], compact: false, topLane: null});
}

/**
 * Selects what is at a position.
 * @param {number} lane @param {Row | null} row null for the innermost span @param {bigint} position
 * @param {(when: Interval) => void} reveal
 */
export function goTo(lane, row, position, reveal = bringIntoView) {
  trail.push({selection: state.selection, zoom: state.zoom});
  return select(async signal => {
    const column = await ask('at', {lane, position}, signal);
    /** @type {Selection} */
    const bare = {lane, row: 'marks', when: {begin: position, end: position}};
    const found = foundIn(lane, row ?? column.spans.findLastIndex(Boolean), column) ?? bare;
    reveal(found.when);
    return found;
  });
}

/**
 * Selects the call that waits, with room for what the late rank has done meanwhile.
 * @param {LongestWait} wait
 */
export function goToWait(wait) {
  const {begin, end} = intervalOf(wait);
  const reveal = () => zoomTo({begin: begin - (end - begin) / 2n, end: end + (end - begin) / 4n});
  if (wait.lane === null) return reveal();
  bringTogether([wait.lane, wait.causeLane]);
  return goTo(wait.lane, null, (begin + end) / 2n, reveal);
}

/** @param {{lane: number, row: number, begin: string, end: string}} span */
export function goToSpan(span) {
  const {begin, end} = intervalOf(span);
  return goTo(span.lane, span.row, (begin + end) / 2n, zoomTo);
}

/** To the other end of the selection's first message, or else to the rank that it has waited for. */
export function followLink() {
  const {arrow, links} = state.selection ?? {};
  const [link, wait] = [links?.links[0], links?.chain[0]];
  if (arrow) return goTo(arrow.to, arrow.toRow < 0 ? 'marks' : arrow.toRow, BigInt(arrow.received) - 1n);
  if (link) return goTo(link.lane, link.row, BigInt(link.position));
  if (wait && wait.lateLane !== null) return goTo(wait.lateLane, null, BigInt(wait.end));
}

export function goBack() {
  const earlier = trail.pop();
  if (earlier) select(async () => (update({zoom: earlier.zoom}), earlier.selection));
}

export function startNavigation() {
  watch(['edition'], () => trail.splice(0));
}
