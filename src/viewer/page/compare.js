// The page of `weft view --compare`: two timelines, each a page of its own in a frame, and what has changed.

import {ask} from './api.js';
import {byId, fill, make, prose} from './dom.js';
import {countOf, roughDuration} from './format.js';
import {state} from './state.js';
import {numberCell, tableOf, timeCell} from './tabs/tables.js';
import {LatestTask} from './task.js';

/** @import {Comparison} from './api.js' */

/** @param {Comparison} comparison */
function showChanges({verdict, changes, changesLeftOut}) {
  const most = Math.abs(Number(changes[0]?.after) - Number(changes[0]?.before));
  const changeCell = (/** @type {bigint} */ ns) => {
    const size = ns < 0n ? -ns : ns;
    const text = make('span', {className: ns > 0n ? 'error' : ''}, `${ns < 0n ? '-' : '+'}${roughDuration(size)}`);
    return numberCell(text, Number(size) / most);
  };
  const rest = `${countOf(changesLeftOut, 'smaller change')}; \`weft compare --all\` lists every one.`;
  fill(
    byId('changes'),
    make('p', {className: 'scope'}, make('b', {}, verdict)),
    changes.length > 0 &&
      tableOf(changes, [
        ['Change', ({before, after}) => changeCell(BigInt(after) - BigInt(before))],
        ['Before', change => timeCell(change.before)],
        ['After', change => timeCell(change.after)],
        ['Of the mean rank or thread', ({place}) => make('td', {title: place}, place)],
      ]),
    changesLeftOut > 0 && make('p', {className: 'empty'}, ...prose(rest)),
  );
}

// Only traces with clocks can be compared.
state.summary.hasClock = true;
new LatestTask().run(() =>
  ask('comparison').then(showChanges, error =>
    fill(byId('changes'), make('p', {className: 'empty error'}, ...prose(error.message))),
  ),
);
