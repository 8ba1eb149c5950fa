// The visible part of the axis. Positions are BigInts; only their differences become floating point.

import {intervalOf, state, update} from './state.js';

/** @import {Interval} from './state.js' */

const shortestView = 10n;
export const lastPosition = 2n ** 63n - 1n;

/** @param {bigint} value @param {bigint} low @param {bigint} high */
export function clamp(value, low, high) {
  return value < low ? low : value > high ? high : value;
}

/** @param {Interval} interval */
export function lengthOf({begin, end}) {
  return end - begin;
}

/** @param {bigint} a @param {bigint} b @returns {Interval} */
export function between(a, b) {
  return a < b ? {begin: a, end: b} : {begin: b, end: a};
}

/** @param {Interval} interval @param {number} share */
export function positionAt(interval, share) {
  return interval.begin + BigInt(Math.round(Number(lengthOf(interval)) * share));
}

/** @param {Interval} interval @param {bigint} position */
export function shareAt(interval, position) {
  return Number(position - interval.begin) / Number(lengthOf(interval));
}

/**
 * The whole trace, and a little more, so that its last event is not on the edge. In a comparison, both traces.
 * @returns {Interval}
 */
export function axis() {
  const own = intervalOf(state.summary);
  const other = state.twin ?? own;
  const [begin, end] = [between(own.begin, other.begin).begin, between(own.end, other.end).end];
  const length = end - begin;
  const padded = clamp(length < shortestView ? begin + shortestView : end + length / 200n, 0n, lastPosition);
  return {begin: clamp(begin, 0n, padded - shortestView), end: padded};
}

export function view() {
  return state.zoom ?? axis();
}

/**
 * Comes as near to this as the axis allows.
 * @param {Interval} wanted
 */
export function show(wanted) {
  const all = axis();
  const length = clamp(lengthOf(wanted), shortestView, lengthOf(all));
  const begin = clamp(wanted.begin - (length - lengthOf(wanted)) / 2n, all.begin, all.end - length);
  update({zoom: length === lengthOf(all) ? null : {begin, end: begin + length}});
}

/** @param {number} factor of the visible length @param {number} pivot the share of the view that stays in place */
export function zoomBy(factor, pivot) {
  const old = view();
  const scaled = Number(lengthOf(old)) * factor;
  const length = clamp(BigInt(factor < 1 ? Math.floor(scaled) : Math.ceil(scaled)), shortestView, lengthOf(axis()));
  const begin = positionAt(old, pivot) - BigInt(Math.round(Number(length) * pivot));
  show({begin, end: begin + length});
}

/** @param {number} share of the view's length @param {Interval} from */
export function panBy(share, from = view()) {
  const begin = positionAt(from, share);
  show({begin, end: begin + lengthOf(from)});
}

/**
 * With a margin. A single moment gets a tenth of the present view.
 * @param {Interval} interval
 */
export function zoomTo(interval) {
  const margin = lengthOf(interval) > 0n ? lengthOf(interval) / 10n + 1n : lengthOf(view()) / 20n;
  show({begin: interval.begin - margin, end: interval.end + margin});
}

/**
 * Pans, if no part of this is visible.
 * @param {Interval} interval
 */
export function bringIntoView(interval) {
  const {begin, end} = view();
  if (interval.end >= begin && interval.begin < end) return;
  panBy(shareAt(view(), interval.begin) - 0.5);
}
