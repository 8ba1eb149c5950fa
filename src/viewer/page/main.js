// Starts the page, and follows the server while it reads the trace.

import {ask} from './api.js';
import {startControls, startTheme} from './controls.js';
import {startDetails} from './details.js';
import {byId, fill, make, showMessage} from './dom.js';
import {startEventTable} from './event_table.js';
import {startFilter} from './filter.js';
import {countOf, date, roughDuration} from './format.js';
import {startLink} from './link.js';
import {startOverview} from './overview.js';
import {startRuler} from './ruler.js';
import {intervalOf, state, update, watch} from './state.js';
import {startStatistics} from './statistics.js';
import {LatestTask, sleep} from './task.js';
import {startTimeline} from './timeline.js';
import {lengthOf} from './view.js';

function showHeading() {
  const {summary} = state;
  const {events, lanes, hasClock, done} = summary;
  document.title = `${summary.title} · Weft`;
  byId('title').textContent = summary.title;
  const start = hasClock && date(BigInt(summary.origin));
  byId('facts').textContent = [
    countOf(events, 'event'),
    lanes.length > 0 && countOf(lanes.length, 'lane'),
    summary.messages > 0 && countOf(summary.messages, 'message'),
    events > 0 && (hasClock ? roughDuration(lengthOf(intervalOf(summary))) : 'no clock: in the order of reading'),
    events > 0 && start && `${start.slice(0, -10)} UTC`,
  ]
    .filter(Boolean)
    .join(' · ');
  byId('indexing').hidden = done;
  if (events > 0) byId('progress').setAttribute('value', String(summary.share));
  byId('arrows').hidden = summary.messages === 0;
  byId('tab-messages').hidden = summary.messages === 0;
  byId('no-events').hidden = lanes.length > 0;
  byId('no-events').textContent = done ? 'There are no events to show.' : 'Reading the trace…';
  const untimed = countOf(summary.untimedEvents, 'event');
  const advice = `Not shown, for lack of a time: ${untimed}. Choose their streams alone with --stream.`;
  showMessage('notice', summary.failure || (summary.untimedEvents > 0 ? advice : ''));
}

function showProblems() {
  const {problems} = state.summary;
  const severity = (/** @type {boolean} */ isError) => ({className: isError ? 'error' : 'warning'});
  fill(
    byId('tab-problems'),
    'Problems',
    problems.length > 0 && make('b', severity(problems.some(problem => problem.error)), ` ${problems.length}`),
  );
  fill(
    byId('problems'),
    ...problems.map(problem => make('p', severity(problem.error), problem.text)),
    problems.length === 0 && make('p', {className: 'empty'}, 'Nothing is wrong with what has been read.'),
  );
}

async function fetchSummary() {
  const summary = await ask('summary');
  update({summary, lanesById: new Map(summary.lanes.map(lane => [lane.id, lane]))});
}

startTheme();
new LatestTask().run(async () => {
  await fetchSummary();
  watch(['summary'], showHeading);
  watch(['summary'], showProblems);
  for (const start of [
    startControls,
    startLink,
    startTimeline,
    startRuler,
    startOverview,
    startDetails,
    startFilter,
    startEventTable,
    startStatistics,
  ])
    start();
  // Each answer takes time from indexing, so a slow one is asked for less often.
  for (let tookMs = 0; !state.summary.done; ) {
    await sleep(200 + 4 * tookMs);
    const start = performance.now();
    await fetchSummary();
    tookMs = performance.now() - start;
  }
});
