// Where the lanes and their rows are, in CSS pixels from the top of the first lane.

import {byId} from './dom.js';
import {isCompact, state} from './state.js';
import {positionAt, shareAt, view} from './view.js';

/**
 * @import {Lane} from './api.js'
 * @import {Row} from './state.js'
 * @typedef {{top: number, height: number}} Band
 * @typedef {Band & {lane: Lane, index: number}} PlacedLane
 */

const rowHeight = 18;
const marksHeight = 8;
const runningHeight = 5;
const padding = 3;
const leastCompactHeight = 0.3;
const mostCompactHeight = 18;

export const layout = {
  /** The width of the lanes' names. */
  gutter: 0,
  plotWidth: 1,
  visibleHeight: 0,
  height: 0,
  compact: false,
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
  /** @type {Row[]} */
  const rows = [...Array(lane.rows).keys()];
  if (lane.running) rows.unshift('running');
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
  if (row === 'running') return {top: placed.top + padding, height: runningHeight};
  const first = placed.top + padding + (lane.running ? runningHeight : 0);
  if (row !== 'marks') return {top: first + row * rowHeight, height: rowHeight};
  return {top: first + lane.rows * rowHeight, height: lane.rows === 0 ? rowHeight : lane.marks ? marksHeight : 0};
}

export function arrangeLanes() {
  const {clientWidth, clientHeight} = byId('lanes');
  const {lanes} = state.summary;
  const longestName = lanes.reduce((most, lane) => Math.max(most, lane.name.length), 0);
  layout.gutter = Math.round(Math.max(Math.min(24 + 6.6 * longestName, 240, clientWidth / 3), 104));
  layout.plotWidth = Math.max(clientWidth - layout.gutter, 1);
  layout.visibleHeight = clientHeight;
  layout.compact = isCompact();
  // Compact lanes get whole pixels of the screen, unless they fit only by sharing them.
  const share = Math.max(clientHeight - 1, 0) / lanes.length;
  const wholePixels = Math.floor(share * devicePixelRatio) / devicePixelRatio;
  const fitting = wholePixels || Math.max(share, leastCompactHeight);
  layout.blends = layout.compact && wholePixels === 0;
  layout.height = 0;
  layout.lanes = lanes.map((lane, index) => {
    const placed = {lane, index, top: layout.height, height: Math.min(fitting, mostCompactHeight)};
    const last = bandOf(placed, 'marks');
    if (!layout.compact) placed.height = last.top + last.height + padding - placed.top;
    layout.height += placed.height;
    return placed;
  });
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
