// The events of the visible range. It holds a run of them, which grows as it is scrolled.

import {ask} from './api.js';
import {byId, make, swatch} from './dom.js';
import {countOf, percent, place} from './format.js';
import {selectEvent} from './picking.js';
import {colorOf, laneName, state, watch} from './state.js';
import {LatestTask} from './task.js';
import {view} from './view.js';

/** @import {TraceEvent} from './api.js' */

const pageRows = 100;
const mostRows = 1000;
const rowsBeforeSelection = 5;
const settleMs = 120;

const panel = byId('events');
const table = byId('event-table');
const body = /** @type {HTMLTableSectionElement} */ (byId('event-rows'));
const loading = new LatestTask();

/** @type {TraceEvent[]} */
let events = [];
/**
 * Where the server goes on; null at the end, and while it is being asked.
 * @type {number | null}
 */
let next = null;
let lacksEarlier = false;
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
  byId('first-event').hidden = !lacksEarlier;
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
  lacksEarlier = true;
}

/**
 * A filter may take several requests to fill a page.
 * @param {number} from @param {boolean} replaces @param {number} delayMs
 */
function load(from, replaces, delayMs = 0) {
  next = null;
  if (replaces) isAtEnd = false;
  return loading.run(async signal => {
    const parameters = {...view(), where: state.where, count: pageRows};
    /** @type {number | null} */
    let at = from;
    for (let added = 0, isFirst = true; at !== null && added < pageRows; isFirst = false) {
      /** @type {import('./api.js').Answers['events']} */
      const answer = await ask('events', {...parameters, from: at}, signal);
      if (isFirst && replaces) {
        events = [];
        body.replaceChildren();
        panel.scrollTop = 0;
        lacksEarlier = from > 0;
      }
      append(answer.events);
      added += answer.events.length;
      at = answer.next;
      if (at !== null) showEnd(`Searching… ${percent(at / state.summary.eventsRead)}`);
    }
    next = at;
    isAtEnd = at === null;
    showHeading();
    const count = events.length === 0 ? 'No events' : countOf(events.length, 'event');
    showEnd(at !== null || lacksEarlier ? '' : `${count} in view${state.where && ' with this filter'}.`);
    const row = markSelection();
    if (replaces) row?.scrollIntoView({block: 'nearest'});
  }, delayMs);
}

/** The first event to list so that the selected one is among them; 0 if that is not in view. */
function startForSelection() {
  const event = state.selection?.event;
  const {begin, end} = view();
  if (!event || BigInt(event.position) < begin || BigInt(event.position) > end) return 0;
  return Math.max(event.number - (state.where ? 0 : rowsBeforeSelection), 0);
}

function followSelection() {
  const row = markSelection();
  row?.scrollIntoView({block: 'nearest'});
  if (!row && startForSelection() > 0) load(startForSelection(), true);
}

/** @param {KeyboardEvent} key */
function onKey(key) {
  const step = {ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -mostRows, End: mostRows}[key.key];
  if (step === undefined || events.length === 0) return;
  key.preventDefault();
  selectEvent(events[Math.min(Math.max(indexOfSelection() + step, 0), events.length - 1)]);
}

export function startEventTable() {
  watch(['zoom'], () => load(startForSelection(), true, events.length > 0 ? settleMs : 0));
  watch(['where'], () => load(0, true));
  // While the trace is being read, a list that had come to its end may have more.
  watch(['summary'], () => {
    if (next === null && events.length < pageRows) load(0, true);
    else if (isAtEnd) load(events[events.length - 1].number + 1, false);
  });
  watch(['selection', 'tab'], followSelection);
  table.addEventListener('keydown', onKey);
  byId('first-event').addEventListener('click', () => load(0, true));
  panel.addEventListener('scroll', () => {
    if (next !== null && panel.scrollHeight - panel.scrollTop < 2 * panel.clientHeight) load(next, false);
  });
}
