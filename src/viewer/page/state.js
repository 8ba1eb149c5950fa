// All that the parts of the page share. Each part changes it through update(), and watches what it shows.

/**
 * @import {Arrow, Item, Lane, Loss, Summary, TraceEvent} from './api.js'
 * @typedef {{begin: bigint, end: bigint}} Interval
 * @typedef {number | 'running' | 'marks'} Row a number is a depth
 *
 * @typedef {object} Selection a span with the event that begins it, an event, a message or a loss
 * @property {number} lane
 * @property {Row} row
 * @property {Interval} when
 * @property {Item} [span]
 * @property {TraceEvent} [event]
 * @property {string[]} [inside] the names of the spans around it
 * @property {Arrow} [arrow]
 * @property {Loss} [loss]
 * @property {boolean} [isRestored] from a link, which also says where the lanes are scrolled to
 */

export const tabs = ['events', 'statistics', 'messages', 'problems'];

export const state = {
  /** Set before any part starts. */
  summary: /** @type {Summary} */ ({}),
  lanesById: /** @type {Map<number, Lane>} */ (new Map()),
  /** Null shows the whole trace, also while that grows. */
  zoom: /** @type {Interval | null} */ (null),
  range: /** @type {Interval | null} */ (null),
  selection: /** @type {Selection | null} */ (null),
  where: '',
  /** Counts the answers to a search, each of which may add matches to the scene. */
  searchSteps: 0,
  /** Null leaves it to the number of lanes. */
  compact: /** @type {boolean | null} */ (null),
  arrows: true,
  /** The id of the lane at the top. */
  topLane: /** @type {number | null} */ (null),
  tab: 'events',
  theme: '',
};

/** @type {{keys: string[], listener: () => void}[]} */
const watchers = [];

/** @param {(keyof typeof state)[]} keys @param {() => void} listener is called now, and after any of those changes */
export function watch(keys, listener) {
  watchers.push({keys, listener});
  listener();
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  const before = /** @type {Record<string, unknown>} */ (state);
  const changed = Object.entries(changes)
    .filter(([key, value]) => before[key] !== value)
    .map(([key]) => key);
  Object.assign(state, changes);
  for (const {keys, listener} of watchers) if (keys.some(key => changed.includes(key))) listener();
}

/** @param {{begin: string, end: string}} ends @returns {Interval} */
export function intervalOf({begin, end}) {
  return {begin: BigInt(begin), end: BigInt(end)};
}

/** @param {number} id */
export function laneName(id) {
  return state.lanesById.get(id)?.name ?? '';
}

/** @param {number} color */
export function colorOf(color) {
  return state.summary.palette[color];
}

/** CPUs come first and say most by their labels, so a kernel's many threads do not make the lanes compact. */
export function isCompact() {
  const {lanes} = state.summary;
  return state.compact ?? (lanes.length > 48 && !lanes.some(lane => lane.cpu));
}
