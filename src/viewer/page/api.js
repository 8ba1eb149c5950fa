// What the server answers. A position is a count of nanoseconds after the start of the trace or, without a clock, an
// event's number. Positions and other 64-bit integers come as strings of digits, since a number would be rounded.

import {request} from './connection.js';
import {state} from './state.js';
import {Outdated} from './task.js';

/**
 * @import {Row} from './state.js'
 * @typedef {{name: string, kind: string, color: number}} Label
 *
 * @typedef {object} Lane
 * @property {number} id
 * @property {string} name
 * @property {number} rows of spans
 * @property {number} stacks rows of sampled functions
 * @property {boolean} marks
 * @property {boolean} running whether it has turns on a CPU, other states or waits
 * @property {boolean} cpu whether it is of a CPU, or of its interrupts
 * @property {number} tooDeep
 * @property {string} host
 * @property {number | null} rank
 * @property {number | null} process
 * @property {{field: string, values: string[]} | null} condition that selects its events
 * @property {{floor: number, most: number}} [plot] if the page has made it of a counter
 *
 * @typedef {object} Summary
 * @property {string} title
 * @property {boolean} hasClock
 * @property {boolean} isDated whether the clock counts from the Unix epoch
 * @property {string} origin the time of position 0
 * @property {string} begin
 * @property {string} end
 * @property {number} events that are selected
 * @property {number} eventsRead those and the others, which have numbers too
 * @property {number} untimedEvents
 * @property {number} messages
 * @property {boolean} done
 * @property {number} share
 * @property {string} failure
 * @property {string[]} palette
 * @property {Lane[]} lanes from top to bottom
 * @property {number[]} density the events in each part of the axis
 * @property {number[]} lossyParts
 * @property {{error: boolean, text: string}[]} problems
 * @property {number} edition of a trace that grows, from 1; otherwise 0
 * @property {string} changedFile one that has shrunk or gone since it was read
 * @property {boolean} hasMpi
 * @property {boolean} hasInsights without which there is none of the rest
 * @property {boolean} hasWaits
 * @property {boolean} hasCriticalPath
 * @property {boolean} hasFlows
 * @property {{id: number, name: string, floor: number, most: number}[]} counters
 *
 * @typedef {object} LaneScene as in scene.hpp
 * @property {number} id
 * @property {number[][]} rows four numbers for each box: left and width in eighths of a column, label and style
 * @property {number[][]} stacks the same
 * @property {number[]} running the same
 * @property {number[]} critical the same
 * @property {number[]} waits three for each: left, width and row
 * @property {number[]} marks three for each run: first column, columns and label
 * @property {number[]} matches the same without the label
 * @property {string} strip
 * @property {string} fill
 * @property {number[]} plot
 * @property {Loss[]} losses
 *
 * @typedef {{left: number, right: number, begin: string, end: string, discarded: string, lostPackets: string,
 *            damage: boolean}} Loss
 * @typedef {{from: number, to: number, fromRow: number, toRow: number, sent: string, received: string, bytes: string,
 *            tag: number}} Arrow
 * @typedef {{lanes: LaneScene[], arrows: Arrow[], hidesArrows: boolean, flows: Arrow[], hidesFlows: boolean,
 *            criticalSteps: {from: number, to: number, position: string}[], legend: number[],
 *            labels: Record<number, Label>}} Scene a flow's tag is a label
 *
 * @typedef {{begin: string, end: string, nth: number, incomplete: boolean, label: Label}} Item `nth` counts those
 *   before it in its row that begin at the same time
 * @typedef {{spans: (Item | null)[], stacks: (Item | null)[], running: Item | null, mark: Item | null,
 *            value: {begin: string, end: string, value: string} | null}} Column
 * @typedef {{lane: number, row: number, begin: string, end: string, kind: string, late: number, cause: number,
 *            lateLane: number | null, lateRow: number}} ChainLink
 * @typedef {{links: {kind: string, lane: number, row: Row, position: string}[], moreLinks: number, waited: string,
 *            chain: ChainLink[]}} Links
 * @typedef {{calls: number, partial: number, median: string, bins: {from: string, count: number}[],
 *            slowest: {lane: number, row: number, begin: string, end: string}[]}} Durations
 * @typedef {{number: number, position: string, lane: number, name: string, color: number, stream: string, file: string,
 *            byte: number, begins: boolean, ends: boolean, context: [string, string][],
 *            fields: [string, string][]}} TraceEvent
 *
 * @typedef {number | string} Exact an integer, which is a string of digits if a number might round it
 * @typedef {{name: string, kind: string, calls: number, incomplete: number, inclusive_ns: Exact | null,
 *            exclusive_ns: Exact | null, p50_ns: Exact | null, max_ns: Exact | null, imbalance: number | null,
 *            most_on: string | null}} SpanTotals
 * @typedef {{from: number, to: number, messages: number, bytes: Exact}} Traffic
 * @typedef {{cause: number, call: string, waits: number, ns: Exact}} Waits
 * @typedef {{kind: 'send' | 'receive' | 'pending', from: number | null, to: number, tag: number | null, count: number,
 *            first_ns: Exact}} Unmatched
 * @typedef {{trace: string, messages: number, bytes: Exact, traffic: Traffic[], waits: Waits[],
 *            unmatched: Unmatched[]}} Job
 * @typedef {{name: string, count: number, p50_ns: Exact | null, max_ns: Exact | null,
 *            worst: {ns: Exact, begin_ns: Exact, on: string}[]}} FlowTotals
 * @typedef {{events: number, discarded_events: Exact, spans: SpanTotals[], names: {name: string, events: number}[],
 *            flows: FlowTotals[], mpi: Job[]}} Stats what the page uses of `weft stats --json`
 * @typedef {{lane: number | null, causeLane: number | null, rank: number, cause: number, call: string, begin: string,
 *            end: string}} LongestWait
 * @typedef {{matrix: MatrixShape, waitsLeftOut: number, unmatchedLeftOut: number,
 *            longestWaits: LongestWait[]}} JobExtras
 * @typedef {{text: string, number: number, wait: LongestWait | null}} Finding its number is 0 if it is no delay
 * @typedef {{name: string, color: number, depth: number, calls: number | null, inclusive: string, exclusive: string,
 *            weight: string, owners: number, spread: {least: string, mean: string, most: string} | null,
 *            source: string}} TreeNode
 * @typedef {{ranks: number, group: number}} MatrixShape each `group` of ranks has its traffic under its first rank
 *
 * @typedef {object} Statistics
 * @property {Stats} stats with its long lists cut, and the spans that take the most time first
 * @property {number} namesLeftOut of spans and events
 * @property {number[]} spanColors for each of `stats.spans`
 * @property {number[]} nameColors for each of `stats.names`
 * @property {JobExtras[]} jobs for each of `stats.mpi`
 * @property {Finding[]} findings
 * @property {TreeNode[]} tree
 * @property {number} nodesLeftOut
 *
 * @typedef {{verdict: string, changes: {place: string, before: string, after: string}[],
 *            changesLeftOut: number}} Comparison
 *
 * @typedef {object} Answers answers.hpp has the parameters of each
 * @property {Summary} summary
 * @property {Scene} scene
 * @property {Column} at
 * @property {Comparison} comparison
 * @property {null} insights
 * @property {Links} links
 * @property {{label: Label, calls: number, inclusive: string, longest: string}[] | null} preview
 * @property {Durations} durations
 * @property {string[] | null} measure
 * @property {{events: TraceEvent[], next: number | null, isChanged: boolean}} events
 * @property {number} earlier
 * @property {{row: Row, begin: string, nth: number} | null} home
 * @property {TraceEvent | null} event
 * @property {{matches: number, searched: number, done: boolean}} search
 * @property {Statistics} statistics
 */

/** The server has said what is wrong with a question. */
export class Refusal extends Error {}

/** The server has dropped this question for one of the same page that reached it later. */
export class Overtaken extends Refusal {}

let catchUp = () => {};

/** @param {() => void} listener is called when an answer shows that the summary is out of date */
export function whenOutdated(listener) {
  catchUp = listener;
}

/**
 * As JSON.parse(), but an integer that may be too long for a number becomes a string.
 * @param {string} text
 */
function parseExactly(text) {
  const stringsAndNumbers = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
  return JSON.parse(text.replace(stringsAndNumbers, token => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Record<string, string | number | bigint | undefined>} [parameters]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(name, parameters = {}, signal = undefined) {
  const query = Object.entries({...parameters, edition: (name !== 'summary' && state.edition) || undefined})
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  const {status, text} = await request(`api/${name}?${query.join('&')}`, signal);
  if (status === 410 || (status === 500 && name !== 'summary')) catchUp();
  if (status === 410) throw new Outdated();
  if (status === 409) throw new Overtaken(text.trim());
  if (status === 414) throw new Refusal('That is too long for the server.');
  if (status !== 200) throw new Refusal(text.trim() || `The server has answered with status ${status}.`);
  const answer = name === 'statistics' ? parseExactly(text) : JSON.parse(text);
  if (answer?.isChanged && !state.summary.changedFile) catchUp();
  return answer;
}
