// What `weft stats` says of the selected range, or else of the visible one: the tabs for statistics, the call tree and
// messages.

import {ask, Overtaken, Refusal} from '../api.js';
import {byId, fill, make, prose} from '../dom.js';
import {countOf, duration, grouped, percent, place} from '../format.js';
import {state, update, watch} from '../state.js';
import {LatestTask} from '../task.js';
import {lengthOf, zoomTo} from '../view.js';
import {describeTree} from './call_tree.js';
import {showDurations} from './durations.js';
import {describeJob} from './messages.js';
import {nameCell, numberCell, tableOf, timeCell} from './tables.js';

/** @import {Statistics} from '../api.js' */

const settleMs = 150;
const previewAfterMs = 350;
const previewing = new LatestTask();
const ownTabs = ['statistics', 'tree', 'messages'];
const loading = new LatestTask();
// The server drops a question for a later one of the same asker, and not for that of another page.
const asker = Math.random().toString(36).slice(2);
let loads = 0;

/** @type {{question: string, edition: number, totals: Statistics} | null} */
let known = null;

function scope() {
  return state.summary.hasClock ? (state.range ?? state.zoom) : null;
}

/** @param {Statistics} totals */
function describeScope({stats}) {
  const interval = scope();
  const range = interval && state.range;
  const title = range ? 'Selected range' : interval ? 'Visible range' : 'Whole trace';
  const discarded = BigInt(stats.discarded_events);
  return make(
    'p',
    {className: 'scope'},
    make('b', {}, title + (state.where && ', filtered')),
    interval &&
      make(
        'span',
        {className: 'faint'},
        `${place(interval.begin)} to ${place(interval.end)} (${duration(lengthOf(interval))})`,
      ),
    make('span', {}, countOf(stats.events, 'event') + (discarded > 0n ? `, ${grouped(discarded)} discarded` : '')),
    range && make('button', {className: 'link', onclick: () => zoomTo(range)}, 'Zoom to it'),
    range && make('button', {className: 'link', onclick: () => update({range: null})}, 'Clear'),
  );
}

/** @param {Statistics} totals */
function describeSpans({stats, spanColors}) {
  const spans = stats.spans.map((span, index) => ({...span, color: spanColors[index]}));
  const {hasClock} = state.summary;
  const most = Math.max(...spans.map(span => Number(span.inclusive_ns)));
  const isBalanced = spans.some(span => span.imbalance !== null);
  return tableOf(spans, [
    ['Span', span => nameCell(span.name, span.color, hasClock ? () => showDurations(span) : undefined)],
    spans.some(span => span.kind !== spans[0].kind) && ['Kind', span => make('td', {className: 'faint'}, span.kind)],
    ['Calls', span => numberCell(grouped(span.calls))],
    spans.some(span => span.incomplete > 0) && [
      'Incomplete',
      span => numberCell(span.incomplete > 0 && grouped(span.incomplete)),
    ],
    hasClock && ['Inclusive', span => timeCell(span.inclusive_ns, most)],
    hasClock && ['Exclusive', span => timeCell(span.exclusive_ns, most)],
    hasClock && ['Median', span => timeCell(span.p50_ns)],
    hasClock && ['Longest', span => timeCell(span.max_ns)],
    isBalanced && ['Imbalance', span => numberCell(span.imbalance !== null && percent(span.imbalance))],
    isBalanced && ['Most on', span => make('td', {}, span.most_on ?? '')],
  ]);
}

/** @param {Statistics} totals */
function describeNames({stats, nameColors}) {
  const {events} = stats;
  const names = stats.names.map((row, index) => ({...row, color: nameColors[index]}));
  return tableOf(names, [
    ['Event', row => nameCell(row.name, row.color)],
    ['Count', row => numberCell(grouped(row.events))],
    ['Share', row => numberCell(percent(row.events / events), row.events / events)],
  ]);
}

/** @param {Statistics} totals */
function render(totals) {
  const empty = (/** @type {string} */ text) => make('p', {className: 'empty'}, ...prose(text));
  const {stats, namesLeftOut} = totals;
  fill(
    byId('statistics'),
    describeScope(totals),
    make(
      'div',
      {className: 'side-by-side'},
      stats.spans.length > 0 && describeSpans(totals),
      stats.names.length > 0 && describeNames(totals),
    ),
    namesLeftOut > 0 && empty(`${countOf(namesLeftOut, 'more name')}; \`weft stats --all\` lists every one.`),
  );
  fill(byId('tree'), describeScope(totals), state.tab === 'tree' && describeTree(totals, showDurations));
  if (state.tab !== 'messages') return fill(byId('messages'));
  const jobs = stats.mpi.filter(job => job.messages + job.waits.length + job.unmatched.length > 0);
  fill(
    byId('messages'),
    describeScope(totals),
    ...jobs.map(job => describeJob(job, totals.jobs[stats.mpi.indexOf(job)], jobs.length > 1)),
    jobs.every(job => job.messages === 0) &&
      empty(
        state.where
          ? 'The filter selects no sends in this range.'
          : 'No point-to-point messages were sent in this range.',
      ),
  );
}

/**
 * A question that the page has given up may reach the server after this one, and take its place.
 * @param {Parameters<typeof ask>[1]} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Statistics>}
 */
function askForTotals(parameters, signal) {
  const once = () => ask('statistics', {...parameters, asker}, signal);
  return once().catch(error => (error instanceof Overtaken ? once() : Promise.reject(error)));
}

/**
 * The totals take a reading of the whole trace. Until then, this shows what the index knows of them.
 * @param {AbortSignal} signal
 */
async function showPreview(signal) {
  const interval = scope();
  const names = await ask('preview', {...interval}, signal);
  if (!names?.length || signal.aborted) return;
  const times = interval ? `${place(interval.begin)} to ${place(interval.end)}` : 'Whole trace';
  fill(
    byId('statistics'),
    make('p', {className: 'scope'}, make('b', {}, times), make('span', {className: 'faint'}, 'Adding up the rest…')),
    tableOf(names, [
      ['Span', ({label}) => nameCell(label.name, label.color, () => showDurations(label))],
      ['Calls', name => numberCell(grouped(name.calls))],
      ['Inclusive', name => timeCell(name.inclusive, Number(names[0].inclusive))],
      ['Longest', name => timeCell(name.calls > 0 ? name.longest : null)],
    ]),
  );
  byId('statistics').classList.remove('stale');
}

function refresh() {
  previewing.cancel();
  if (!ownTabs.includes(state.tab)) return loading.cancel();
  // Messages take the analysis of the whole job, and the other tabs need not wait for that.
  const parameters = {...scope(), where: state.where, spans: state.tab === 'messages' ? undefined : 1};
  const question = Object.values(parameters).join();
  const isNew = known?.question !== question;
  const panels = ownTabs.map(byId);
  for (const panel of panels) {
    panel.classList.toggle('stale', isNew);
    if (!panel.hasChildNodes()) fill(panel, make('p', {className: 'empty'}, 'Adding up…'));
  }
  const work = async (/** @type {AbortSignal} */ signal) => {
    const {edition} = state;
    try {
      if (known?.question !== question || known.edition !== edition)
        known = {question, edition, totals: await askForTotals(parameters, signal)};
    } catch (error) {
      if (signal.aborted || !(error instanceof Refusal)) throw error;
      known = null;
      for (const panel of panels) fill(panel, make('p', {className: 'empty error'}, ...prose(error.message)));
    }
    previewing.cancel();
    if (known) render(known.totals);
    for (const panel of panels) panel.classList.remove('stale');
  };
  const {edition} = state;
  if (isNew && !state.where && state.tab === 'statistics') previewing.run(showPreview, previewAfterMs);
  ++loads;
  loading.run(work, known && isNew ? settleMs : 0).then(() => --loads === 0 && edition !== state.edition && refresh());
}

export function startStatistics() {
  watch(['tab', 'range', 'zoom', 'where', 'theme'], refresh);
  // A new edition waits its turn. Otherwise a trace that grows quickly would never get an answer.
  watch(['edition'], () => loads === 0 && refresh());
}
