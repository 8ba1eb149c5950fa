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
 * @typedef {{name: string, kind: string, color: number, calls: number, incomplete: number, inclusive: string,
 *            exclusive: string, median: string | null, longest: string | null, imbalance: number | null,
 *            mostOn: string}} SpanTotals
 * @typedef {{from: number, to: number, messages: number, bytes: string}} Traffic
 * @typedef {{cause: number, call: string, count: number, time: string, longestBegin: string, longestEnd: string}} Waits
 * @typedef {{trace: string, ranks: number, group: number, messages: number, bytes: string, cells: Traffic[],
 *            waits: Waits[]}} Job
 * @typedef {{events: number, discarded: string, spanNames: number, eventNames: number, spans: SpanTotals[],
 *            names: {name: string, color: number, events: number}[], jobs: Job[]}} Statistics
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
  return response.json();
}
