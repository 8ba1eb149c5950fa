// Where the lanes and their rows are, in CSS pixels from the top of the first lane.

import {byId} from '../dom.js';
import {state} from '../state.js';
import {positionAt, shareAt, view} from '../view.js';
import {areCompact, orderedLanes} from './lanes.js';
import {look} from './look.js';

/**
 * @import {Lane} from '../api.js'
 * @import {Row} from '../state.js'
 * @typedef {{top: number, height: number}} Band
 * @typedef {Band & {lane: Lane, index: number, heading: string}} PlacedLane
 */

export const headingHeight = 18;
export const measureWidth = 76;
const mostStretch = 4;
const leastCompactHeight = 0.3;
const mostCompactHeight = 40;

export const layout = {
  /** The width of the lanes' names. */
  gutter: 0,
  plotWidth: 1,
  visibleHeight: 0,
  height: 0,
  compact: false,
  /** How much higher than usual the rows are, to use the room that there is. */
  stretch: 1,
  /** Whether lanes are thinner than a pixel. */
  blends: false,
  lanes: /** @type {PlacedLane[]} */ ([]),
  byId: /** @type {Map<number, PlacedLane>} */ (new Map()),
};

/**
 * From top to bottom.
 * @param {Lane} lane @returns {Row[]}
 */
export function rowsOf(lane) {
  if (lane.plot) return ['plot'];
  /** @type {Row[]} */
  const rows = [...Array(lane.rows).keys()];
  if (lane.running) rows.unshift('running');
  for (let depth = 0; depth < lane.stacks; ++depth) rows.push(`stack-${depth}`);
  if (lane.marks || lane.rows === 0) rows.push('marks');
  return rows;
}

/**
 * A compact lane is all of its rows at once.
 * @param {PlacedLane} placed @param {Row} row @returns {Band}
 */
export function bandOf(placed, row) {
  if (layout.compact) return placed;
  const {lane} = placed;
  const stretched = (/** @type {number} */ height) => Math.floor(height * layout.stretch);
  const [rowHeight, stackHeight] = [look.rowHeight, look.stackHeight].map(stretched);
  const stateHeight = Math.min(stretched(look.stateHeight), 2 * look.stateHeight);
  const top = placed.top + stretched(look.padding);
  if (lane.plot) return {top, height: stretched(look.plotHeight)};
  if (row === 'running') return {top, height: stateHeight};
  const rowsTop = top + (lane.running ? stateHeight : 0);
  if (typeof row === 'number') return {top: rowsTop + row * rowHeight, height: rowHeight};
  const stacksTop = rowsTop + lane.rows * rowHeight;
  if (row !== 'marks') return {top: stacksTop + stackDepth(row) * stackHeight, height: stackHeight};
  const height = lane.rows === 0 ? rowHeight : lane.marks ? stretched(look.marksHeight) : 0;
  return {top: stacksTop + lane.stacks * stackHeight, height};
}

/** @param {string} row such as `stack-2` */
export function stackDepth(row) {
  return Number(row.slice('stack-'.length));
}

/** @param {{lane: Lane, heading: string}[]} lanes @param {number} compactHeight */
function stack(lanes, compactHeight) {
  layout.height = 0;
  layout.lanes = lanes.map(({lane, heading}, index) => {
    if (heading && !layout.compact) layout.height += headingHeight;
    const placed = {lane, index, heading, top: layout.height, height: compactHeight};
    const last = bandOf(placed, 'marks');
    if (!layout.compact)
      placed.height = last.top + last.height + Math.floor(look.padding * layout.stretch) - placed.top;
    layout.height += placed.height;
    return placed;
  });
}

export function arrangeLanes() {
  const {clientWidth, clientHeight} = byId('lanes');
  const ordered = orderedLanes();
  layout.compact = areCompact(ordered.map(({lane}) => lane));
  const lanes = ordered.filter(({lane}) => !(layout.compact && lane.plot));
  const longestName = lanes.reduce((most, {lane}) => Math.max(most, lane.name.length), state.twin?.longestName ?? 0);
  layout.gutter = Math.round(Math.max(Math.min(24 + 6.6 * longestName, 240, clientWidth / 3), 104));
  if (state.measures) layout.gutter += measureWidth;
  layout.plotWidth = Math.max(clientWidth - layout.gutter, 1);
  layout.visibleHeight = clientHeight;
  // Compact lanes get whole pixels of the screen, unless they fit only by sharing them.
  const share = Math.max(clientHeight - 1, 0) / lanes.length;
  const wholePixels = Math.floor(share * devicePixelRatio) / devicePixelRatio;
  const compactHeight = Math.min(wholePixels || Math.max(share, leastCompactHeight), mostCompactHeight);
  layout.blends = layout.compact && wholePixels === 0;
  layout.stretch = 1;
  stack(lanes, compactHeight);
  if (!layout.compact && layout.height < clientHeight) {
    layout.stretch = Math.min((clientHeight - 1) / layout.height, mostStretch);
    stack(lanes, compactHeight);
  }
  layout.byId = new Map(layout.lanes.map(placed => [placed.lane.id, placed]));
}

/** @param {number} top @param {number} bottom */
export function lanesBetween(top, bottom) {
  return layout.lanes.filter(placed => placed.top + placed.height > top && placed.top <= bottom);
}

/**
 * The nearest.
 * @param {PlacedLane} placed @param {number} y
 */
export function rowAt(placed, y) {
  return rowsOf(placed.lane).findLast((row, index) => index === 0 || bandOf(placed, row).top <= y) ?? 'marks';
}

/** @param {bigint} position */
export function xOf(position) {
  return layout.gutter + shareAt(view(), position) * layout.plotWidth;
}

/** @param {number} x */
export function shareOfPlot(x) {
  return Math.min(Math.max((x - layout.gutter) / layout.plotWidth, 0), 1);
}

/** @param {number} x */
export function positionOf(x) {
  return positionAt(view(), shareOfPlot(x));
}
