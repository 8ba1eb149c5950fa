// Compares what the page shows with what the command line says of the same trace.

import assert from 'node:assert/strict';

import {eventsOf, statsOf} from './harness.js';

/** @import {ViewerPage} from './viewer_page.js' */

export const grouped = (/** @type {number} */ count) => count.toLocaleString('en-US');
export const numberIn = (/** @type {string} */ text) => BigInt(text.replace(/\D/g, ''));

/**
 * Of a duration such as `1.5 ms`.
 * @param {string} text
 */
export function nsIn(text) {
  const [, whole, fraction = '', unit] = /^(\d+)(?:\.(\d+))? (\S+)$/.exec(text.replaceAll('\u202f', '')) ?? [];
  return BigInt(whole + fraction.padEnd(3 * ['ns', 'µs', 'ms', 's'].indexOf(unit), '0'));
}

/** @param {ViewerPage} viewer @param {{begin: bigint, end: bigint} | null} [range] by default the visible one */
export async function optionsFor(viewer, range = null) {
  const state = await viewer.state();
  const {begin, end} = range ?? state;
  return ['--begin', `${state.origin + begin}ns`, '--end', `${state.origin + end}ns`];
}

/**
 * The table has the first events of the visible range.
 * @param {ViewerPage} viewer @param {string[]} words
 */
export async function checkTable(viewer, ...words) {
  const {origin} = await viewer.state();
  const expected = eventsOf(...(await optionsFor(viewer)), ...words);
  const rows = await viewer.cells();
  assert.ok(rows.length > 0 && rows.length >= Math.min(expected.length, 100));
  assert.deepEqual(
    rows.map(([time, , name]) => [origin + numberIn(time), name]),
    expected.slice(0, rows.length).map(({ns, name}) => [ns, name]),
  );
  return expected;
}

/** @param {ViewerPage} viewer @param {string[]} words */
export async function checkStatistics(viewer, ...words) {
  const {events, spans} = statsOf(...words);
  assert.ok((await viewer.text('#statistics .scope')).includes(`${grouped(events)} event`));
  const shown = await viewer.page.$$eval('#statistics table:has(th:text-is("Span")) tbody tr', rows =>
    rows.map(row => [
      row.querySelector('td')?.title,
      row.querySelector('.number')?.textContent,
      row.querySelector('td.share')?.getAttribute('title'),
    ]),
  );
  assert.deepEqual(
    shown.map(([name, calls, inclusive]) => `${name} ${calls} ${nsIn(inclusive ?? '')}`).sort(),
    spans.map(span => `${span.name} ${grouped(span.calls)} ${span.inclusive_ns}`).sort(),
  );
}
