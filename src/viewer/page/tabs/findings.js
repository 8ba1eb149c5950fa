// The first tab: what `weft stats` finds in the whole trace, each with a way to its worst case.

import {ask} from '../api.js';
import {byId, fill, make, prose} from '../dom.js';
import {grouped, percent, roughDuration} from '../format.js';
import {goToSpan, goToWait} from '../navigation.js';
import {intervalOf, state, update, watch} from '../state.js';
import {LatestTask, coalesced} from '../task.js';
import {lengthOf, zoomTo} from '../view.js';
import {showDurations} from './durations.js';
import {linkButton, nameCell, numberCell, tableOf, timeCell} from './tables.js';

/** @import {Finding, Statistics} from '../api.js' */

const mostRows = 10;
const scopeNote = make(
  'div',
  {className: 'scope faint'},
  'These are of the whole trace, without the range or the filter.',
);
const going = new LatestTask();

/** @param {Finding} finding */
function describeFinding({text, number, wait}) {
  if (number === 0) return make('p', {}, text);
  const go = wait && (() => goToWait(wait));
  return make(
    'div',
    {className: wait ? 'finding leads' : 'finding', onclick: () => getSelection()?.isCollapsed !== false && go?.()},
    make('b', {}, `${number}.`),
    make(
      'div',
      {},
      make('p', {}, text),
      wait &&
        make(
          'button',
          {className: 'link'},
          `Go to rank ${wait.rank}, which waits ${roughDuration(lengthOf(intervalOf(wait)))} in ${wait.call} ` +
            `because of rank ${wait.cause}`,
        ),
    ),
  );
}

/** @param {{name: string, kind: string}} span */
function goToSlowest({name, kind}) {
  going.run(async signal => {
    const [slowest] = (await ask('durations', {name, kind}, signal)).slowest;
    if (slowest) await goToSpan(slowest);
  });
}

/** @param {Statistics} totals */
function describeHeaviest({stats, spanColors}) {
  const spans = stats.spans
    .map((span, index) => ({...span, color: spanColors[index]}))
    .filter(span => span.calls > 0 && span.exclusive_ns !== null)
    .sort((a, b) => Number(b.exclusive_ns) - Number(a.exclusive_ns))
    .slice(0, mostRows);
  if (spans.length === 0) return null;
  return tableOf(spans, [
    ['Most time of its own', span => nameCell(span.name, span.color, () => showDurations(span))],
    spans.some(span => span.kind !== spans[0].kind) && ['Kind', span => make('td', {className: 'faint'}, span.kind)],
    ['Calls', span => numberCell(grouped(span.calls))],
    ['Exclusive', span => timeCell(span.exclusive_ns, Number(spans[0].exclusive_ns))],
    spans.some(span => span.imbalance !== null) && [
      'Imbalance',
      span => numberCell(span.imbalance !== null && percent(span.imbalance)),
    ],
    ['Longest', span => numberCell(linkButton(roughDuration(BigInt(span.max_ns ?? 0)), () => goToSlowest(span)))],
  ]);
}

/** @param {Statistics} totals */
function describeFlows({stats}) {
  const flows = stats.flows
    .filter(flow => flow.worst?.length)
    .sort((a, b) => Number(b.max_ns) - Number(a.max_ns))
    .slice(0, mostRows);
  if (flows.length === 0) return null;
  return tableOf(flows, [
    ['Longest latency', flow => make('td', {title: flow.name}, flow.name)],
    ['Count', flow => numberCell(grouped(flow.count))],
    ['Median', flow => timeCell(flow.p50_ns)],
    [
      'Longest',
      ({worst: [{ns, begin_ns, on}]}) => {
        const begin = BigInt(begin_ns) - BigInt(state.summary.origin);
        const lane = state.summary.lanes.find(({name}) => name === on)?.id;
        const go = () => {
          const when = {begin, end: begin + BigInt(ns)};
          update({range: when, ...(lane === undefined ? {} : {topLane: lane})});
          zoomTo(when);
        };
        return numberCell(linkButton(roughDuration(BigInt(ns)), go));
      },
    ],
  ]);
}

let shownEdition = -1;

export async function loadFindings() {
  if (!state.isRead || shownEdition === state.edition) return;
  const {edition} = state;
  const totals = await ask('statistics');
  if (edition !== state.edition && shownEdition >= 0) return;
  shownEdition = edition;
  const tables = [describeHeaviest(totals), describeFlows(totals)];
  const isBare = totals.findings.length === 0 && !tables.some(Boolean);
  fill(
    byId('findings'),
    ...totals.findings.map(describeFinding),
    make('div', {className: 'side-by-side'}, ...tables),
    scopeNote,
    isBare && make('p', {className: 'empty'}, ...prose('Nothing here has a duration. `--span` makes spans of events.')),
  );
}

export function startFindings() {
  fill(byId('findings'), make('p', {className: 'empty'}, 'Looking for what is slow…'));
  watch(['where', 'range'], () => (scopeNote.hidden = !state.where && !state.range));
  const reload = coalesced(loadFindings);
  watch(['edition', 'tab'], () => state.tab === 'findings' && shownEdition >= 0 && reload());
  watch(['edition'], () => state.edition > 0 && shownEdition < 0 && reload());
}
