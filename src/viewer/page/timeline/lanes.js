// Which lanes are shown, and in what order: searched, pinned, grouped and sorted.

import {state} from '../state.js';

/** @import {Lane} from '../api.js' */

const byName = new Intl.Collator('en', {numeric: true}).compare;

/** @param {Lane} lane */
export function measureOf(lane) {
  return BigInt(state.measures?.[lane.id] ?? 0);
}

/**
 * Each of the words, which commas part, finds the names and hosts that have it. `rank 1` does not find `rank 12`.
 * @param {string} text @returns {(lane: Lane) => boolean}
 */
function finder(text) {
  const patterns = text
    .split(',')
    .map(word => word.trim())
    .filter(Boolean)
    .map(word => {
      const [before, after] = [/^\d/.test(word) ? '(?<!\\d)' : '', /\d$/.test(word) ? '(?!\\d)' : ''];
      return new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') + after, 'i');
    });
  return lane => patterns.length === 0 || patterns.some(pattern => pattern.test(lane.name) || pattern.test(lane.host));
}

/**
 * A rank's lanes are together anyway, so only its host is named.
 * @param {Lane} lane
 */
function groupOf({host, process, rank, cpu, plot}) {
  const part = plot ? 'counters' : cpu ? 'CPUs' : rank === null && process !== null && `process ${process}`;
  return [host, part].filter(Boolean).join(' · ') || 'others';
}

/** The pinned lanes and those that the search finds; without a search, only the pinned. */
export function chosenLanes() {
  const isFound = state.search.trim() ? finder(state.search) : () => false;
  return [...state.lanesById.values()].filter(lane => !lane.plot && (state.pinned.includes(lane.id) || isFound(lane)));
}

/**
 * From top to bottom. The first of each group has its heading.
 * @returns {{lane: Lane, heading: string}[]}
 */
export function orderedLanes() {
  const isFound = finder(state.search);
  const lanes = [...state.lanesById.values()].filter(lane => !state.pinned.includes(lane.id) && isFound(lane));
  if (state.sort === 'name') lanes.sort((a, b) => byName(a.name, b.name));
  else if (state.measures) lanes.sort((a, b) => Number(measureOf(b) - measureOf(a)));

  /** @type {Map<string, Lane[]>} */
  const groups = new Map();
  for (const lane of lanes) {
    const name = state.grouped ? groupOf(lane) : '';
    if (!groups.get(name)?.push(lane)) groups.set(name, [lane]);
  }
  return [
    ...state.pinned.flatMap(id => state.lanesById.get(id) ?? []).map(lane => ({lane, heading: ''})),
    ...[...groups].flatMap(([name, members]) => members.map((lane, index) => ({lane, heading: index ? '' : name}))),
  ];
}

/**
 * CPUs come first and say most by their labels, so a kernel's many threads do not make the lanes compact.
 * @param {Lane[]} lanes that are shown
 */
export function areCompact(lanes) {
  return state.compact ?? (lanes.filter(lane => !lane.plot).length > 48 && !state.summary.lanes.some(lane => lane.cpu));
}

/**
 * A filter for the events of these lanes. Null if one of them has none.
 * @param {Lane[]} lanes
 */
export function filterFor(lanes) {
  /** @type {Map<string, string[]>} */
  const byField = new Map();
  for (const {condition} of lanes) {
    if (!condition) return null;
    byField.set(condition.field, [...new Set([...(byField.get(condition.field) ?? []), ...condition.values])]);
  }
  const terms = [...byField].map(([field, values]) =>
    values.length === 1 ? `${field} == ${values[0]}` : `${field} in (${values.join(', ')})`,
  );
  return terms.join(' or ') || null;
}
