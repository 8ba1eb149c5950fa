// Numbers and times as people read them. A time is exact, unless its function says otherwise.

import {state} from './state.js';

const units = ['ns', 'µs', 'ms', 's'];
const thinSpace = '\u202f';

/** @param {number | bigint} number */
export function grouped(number) {
  return number.toLocaleString('en-US');
}

/** @param {number | bigint} count @param {string} thing */
export function countOf(count, thing) {
  return `${grouped(count)} ${thing}${Number(count) === 1 ? '' : 's'}`;
}

/** @param {bigint} ns @returns {number} an index into `units` */
function unitFor(ns) {
  return Math.min(Math.floor((String(ns < 0n ? -ns : ns).length - 1) / 3), units.length - 1);
}

/**
 * @param {bigint} value
 * @param {number} decimals
 * @returns {[string, string]} the digits on either side of the point
 */
function split(value, decimals) {
  const digits = String(value < 0n ? -value : value).padStart(decimals + 1, '0');
  const point = digits.length - decimals;
  return [(value < 0n ? '-' : '') + digits.slice(0, point), digits.slice(point)];
}

/** @param {bigint} ns @param {number} unit @param {(fraction: string) => string} shorten */
function inUnit(ns, unit, shorten) {
  const [whole, all] = split(ns, 3 * unit);
  const fraction = shorten(all).replace(/\d{3}(?=\d)/g, `$&${thinSpace}`);
  return `${whole}${fraction && '.'}${fraction} ${units[unit]}`;
}

/** @param {bigint} ns */
export function seconds(ns) {
  return split(ns, 9).join('.');
}

/**
 * A length on the axis.
 * @param {bigint} length
 */
export function duration(length) {
  if (!state.summary.hasClock) return countOf(length, 'event');
  return inUnit(length, unitFor(length), fraction => fraction.replace(/0+$/, ''));
}

/**
 * The same, rounded to three decimals.
 * @param {bigint} length
 */
export function roughDuration(length) {
  const unit = unitFor(length);
  if (!state.summary.hasClock || unit === 0) return duration(length);
  return inUnit(length + 1000n ** BigInt(unit - 1) / 2n, unit, fraction => fraction.slice(0, 3));
}

/**
 * As `--begin` takes it.
 * @param {bigint} position
 */
export function place(position) {
  return state.summary.hasClock ? `+${seconds(position)}s` : `#${position}`;
}

/**
 * With as many decimals as multiples of `step` need.
 * @param {bigint} position @param {bigint} step @param {bigint} last
 */
export function tickLabel(position, step, last) {
  if (!state.summary.hasClock) return `#${grouped(position)}`;
  const unit = unitFor(last);
  return inUnit(position, unit, fraction => fraction.slice(0, Math.max(3 * unit + 1 - String(step).length, 0)));
}

/**
 * In UTC. Null if the clock is no calendar's, if the calendar does not reach that far, and in 1970, which means uptime.
 * @param {bigint} ns
 */
export function date(ns) {
  const moment = new Date(Number(ns / 1_000_000_000n) * 1000);
  if (!state.summary.isDated || !(moment.getUTCFullYear() > 1970)) return null;
  return `${moment.toISOString().replace('T', ' ').replace('.000Z', '')}.${split(ns, 9)[1]}`;
}

/**
 * Rounded.
 * @param {number} bytes
 */
export function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${' KMGTPE'[power]}iB`;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}
