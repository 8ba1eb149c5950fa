// Keeps the view in the address, after the `#`, so that a link or a reload restores it.

import {ask} from './api.js';
import {applyFilter} from './filter.js';
import {restoreSpan, selectEvent} from './picking.js';
import {state, tabs, update, watch} from './state.js';
import {LatestTask} from './task.js';
import {axis, lastPosition} from './view.js';

/** @import {Interval} from './state.js' */

// Browsers refuse to change the address many times a second.
const settleMs = 150;
const writing = new LatestTask();
const restoring = new LatestTask();

/**
 * The link's selection, until indexing has surely reached it.
 * @type {URLSearchParams | null}
 */
let awaited = null;

/** @param {Interval | null} interval */
function spell(interval) {
  return interval && `${interval.begin}-${interval.end}`;
}

/**
 * Null for anything that the server would refuse.
 * @param {string | null} text @returns {Interval | null}
 */
function parseInterval(text) {
  const [, begin, end] = /^(\d{1,19})-(\d{1,19})$/.exec(text ?? '') ?? [];
  return begin && BigInt(begin) < BigInt(end) && BigInt(end) <= lastPosition
    ? {begin: BigInt(begin), end: BigInt(end)}
    : null;
}

export function writeLink() {
  const {selection} = state;
  const members = {
    view: spell(state.zoom),
    range: spell(state.range),
    where: state.where || null,
    lanes: state.compact === null ? null : state.compact ? 'compact' : 'nested',
    arrows: state.arrows ? null : 'off',
    top: state.topLane,
    tab: state.tab === 'events' ? null : state.tab,
    event: selection?.event?.number ?? awaited?.get('event'),
    span:
      selection?.span && !selection.event
        ? `${selection.lane}.${selection.row}.${selection.when.begin}`
        : awaited?.get('span'),
  };
  const present = Object.entries(members).filter(([, value]) => value !== null && value !== undefined);
  const fragment = String(new URLSearchParams(present.map(([key, value]) => [key, String(value)])));
  history.replaceState(null, '', fragment ? `#${fragment}` : location.pathname);
}

function restoreSelection() {
  if (!awaited || !state.summary.done) return;
  const [, lane, row, position] = /^(\d+)\.(\d+|running)\.(\d{1,18})$/.exec(awaited.get('span') ?? '') ?? [];
  const from = /^\d{1,15}$/.exec(awaited.get('event') ?? '')?.[0];
  awaited = null;
  if (state.lanesById.has(Number(lane)))
    restoreSpan(Number(lane), row === 'running' ? row : Number(row), BigInt(position));
  if (from === undefined) return;
  restoring.run(async signal => {
    const {events} = await ask('events', {...axis(), from, count: 1}, signal);
    if (events.length > 0) await selectEvent(events[0], true);
  });
}

function readLink() {
  const link = (awaited = new URLSearchParams(location.hash.slice(1)));
  update({
    zoom: parseInterval(link.get('view')),
    range: parseInterval(link.get('range')),
    selection: null,
    compact: link.has('lanes') ? link.get('lanes') === 'compact' : null,
    arrows: link.get('arrows') !== 'off',
    topLane: link.has('top') ? Number(link.get('top')) : null,
    tab: tabs.find(tab => tab === link.get('tab')) ?? 'events',
  });
  applyFilter(link.get('where') ?? '');
  restoreSelection();
}

export function startLink() {
  readLink();
  addEventListener('hashchange', readLink);
  watch(['summary'], restoreSelection);
  watch(['zoom', 'range', 'where', 'compact', 'arrows', 'topLane', 'tab', 'selection'], () =>
    writing.run(async () => writeLink(), settleMs),
  );
}
