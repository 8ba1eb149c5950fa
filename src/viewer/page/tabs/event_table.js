// The events of the visible range. It holds a run of them, which grows as it is scrolled.

import {ask} from '../api.js';
import {byId, make, showMessage, swatch} from '../dom.js';
import {countOf, percent, place} from '../format.js';
import {colorOf, laneName, state, watch} from '../state.js';
import {LatestTask} from '../task.js';
import {selectEvent} from '../timeline/picking.js';
import {view} from '../view.js';

/** @import {TraceEvent} from '../api.js' */

const pageRows = 100;
const mostRows = 1000;
const rowsBeforeSelection = 5;
const settleMs = 120;

const panel = byId('events');
const table = byId('event-table');
const body = /** @type {HTMLTableSectionElement} */ (byId('event-rows'));
const loading = new LatestTask();
const following = new LatestTask();

/** @type {TraceEvent[]} */
let events = [];
/**
 * Where the server goes on; null at the end.
 * @type {number | null}
 */
let next = null;
/** The number before which earlier rows may lie; 0 if there are none. */
let earlierEnd = 0;
let isLoading = false;
/** Whether the rows have reached the end of what was indexed. */
let isAtEnd = false;

/** @param {TraceEvent} event */
function rowFor(event) {
  const fields = event.fields.flatMap(([name, value]) => [make('span', {className: 'faint'}, `${name}=`), `${value} `]);
  return make(
    'tr',
    {id: `event-${event.number}`, onclick: () => selectEvent(event)},
    make('td', {className: 'number'}, place(BigInt(event.position))),
    make('td', {}, laneName(event.lane)),
    make('td', {}, swatch(colorOf(event.color)), event.name),
    make('td', {}, ...fields),
  );
}

function indexOfSelection() {
  return events.findIndex(event => event.number === state.selection?.event?.number);
}

function markSelection() {
  body.querySelector('[aria-selected]')?.removeAttribute('aria-selected');
  const row = body.rows.item(indexOfSelection());
  row?.setAttribute('aria-selected', 'true');
  table.setAttribute('aria-activedescendant', row?.id ?? '');
  return row;
}

function showHeading() {
  byId('time-heading').textContent = state.summary.hasClock ? 'Time' : 'Number';
  byId('earlier-events').hidden = earlierEnd === 0;
}

/** @param {string} text */
function showEnd(text) {
  byId('events-end').textContent = text;
}

/** @param {TraceEvent[]} more */
function append(more) {
  events.push(...more);
  body.append(...more.map(rowFor));
  const excess = events.length - mostRows;
  if (excess <= 0) return;
  events.splice(0, excess);
  for (const row of [...body.rows].slice(0, excess)) row.remove();
  earlierEnd = events[0].number;
}

/** @param {TraceEvent[]} more */
function prepend(more) {
  const [anchor, scrollTop] = [body.rows.item(0), panel.scrollTop];
  const before = anchor?.offsetTop ?? 0;
  events.unshift(...more);
  body.prepend(...more.map(rowFor));
  if (anchor) panel.scrollTop = scrollTop + anchor.offsetTop - before;
  if (events.length <= mostRows) return;
  next = events.splice(mostRows)[0].number;
  isAtEnd = false;
  for (const row of [...body.rows].slice(mostRows)) row.remove();
}

/** @param {(signal: AbortSignal) => Promise<void>} work @param {number} [delayMs] */
function change(work, delayMs) {
  isLoading = true;
  return loading.run(async signal => {
    try {
      await work(signal);
    } finally {
      if (!signal.aborted) isLoading = false;
    }
    showHeading();
    const count = events.length === 0 ? 'No events' : countOf(events.length, 'event');
    showEnd(next !== null || earlierEnd > 0 ? '' : `${count} in view${state.where && ' with this filter'}.`);
    markSelection();
  }, delayMs);
}

/**
 * A filter may take several requests to fill a page.
 * @param {number} from @param {'add' | 'replace' | 'renew'} mode to renew is to replace, and to stay in place
 * @param {number} delayMs
 */
function load(from, mode, delayMs = 0) {
  if (mode === 'replace') panel.classList.add('stale');
  if (mode === 'add') showEnd('Loading…');
  const count = mode === 'renew' ? Math.max(events.length, pageRows) : pageRows;
  return change(async signal => {
    const parameters = {...view(), where: state.where, count};
    /** @type {number | null} */
    let at = from;
    for (let added = 0, isFirst = true; at !== null && added < count; isFirst = false) {
      /** @type {import('../api.js').Answers['events']} */
      const answer = await ask('events', {...parameters, from: at}, signal);
      const {scrollTop} = panel;
      if (isFirst && mode !== 'add') {
        events = [];
        body.replaceChildren();
        earlierEnd = from;
        panel.classList.remove('stale');
      }
      append(answer.events);
      if (isFirst && mode !== 'add') panel.scrollTop = mode === 'renew' ? scrollTop : 0;
      added += answer.events.length;
      next = at = answer.next;
      isAtEnd = at === null;
      if (at !== null) showEnd(`Searching… ${percent(at / state.summary.eventsRead)}`);
    }
    if (mode === 'replace') markSelection()?.scrollIntoView({block: 'nearest'});
  }, delayMs);
}

function loadEarlier() {
  if (isLoading || earlierEnd === 0) return;
  change(async signal => {
    const parameters = {...view(), where: state.where, count: pageRows};
    for (let added = 0; added === 0 && earlierEnd > 0;) {
      const until = earlierEnd;
      const start = await ask('earlier', {...parameters, until}, signal);
      /** @type {TraceEvent[]} */
      const more = [];
      for (let from = /** @type {number | null} */ (start); from !== null;) {
        /** @type {import('../api.js').Answers['events']} */
        const answer = await ask('events', {...parameters, from, until}, signal);
        more.push(...answer.events);
        from = answer.next;
      }
      prepend(more);
      added = more.length;
      earlierEnd = start;
    }
  });
}

/** The first event to list so that the selected one is among them; 0 if that is not in view. */
function startForSelection() {
  const event = state.selection?.event;
  const {begin, end} = view();
  if (!event || BigInt(event.position) < begin || BigInt(event.position) > end) return 0;
  if (!byId('events-note').hidden) return 0;
  return Math.max(event.number - (state.where ? 0 : rowsBeforeSelection), 0);
}

function followSelection() {
  const row = markSelection();
  row?.scrollIntoView({block: 'nearest'});
  const event = state.selection?.event;
  showMessage('events-note', '');
  if (row || !event) return following.cancel();
  following.run(async signal => {
    const {position, number} = event;
    const only = {begin: position, end: position, from: number, until: number + 1, count: 1, where: state.where};
    if (state.where && (await ask('events', only, signal)).events.length === 0)
      return showMessage(
        'events-note',
        `The selected ${event.name} is not listed, since it does not match the filter.`,
      );
    if (startForSelection() > 0 || earlierEnd > 0) await load(startForSelection(), 'replace');
  });
}

/** @param {KeyboardEvent} key */
function onKey(key) {
  const step = {ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -mostRows, End: mostRows}[key.key];
  if (step === undefined || events.length === 0) return;
  key.preventDefault();
  if (indexOfSelection() + step < 0 && indexOfSelection() === 0) return loadEarlier();
  selectEvent(events[Math.min(Math.max(indexOfSelection() + step, 0), events.length - 1)]);
}

export function startEventTable() {
  watch(['zoom'], () => load(startForSelection(), 'replace', events.length > 0 ? settleMs : 0));
  watch(['where'], () => {
    showMessage('events-note', '');
    load(0, 'replace');
  });
  let {edition, eventsRead} = state.summary;
  watch(['summary'], () => {
    const [isNewEdition, hasMore] = [edition !== state.edition, eventsRead !== state.summary.eventsRead];
    ({edition, eventsRead} = state.summary);
    if (isNewEdition) load(panel.classList.contains('stale') ? 0 : earlierEnd, 'renew');
    // While the trace is being read, a list that had come to its end may have more.
    else if (hasMore && (isLoading || isAtEnd) && events.length < pageRows) load(earlierEnd, 'renew');
    else if (hasMore && isAtEnd && !isLoading) load(events[events.length - 1].number + 1, 'add');
  });
  watch(['selection', 'tab'], followSelection);
  table.addEventListener('keydown', onKey);
  byId('previous-events').addEventListener('click', loadEarlier);
  byId('first-event').addEventListener('click', () => load(0, 'replace'));
  panel.addEventListener('wheel', event => event.deltaY < 0 && panel.scrollTop === 0 && loadEarlier(), {passive: true});
  panel.addEventListener('scroll', () => {
    const isNearEnd = panel.scrollHeight - panel.scrollTop < 2 * panel.clientHeight;
    if (next !== null && !isLoading && isNearEnd) load(next, 'add');
  });
}
