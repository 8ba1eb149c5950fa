// The histogram of the durations of one name, and its slowest calls.

import {ask} from '../api.js';
import {byId, fill, make} from '../dom.js';
import {countOf, duration, grouped, place, roughDuration} from '../format.js';
import {goToSpan} from '../navigation.js';
import {intervalOf, laneName, state, update, watch} from '../state.js';
import {LatestTask} from '../task.js';
import {lengthOf} from '../view.js';
import {linkButton, numberCell, tableOf} from './tables.js';

/** @import {Durations} from '../api.js' */

const panel = byId('durations');
const loading = new LatestTask();

/**
 * Where the bin begins whose slowest are listed; null for all.
 * @type {bigint | null}
 */
let chosenBin = null;

/** @param {bigint} from */
const endOfBin = from => (from === 0n ? 1n : 2n * from);

/** @param {{name: string, kind: string}} label */
export function showDurations({name, kind}) {
  chosenBin = null;
  update({spanName: {name, kind}, tab: 'durations'});
}

/** @param {Durations['bins']} bins those that are not empty */
function describeBins(bins) {
  const counts = new Map(bins.map(({from, count}) => [BigInt(from), count]));
  const rows = [];
  for (let from = BigInt(bins[0].from); from <= BigInt(bins[bins.length - 1].from); from = endOfBin(from))
    rows.push({from, count: counts.get(from) ?? 0});
  const most = Math.max(...counts.values());
  const choose = (/** @type {bigint} */ from) => {
    chosenBin = chosenBin === from ? null : from;
    refresh();
  };
  return tableOf(rows, [
    ['From', ({from}) => numberCell(roughDuration(from))],
    ['Below', ({from}) => numberCell(roughDuration(endOfBin(from)))],
    ['Calls', ({from, count}) => numberCell(count > 0 && linkButton(grouped(count), () => choose(from)))],
    [
      '',
      ({from, count}) => {
        const bar = make('div', {className: from === chosenBin ? 'bin chosen' : 'bin'});
        bar.style.width = count > 0 ? `${Math.max((200 * count) / most, 1)}px` : '0';
        return make('td', {onclick: () => count > 0 && choose(from)}, bar);
      },
    ],
  ]);
}

/** @param {string} name @param {Durations} durations */
function render(name, {calls, partial, median, bins, slowest}) {
  const faint = (/** @type {string} */ text) => make('span', {className: 'faint'}, text);
  fill(
    panel,
    make(
      'p',
      {className: 'scope'},
      make('b', {}, name),
      make('span', {}, `${countOf(calls, 'call')} in the ${state.range ? 'selected range' : 'whole trace'}`),
      calls > 0 && make('span', {}, `median ${roughDuration(BigInt(median))}`),
      partial > 0 && faint(`${grouped(partial)} more lack a begin or an end`),
      state.where !== '' && faint('The filter does not apply here.'),
      linkButton('Sort the lanes by it', () => update({sort: 'span', topLane: null})),
    ),
    calls > 0 &&
      make(
        'div',
        {className: 'side-by-side'},
        describeBins(bins),
        tableOf(slowest, [
          [
            chosenBin === null ? 'Slowest' : 'Slowest of that bar',
            span => numberCell(linkButton(duration(lengthOf(intervalOf(span))), () => goToSpan(span))),
          ],
          ['Begin', span => numberCell(place(BigInt(span.begin)))],
          ['Lane', span => make('td', {}, laneName(span.lane))],
        ]),
      ),
  );
}

function refresh() {
  const {spanName} = state;
  byId('tab-durations').hidden = !spanName;
  if (state.tab !== 'durations' || !spanName) return loading.cancel();
  panel.classList.add('stale');
  loading.run(async signal => {
    const bin = chosenBin === null ? {} : {least: chosenBin, most: endOfBin(chosenBin) - 1n};
    render(spanName.name, await ask('durations', {...spanName, ...state.range, ...bin}, signal));
    panel.classList.toggle('stale', !state.isRead);
  });
}

export function startDurations() {
  watch(['tab', 'spanName', 'range', 'where', 'edition', 'isRead'], refresh);
}
