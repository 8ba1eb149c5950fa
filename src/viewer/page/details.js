// What is said of a span, an event, a message or a loss: in a tooltip, and in full in the details pane.

import {ask} from './api.js';
import {byId, definitions, fill, make, swatch} from './dom.js';
import {applyFilter} from './filter.js';
import {countOf, date, duration, grouped, place, roughDuration} from './format.js';
import {goTo} from './navigation.js';
import {colorOf, intervalOf, laneName, state, update, watch} from './state.js';
import {showDurations} from './tabs/durations.js';
import {linkButton} from './tabs/tables.js';
import {LatestTask} from './task.js';
import {togglePin} from './timeline/lane_tools.js';
import {filterFor} from './timeline/lanes.js';
import {select} from './timeline/picking.js';
import {lengthOf, zoomTo} from './view.js';

/**
 * @import {Links, Loss, TraceEvent} from './api.js'
 * @import {Child} from './dom.js'
 * @import {Selection} from './state.js'
 */

const mostNotes = 20;

/** @type {Record<string, string>} */
const linkTexts = {
  receive: 'Received by',
  send: 'Sent by',
  thread: 'The thread',
  cpu: 'Runs on',
  arrival: 'Arrives at',
  departure: 'Comes from',
  woken: 'Wakes',
  waker: 'Woken by',
};

/** @param {Loss} loss */
function causesOf(loss) {
  const [discarded, packets] = [BigInt(loss.discarded), BigInt(loss.lostPackets)];
  return [
    discarded > 0n && `the tracer discarded ${countOf(discarded, 'event')}`,
    packets > 0n && `${countOf(packets, 'packet')} lost`,
    loss.damage && 'the file is damaged',
  ]
    .filter(Boolean)
    .join('; ');
}

/** @param {Selection} found @returns {Child[]} */
export function describeBriefly({lane, row, when, span, arrow, loss, event, name, inside, flow, value}) {
  const heading = (/** @type {Child[]} */ ...parts) => make('h2', {}, ...parts);
  if (arrow) {
    return [
      heading(`${flow ?? 'Message'} from ${laneName(arrow.from)} to ${laneName(arrow.to)}`),
      definitions([
        ['Size', (!flow || arrow.bytes !== '0') && countOf(BigInt(arrow.bytes), 'byte')],
        ['Tag', !flow && String(arrow.tag)],
        ['Sent', place(BigInt(arrow.sent))],
        ['Received', place(BigInt(arrow.received))],
        ['Takes', duration(BigInt(arrow.received) - BigInt(arrow.sent))],
      ]),
    ];
  }
  if (value !== undefined) {
    return [
      heading(laneName(lane)),
      definitions([
        ['Value', value],
        ['From', place(when.begin)],
        ['Until', place(when.end)],
      ]),
    ];
  }
  if (loss) {
    return [
      heading(make('span', {className: 'swatch loss'}), 'Events are missing'),
      definitions([
        ['Cause', causesOf(loss)],
        ['Lane', laneName(lane)],
        ['After', place(when.begin)],
        ['Before', place(when.end)],
      ]),
    ];
  }
  /** @type {[string, Child][]} */
  const whereabouts = [
    ['Lane', laneName(lane)],
    ['Inside', inside?.join(' › ') || null],
  ];
  if (!span) {
    return [
      heading(event ? swatch(colorOf(event.color)) : null, event?.name ?? name ?? 'A moment'),
      definitions([['At', place(when.begin)], ...whereabouts]),
    ];
  }
  const kind = row === 'running' && span.label.kind === 'running' ? 'on a CPU' : span.label.kind;
  return [
    heading(swatch(colorOf(span.label.color)), span.label.name, make('span', {className: 'faint'}, ` · ${kind}`)),
    definitions([
      [
        kind === 'sampled' ? 'Samples cover' : 'Duration',
        span.incomplete ? 'unknown: the trace lacks its end' : duration(lengthOf(when)),
      ],
      ['Begin', place(when.begin)],
      [span.incomplete ? 'Shown until' : 'End', place(when.end)],
      ...whereabouts,
    ]),
  ];
}

/**
 * A value that the server has cut short has a button for its rest.
 * @param {TraceEvent} event @param {'fields' | 'context'} part
 */
function describeValues(event, part) {
  return definitions(
    event[part].map(([name, value], index) => {
      const code = make('code', {}, value);
      if (!value.endsWith('…')) return [name, code];
      const showAll = async () => {
        const {position, number} = event;
        const {events} = await ask('events', {begin: position, end: position, from: number, count: 1, whole: 1});
        if (events[0]?.number === number) fill(both, make('code', {}, events[0][part][index][1]));
      };
      const both = make(
        'span',
        {},
        code,
        ' ',
        linkButton('Show all', () => new LatestTask().run(showAll)),
      );
      return [name, both];
    }),
  );
}

/** @param {Links} links @returns {Child[]} */
function describeLinks({links, moreLinks, waited, chain}) {
  const steps = chain.map(({lane, kind, late, lateLane, ...ends}) => {
    const {begin, end} = intervalOf(ends);
    return make(
      'li',
      {},
      linkButton(laneName(lane), () => goTo(lane, null, (begin + end) / 2n)),
      ` waits ${roughDuration(end - begin)} for `,
      lateLane === null ? `rank ${late}` : linkButton(laneName(lateLane), () => goTo(lateLane, null, end)),
      make('span', {className: 'faint'}, ` · ${kind}`),
    );
  });
  return [
    chain.length > 0 && make('h3', {}, `Waiting: ${duration(BigInt(waited))}, because of rank ${chain[0].cause}`),
    chain.length > 0 && make('ol', {id: 'chain'}, ...steps),
    links.length > 0 && make('h3', {}, 'Leads to'),
    definitions(
      links.map(({kind, lane, row, position}) => [
        linkTexts[kind],
        linkButton(laneName(lane), () => goTo(lane, row, BigInt(position))),
      ]),
    ),
    moreLinks > 0 && make('p', {className: 'faint'}, `and ${grouped(moreLinks)} more`),
  ];
}

/** @param {TraceEvent[]} notes @returns {Child[]} */
function describeNotes(notes) {
  return [
    ...notes.slice(0, mostNotes).flatMap(note => [make('h3', {}, note.name), describeValues(note, 'fields')]),
    notes.length > mostNotes && make('p', {className: 'faint'}, 'The Events tab has the rest.'),
  ];
}

/** @param {Selection} selection */
function describeActions({lane: id, row, when, span}) {
  const lane = state.lanesById.get(id);
  const own = lane ? filterFor([lane]) : null;
  /** @type {(text: string, onclick: () => unknown) => Child} */
  const button = (text, onclick) => make('button', {onclick}, text);
  return make(
    'div',
    {className: 'actions'},
    button('Zoom to it', () => zoomTo(when)),
    lengthOf(when) > 0n && button('Statistics', () => update({range: when, tab: 'statistics'})),
    span && typeof row === 'number' ? button('Durations', () => showDurations(span.label)) : null,
    button(state.pinned.includes(id) ? 'Unpin lane' : 'Pin lane', () => togglePin(id)),
    own !== null && button('Only this lane', () => applyFilter(own)),
    lane?.process && lane.rank === null
      ? button('Only this process', () => applyFilter(`process.id == ${lane.process}`))
      : null,
  );
}

/**
 * @param {TraceEvent} event
 * @param {boolean} isEdge whether it belongs to the span that is described
 * @returns {Child[]}
 */
function describeEvent(event, isEdge) {
  const {hasClock, origin} = state.summary;
  const ns = BigInt(origin) + BigInt(event.position);
  /** @type {(title: string, part: 'fields' | 'context') => Child[]} */
  const section = (title, part) =>
    event[part].length === 0 ? [] : [make('h3', {}, title), describeValues(event, part)];
  return [
    ...section(isEdge ? `Fields of ${event.name}` : 'Fields', 'fields'),
    ...section('Context', 'context'),
    make('h3', {}, 'In the trace'),
    definitions([
      ['Event', isEdge && event.name],
      ['ns', hasClock && String(ns)],
      ['UTC', hasClock && date(ns)],
      ['Stream', event.stream],
      ['File', `${event.file}, byte ${grouped(event.byte)}`],
    ]),
  ];
}

function showSelection() {
  const {selection} = state;
  if (!selection) {
    const hint = (/** @type {string} */ text) => make('p', {className: 'faint'}, text);
    return fill(
      byId('details'),
      make('h2', {}, 'Nothing is selected'),
      hint('Click a finding, a span, a mark, an arrow or a row of the table.'),
      hint('Turn the wheel to zoom, and drag to move. Drag along the ruler for the statistics of a range.'),
    );
  }
  const {event, span, links, notes = []} = selection;
  fill(
    byId('details'),
    ...describeBriefly(selection),
    ...(links ? describeLinks(links) : []),
    describeActions(selection),
    ...describeNotes(notes.filter(note => note.number !== event?.number)),
    ...(event ? describeEvent(event, Boolean(span)) : []),
  );
}

export function startDetails() {
  watch(['selection', 'pinned'], showSelection);
  // What was selected before the waits were known gets them now.
  watch(['hasInsights'], () => {
    const {selection} = state;
    if (selection?.links) select(async () => selection);
  });
}
