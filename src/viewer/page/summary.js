// Keeps the summary up to date: while the trace is read, when its insights are found, and while it grows.

import {ask, whenOutdated} from './api.js';
import {state, update} from './state.js';
import {LatestTask, sleep} from './task.js';

/** @import {Lane, Summary} from './api.js' */

const followMs = 1000;

/** @param {Summary} summary @returns {Lane[]} */
function lanesWithCounters({lanes, counters}) {
  const blank = {rows: 0, stacks: 0, marks: false, running: false, cpu: false, tooDeep: 0, host: ''};
  return [
    ...lanes,
    ...counters.map(({id, name, ...plot}) => ({...blank, id, name, rank: null, process: null, condition: null, plot})),
  ];
}

/**
 * In a new edition, lanes have other ids and the axis may have another zero.
 * @param {Summary} summary @param {Lane[]} lanes @returns {Partial<typeof state>}
 */
function carriedOver(summary, lanes) {
  if (state.edition === summary.edition || state.edition === 0) return {};
  const ids = new Map(lanes.map(lane => [lane.name, lane.id]));
  const newId = (/** @type {number | null} */ id) => ids.get(state.lanesById.get(id ?? -1)?.name ?? '') ?? null;
  // An edition without events has no zero to speak of.
  const shift = state.summary.events > 0 ? BigInt(state.summary.origin) - BigInt(summary.origin) : 0n;
  const moved = (/** @type {import('./state.js').Interval | null} */ interval) =>
    shift === 0n || !interval
      ? interval
      : interval.begin + shift < 0n
        ? null
        : {begin: interval.begin + shift, end: interval.end + shift};
  const keepsIds = [...state.lanesById.values()].every(lane => lane.plot || ids.get(lane.name) === lane.id);
  return {
    zoom: moved(state.zoom),
    range: moved(state.range),
    topLane: newId(state.topLane),
    pinned: state.pinned.flatMap(id => newId(id) ?? []),
    selection: keepsIds && shift === 0n && state.selection?.row !== 'plot' ? state.selection : null,
    measures: keepsIds ? state.measures : null,
  };
}

export async function fetchSummary() {
  const summary = await ask('summary');
  if (summary.edition > 0 && summary.edition <= state.edition) return;
  const lanes = lanesWithCounters(summary);
  update({
    ...carriedOver(summary, lanes),
    summary,
    edition: summary.edition,
    isRead: summary.done,
    hasInsights: summary.hasInsights,
    lanesById: new Map(lanes.map(lane => [lane.id, lane])),
  });
}

async function followEditions() {
  for (;;) {
    await sleep(followMs);
    await fetchSummary();
  }
}

/** @param {() => Promise<unknown>} whenRead goes before the insights, which would keep it waiting */
export async function followServer(whenRead) {
  whenOutdated(() => new LatestTask().run(fetchSummary));
  // It never ends, so it does not count as work that the page is busy with.
  if (state.edition > 0) followEditions();
  // Each answer takes time from indexing, so a slow one is asked for less often.
  for (let tookMs = 0; !state.isRead;) {
    await sleep(200 + 4 * tookMs);
    const start = performance.now();
    await fetchSummary();
    tookMs = performance.now() - start;
  }
  await whenRead();
  if (state.hasInsights) return;
  await ask('insights');
  await fetchSummary();
}
