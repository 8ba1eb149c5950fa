// What the server answers. A position is a count of nanoseconds after the start of the trace or, without a clock, an
// event's number. Positions and other 64-bit integers come as strings of digits, since a number would be rounded.

/**
 * @typedef {{name: string, kind: string, color: number}} Label
 * @typedef {{id: number, name: string, rows: number, marks: boolean, running: boolean, cpu: boolean,
 *            tooDeep: number}} Lane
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
 *
 * @typedef {object} LaneScene as in scene.hpp
 * @property {number} id
 * @property {number[][]} rows four numbers for each box: left and width in eighths of a column, label and style
 * @property {number[]} running the same
 * @property {number[]} marks three for each run: first column, columns and label
 * @property {number[]} matches the same without the label
 * @property {string} strip
 * @property {Loss[]} losses
 *
 * @typedef {{left: number, right: number, begin: string, end: string, discarded: string, lostPackets: string,
 *            damage: boolean}} Loss
 * @typedef {{from: number, to: number, fromRow: number, toRow: number, sent: string, received: string, bytes: string,
 *            tag: number}} Arrow
 * @typedef {{lanes: LaneScene[], arrows: Arrow[], hidesArrows: boolean, legend: number[],
 *            labels: Record<number, Label>}} Scene
 *
 * @typedef {{begin: string, end: string, incomplete: boolean, label: Label}} Item
 * @typedef {{spans: (Item | null)[], running: Item | null, mark: Item | null}} Column
 * @typedef {{number: number, position: string, lane: number, name: string, color: number, stream: string, file: string,
 *            byte: number, begins: boolean, ends: boolean, context: [string, string][],
 *            fields: [string, string][]}} TraceEvent
 *
 * @typedef {number | string} Exact an integer, which is a string of digits if a number might round it
 * @typedef {{name: string, kind: string, calls: number, incomplete: number, inclusive_ns: Exact | null,
 *            exclusive_ns: Exact | null, p50_ns: Exact | null, max_ns: Exact | null, imbalance: number | null,
 *            most_on: string | null}} SpanTotals
 * @typedef {{from: number, to: number, messages: number, bytes: Exact}} Traffic
 * @typedef {{cause: number, call: string, waits: number, ns: Exact, longest: {begin_ns: Exact, end_ns: Exact}}} Waits
 * @typedef {{trace: string, messages: number, bytes: Exact, traffic: Traffic[], waits: Waits[]}} Job
 * @typedef {{events: number, discarded_events: Exact, spans: SpanTotals[], names: {name: string, events: number}[],
 *            mpi: Job[]}} Stats what the page uses of `weft stats --json`
 * @typedef {{ranks: number, group: number}} MatrixShape each `group` of ranks has its traffic under its first rank
 *
 * @typedef {object} Statistics
 * @property {Stats} stats with its long lists cut, and the spans that take the most time first
 * @property {number} namesLeftOut of spans and events
 * @property {number[]} spanColors for each of `stats.spans`
 * @property {number[]} nameColors for each of `stats.names`
 * @property {MatrixShape[]} matrices for each of `stats.mpi`
 *
 * @typedef {object} Answers answers.hpp has the parameters of each
 * @property {Summary} summary
 * @property {Scene} scene
 * @property {Column} at
 * @property {{events: TraceEvent[], next: number | null}} events
 * @property {TraceEvent | null} event
 * @property {{matches: number, searched: number, done: boolean}} search
 * @property {Statistics} statistics
 */

/** The server has said what is wrong with a question. */
export class Refusal extends Error {}

/** The server adds up one range at a time, and has dropped this question for one that reached it later. */
export class Overtaken extends Refusal {}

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
  const query = Object.entries(parameters)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  const response = await fetch(`api/${name}?${query.join('&')}`, {signal}).catch(error => {
    throw signal?.aborted ? error : new Error('`weft view` does not answer. It has ended, or the tunnel has closed.');
  });
  if (response.status === 409) throw new Overtaken((await response.text()).trim());
  if (!response.ok) throw new Refusal((await response.text()).trim() || response.statusText);
  return name === 'statistics' ? parseExactly(await response.text()) : response.json();
}
