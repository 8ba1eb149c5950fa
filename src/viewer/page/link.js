// Keeps the view in the address, after the `#`, so that a link or a reload restores it.

import {ask} from './api.js';
import {applyFilter} from './filter.js';
import {state, tabs, update, watch} from './state.js';
import {LatestTask} from './task.js';
import {findArrow, findExactly, findLoss, select, selectEvent} from './timeline/picking.js';
import {axis, between, lastPosition} from './view.js';

/** @import {Interval, Row, Selection} from './state.js' */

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

/** @param {Selection | null} selection @returns {Record<string, string | number | null | undefined>} */
function spellSelection(selection) {
  if (!selection) return Object.fromEntries(['event', 'span', 'arrow', 'loss'].map(key => [key, awaited?.get(key)]));
  const {lane, row, when, nth, event, arrow, loss} = selection;
  if (arrow) return {arrow: [arrow.from, arrow.to, arrow.sent, arrow.received, arrow.tag].join('.')};
  if (loss) return {loss: `${lane}.${spell(when)}`};
  return event ? {event: event.number} : {span: [lane, row, when.begin, nth ?? 0].join('.')};
}

export function writeLink() {
  const members = {
    view: spell(state.zoom),
    range: spell(state.range),
    where: state.where || null,
    lanes: state.compact === null ? null : state.compact ? 'compact' : 'nested',
    arrows: state.arrows ? null : 'off',
    top: state.topLane,
    critical: state.critical ? null : 'off',
    search: state.search || null,
    pinned: state.pinned.join('.') || null,
    grouped: state.grouped ? 'yes' : null,
    sort: state.sort || null,
    name: state.spanName?.name,
    kind: state.spanName?.kind,
    tab: state.tab === 'findings' ? null : state.tab,
    ...spellSelection(state.selection),
  };
  const present = Object.entries(members).filter(([, value]) => value !== null && value !== undefined);
  const fragment = String(new URLSearchParams(present.map(([key, value]) => [key, String(value)])));
  history.replaceState(null, '', fragment ? `#${fragment}` : location.pathname);
}

function restoreSelection() {
  const link = awaited;
  // An event is there as soon as the trace is read, and the rest may be one of the insights.
  if (!link || !state.isRead || !(link.has('event') || state.hasInsights)) return;
  awaited = null;
  if (state.selection) return; // the user has not waited
  const parts = (/** @type {string} */ key, /** @type {RegExp} */ form) => {
    const found = form.exec(link.get(key) ?? '');
    return found && state.lanesById.has(Number(found[1])) ? found.slice(1) : null;
  };
  const restore = (/** @type {(signal: AbortSignal) => Promise<Selection | null>} */ find) =>
    select(signal => find(signal).then(found => found && {...found, isRestored: true}));
  const span = parts('span', /^(\d+)\.(\d+|running|marks|plot|stack-\d+)\.(\d{1,18})(?:\.(\d{1,9}))?$/);
  const arrow = parts('arrow', /^(\d+)\.(\d+)\.(\d{1,18})\.(\d{1,18})\.(-?\d+)$/);
  const loss = parts('loss', /^(\d+)\.(\d{1,18})-(\d{1,18})$/);
  if (span) {
    const row = /** @type {Row} */ (/^\d/.test(span[1]) ? Number(span[1]) : span[1]);
    restore(signal => findExactly(Number(span[0]), row, BigInt(span[2]), Number(span[3] ?? 0), signal));
  } else if (arrow) {
    const [from, to, sent, received, tag] = arrow;
    restore(signal => findArrow({from: Number(from), to: Number(to), sent, received}, Number(tag), signal));
  } else if (loss) {
    restore(signal => findLoss(Number(loss[0]), between(BigInt(loss[1]), BigInt(loss[2])), signal));
  }
  const from = /^\d{1,15}$/.exec(link.get('event') ?? '')?.[0];
  if (from === undefined) return;
  restoring.run(async signal => {
    const {events} = await ask('events', {...axis(), from, count: 1}, signal);
    if (events.length > 0) await selectEvent(events[0], true);
  });
}

function readLink() {
  const link = (awaited = new URLSearchParams(location.hash.slice(1)));
  const [name, kind] = [link.get('name'), link.get('kind')];
  update({
    zoom: parseInterval(link.get('view')),
    range: parseInterval(link.get('range')),
    selection: null,
    compact: link.has('lanes') ? link.get('lanes') === 'compact' : null,
    arrows: link.get('arrows') !== 'off',
    topLane: link.has('top') ? Number(link.get('top')) : null,
    critical: link.get('critical') !== 'off',
    search: link.get('search') ?? '',
    pinned: [...new Set(link.get('pinned')?.match(/\d+/g)?.map(Number))],
    grouped: link.has('grouped'),
    sort: ['name', 'busy', 'waiting', 'blamed', 'critical', 'span'].find(sort => sort === link.get('sort')) ?? '',
    spanName: name !== null && kind !== null ? {name, kind} : null,
    tab: tabs.find(tab => tab === link.get('tab')) ?? 'findings',
  });
  applyFilter(link.get('where') ?? '');
  restoreSelection();
}

export function startLink() {
  readLink();
  addEventListener('hashchange', readLink);
  watch(['summary'], restoreSelection);
  const writeSoon = () => writing.run(async () => writeLink(), settleMs);
  watch(['zoom', 'range', 'where', 'tab', 'selection', 'spanName', 'arrows', 'critical'], writeSoon);
  watch(['compact', 'topLane', 'search', 'pinned', 'grouped', 'sort'], writeSoon);
}
