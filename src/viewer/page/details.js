// What is said of a span, an event, a message or a loss: in a tooltip, and in full in the details pane.

import {byId, definitions, fill, make, swatch} from './dom.js';
import {countOf, date, duration, grouped, place} from './format.js';
import {colorOf, laneName, state, update, watch} from './state.js';
import {lengthOf, zoomTo} from './view.js';

/**
 * @import {Loss, TraceEvent} from './api.js'
 * @import {Child} from './dom.js'
 * @import {Found} from './picking.js'
 */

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

/** @param {Found} found @returns {Child[]} */
export function describeBriefly({lane, row, when, span, arrow, loss, event, name, inside}) {
  const heading = (/** @type {Child[]} */ ...parts) => make('h2', {}, ...parts);
  if (arrow) {
    return [
      heading(`Message from ${laneName(arrow.from)} to ${laneName(arrow.to)}`),
      definitions([
        ['Size', countOf(BigInt(arrow.bytes), 'byte')],
        ['Tag', String(arrow.tag)],
        ['Sent', place(BigInt(arrow.sent))],
        ['Received', place(BigInt(arrow.received))],
        ['Takes', duration(BigInt(arrow.received) - BigInt(arrow.sent))],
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
      heading(event ? swatch(colorOf(event.color)) : null, event?.name ?? name ?? ''),
      definitions([['At', place(when.begin)], ...whereabouts]),
    ];
  }
  const kind = row === 'running' ? 'on a CPU' : span.label.kind;
  return [
    heading(swatch(colorOf(span.label.color)), span.label.name, make('span', {className: 'faint'}, ` · ${kind}`)),
    definitions([
      ['Duration', span.incomplete ? 'unknown: the trace lacks its end' : duration(lengthOf(when))],
      ['Begin', place(when.begin)],
      [span.incomplete ? 'Shown until' : 'End', place(when.end)],
      ...whereabouts,
    ]),
  ];
}

/**
 * @param {TraceEvent} event
 * @param {boolean} isEdge whether it begins or ends the span that is described
 * @returns {Child[]}
 */
function describeEvent(event, isEdge) {
  const {hasClock, origin} = state.summary;
  const ns = BigInt(origin) + BigInt(event.position);
  /** @type {(title: string, members: [string, string][]) => Child[]} */
  const section = (title, members) =>
    members.length === 0
      ? []
      : [make('h3', {}, title), definitions(members.map(([name, value]) => [name, make('code', {}, value)]))];
  return [
    ...section(isEdge ? `Fields of ${event.name}` : 'Fields', event.fields),
    ...section('Context', event.context),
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
      hint('Click a span, a mark, an arrow or a row of the table.'),
      hint('Turn the wheel to zoom, and drag to move. Drag along the ruler for the statistics of a range.'),
    );
  }
  const {when, event, span} = selection;
  fill(
    byId('details'),
    ...describeBriefly(selection),
    make(
      'div',
      {className: 'actions'},
      make('button', {onclick: () => zoomTo(when)}, 'Zoom to it'),
      lengthOf(when) > 0n && make('button', {onclick: () => update({range: when, tab: 'statistics'})}, 'Statistics'),
    ),
    ...(event ? describeEvent(event, Boolean(span)) : []),
  );
}

export function startDetails() {
  watch(['selection'], showSelection);
}
