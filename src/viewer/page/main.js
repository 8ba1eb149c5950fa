// Starts the page, and follows the server while it reads the trace.

import {startControls, startTheme} from './controls.js';
import {startDetails} from './details.js';
import {byId, fill, make, prose, showMessage} from './dom.js';
import {startFilter} from './filter.js';
import {countOf, date, roughDuration} from './format.js';
import {startLink} from './link.js';
import {startNavigation} from './navigation.js';
import {intervalOf, state, watch} from './state.js';
import {fetchSummary, followServer} from './summary.js';
import {startDurations} from './tabs/durations.js';
import {startEventTable} from './tabs/event_table.js';
import {loadFindings, startFindings} from './tabs/findings.js';
import {startStatistics} from './tabs/statistics.js';
import {LatestTask} from './task.js';
import {startLaneTools} from './timeline/lane_tools.js';
import {startOverview} from './timeline/overview.js';
import {startRuler} from './timeline/ruler.js';
import {startTimeline} from './timeline/timeline.js';
import {lengthOf} from './view.js';

function changeText() {
  const {changedFile: file} = state.summary;
  return file && `${file} has shrunk or gone since it was read, so the tables lack events. Start \`weft view\` again.`;
}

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
    events > 0 && start && `+0 is ${start} UTC`,
    summary.edition > 0 && 'following',
  ]
    .filter(Boolean)
    .join(' · ');
  byId('indexing').hidden = done;
  if (events > 0) byId('progress').setAttribute('value', String(summary.share));
  byId('analysing').hidden = !done || summary.hasInsights || summary.failure !== '' || summary.changedFile !== '';
  byId('arrows').hidden = summary.messages === 0 && !summary.hasFlows;
  byId('critical').hidden = !summary.hasCriticalPath;
  byId('tab-messages').hidden = !summary.hasMpi;
  const untimed = countOf(summary.untimedEvents, 'event');
  const advice = `Not shown, for lack of a time: ${untimed}. Choose their streams alone with \`--stream\`.`;
  showMessage('notice', changeText() || summary.failure || (summary.untimedEvents > 0 ? advice : ''));
}

function showProblems() {
  const problems = [...(changeText() ? [{error: true, text: changeText()}] : []), ...state.summary.problems];
  const severity = (/** @type {boolean} */ isError) => ({className: isError ? 'error' : 'warning'});
  fill(
    byId('tab-problems'),
    'Problems',
    problems.length > 0 && make('b', severity(problems.some(problem => problem.error)), ` ${problems.length}`),
  );
  fill(
    byId('problems'),
    ...problems.map(problem => make('p', severity(problem.error), ...prose(problem.text))),
    problems.length === 0 && make('p', {className: 'empty'}, 'Nothing is wrong with what has been read.'),
  );
}

startTheme();
new LatestTask().run(async () => {
  await fetchSummary();
  watch(['summary'], showHeading);
  watch(['summary'], showProblems);
  for (const start of [
    startControls,
    startLink,
    startLaneTools,
    startNavigation,
    startTimeline,
    startRuler,
    startOverview,
    startDetails,
    startFilter,
    startEventTable,
    startStatistics,
    startDurations,
    startFindings,
  ])
    start();
  await followServer(() => new LatestTask().run(loadFindings));
});
