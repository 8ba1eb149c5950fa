// All that the parts of the page share. Each part changes it through update(), and watches what it shows.

/**
 * @import {Arrow, Item, Lane, Links, Loss, Summary, TraceEvent} from './api.js'
 * @typedef {{begin: bigint, end: bigint}} Interval
 * @typedef {number | 'running' | 'marks' | 'plot' | `stack-${number}`} Row a number is a depth
 *
 * @typedef {object} Selection a span with the event that begins it, an event, a message or a loss
 * @property {number} lane
 * @property {Row} row
 * @property {Interval} when
 * @property {number} [nth] as in an Item
 * @property {Item} [span]
 * @property {string} [name] of a mark, whose event is not known until it is selected
 * @property {string} [value] of a counter
 * @property {Links} [links]
 * @property {TraceEvent[]} [notes] the events that annotate the span
 * @property {string} [flow] the name of the arrow, unless it is an MPI message
 * @property {TraceEvent} [event]
 * @property {string[]} [inside] the names of the spans around it
 * @property {Arrow} [arrow]
 * @property {Loss} [loss]
 * @property {boolean} [isRestored] from a link, which also says where the lanes are scrolled to
 */

export const tabs = ['findings', 'events', 'statistics', 'tree', 'durations', 'messages', 'problems'];

export const state = {
  /** Set before any part starts. */
  summary: /** @type {Summary} */ ({}),
  /** These three are the summary's, for those who watch nothing else of it. */
  edition: 0,
  isRead: false,
  hasInsights: false,
  /** With the counters. */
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
  critical: true,
  search: '',
  pinned: /** @type {number[]} */ ([]),
  grouped: false,
  /** Empty for the server's order, `name`, or a measure. */
  sort: '',
  /** By the lane's id. */
  measures: /** @type {string[] | null} */ (null),
  /** Whose durations are shown. */
  spanName: /** @type {{name: string, kind: string} | null} */ (null),
  /** The id of the lane at the top. */
  topLane: /** @type {number | null} */ (null),
  tab: 'findings',
  theme: '',
  /** Of the other trace in a comparison. */
  twin: /** @type {(Interval & {longestName: number}) | null} */ (null),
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
