// The lanes: keeps their picture up to date, and follows the mouse.

import {describeBriefly} from '../details.js';
import {blankCanvas, byId, fill, hideTooltip, make, onDrag, oncePerFrame, showTooltip, swatch} from '../dom.js';
import {countOf} from '../format.js';
import {colorOf, laneName, state, update, watch} from '../state.js';
import {coalesced, showFailure} from '../task.js';
import {panBy, shareAt, view, zoomBy, zoomTo} from '../view.js';
import {togglePin} from './lane_tools.js';
import {arrangeLanes, bandOf, lanesBetween, layout, shareOfPlot} from './layout.js';
import {paintOverview} from './overview.js';
import {Painter} from './painter.js';
import {findAt, select} from './picking.js';
import {paintRuler, selectRangeFrom} from './ruler.js';
import {fetchScene} from './scene.js';

/**
 * @import {FetchedScene} from './scene.js'
 * @import {Selection} from '../state.js'
 */

const scroller = byId('lanes');
const canvas = byId('timeline');

/** @type {FetchedScene | null} */
let scene = null;
/**
 * Null unless it rests over the lanes.
 * @type {PointerEvent | null}
 */
let pointer = null;

/**
 * In a new edition, an id may be another lane's.
 * @param {FetchedScene} old
 */
function fitsLanes({edition, lanes, lanesById}) {
  return edition === state.edition || lanes.every(({id}) => lanesById.get(id)?.name === laneName(id));
}

function paint() {
  if (scene && !fitsLanes(scene)) scene = null;
  const context = blankCanvas(canvas, layout.gutter + layout.plotWidth, layout.visibleHeight);
  new Painter(context, scroller.scrollTop).paint(scene);
  paintRuler();
  paintOverview();
}
const paintSoon = oncePerFrame(paint);

/** @param {FetchedScene} shown */
function showLegend({legend, labels, lanes, arrows, hidesArrows, flows, hidesFlows}) {
  const tooDeep = lanes.reduce((sum, {id}) => sum + (state.lanesById.get(id)?.tooDeep ?? 0), 0);
  const note = (/** @type {string} */ text) => make('span', {className: 'faint'}, text);
  fill(
    byId('legend'),
    hidesArrows && state.arrows && note(`Zoom in to see ${arrows.length > 0 ? 'all' : 'the'} messages.`),
    hidesFlows && state.arrows && note(`Zoom in to see ${flows.length > 0 ? 'all' : 'the'} wake-ups and flows.`),
    state.critical &&
      lanes.some(lane => lane.critical.length > 0) &&
      make('span', {}, make('span', {className: 'swatch critical'}), 'critical path'),
    ...Object.values(labels)
      .filter(label => label.kind === 'state')
      .map(({name, color}) => make('span', {}, swatch(colorOf(color)), name)),
    tooDeep > 0 && note(`${countOf(tooDeep, 'span')} nested too deeply to be shown.`),
    lanes.some(lane => lane.losses.length > 0) &&
      make('span', {}, make('span', {className: 'swatch loss'}), 'events are missing'),
    state.where !== '' && make('span', {}, make('span', {className: 'swatch match'}), 'matches the filter'),
    ...legend.map(id => {
      const {name, kind, color} = labels[id];
      const sign = swatch(colorOf(color));
      sign.classList.toggle('mark', kind === 'event');
      return make('span', {}, sign, name);
    }),
  );
}

const refreshScene = coalesced(async () => {
  scene = await fetchScene(scroller.scrollTop);
  showLegend(scene);
  paint();
  // What lies under a resting pointer may have changed with the trace.
  if (state.edition > 0) refreshTooltip();
});

function refresh() {
  paintSoon();
  refreshScene();
}

/** Keeps the lane at the top there, when lanes are added or change their height. */
function rearrange() {
  const wasCompact = layout.compact;
  arrangeLanes();
  byId('compact').setAttribute('aria-pressed', String(layout.compact));
  byId('no-events').hidden = layout.lanes.length > 0;
  byId('no-events').textContent =
    state.lanesById.size > 0
      ? 'No lane has that name.'
      : state.isRead
        ? 'There are no events to show.'
        : 'Reading the trace…';
  byId('all-lanes').style.height = `${layout.height}px`;
  scrollToTopLane();
  if (wasCompact && !layout.compact && state.topLane === null) scrollToLane(state.selection);
  refresh();
}

function laneAtTop() {
  return scroller.scrollTop === 0 ? null : (lanesBetween(scroller.scrollTop, scroller.scrollTop)[0]?.lane.id ?? null);
}

function scrollToTopLane() {
  if (laneAtTop() !== state.topLane) scroller.scrollTop = Math.ceil(layout.byId.get(state.topLane ?? -1)?.top ?? 0);
}

function scrollToSelection() {
  const {selection} = state;
  if (!selection || selection.arrow || selection.loss || selection.isRestored) return;
  if (!layout.byId.has(selection.lane) && state.search && !state.pinned.includes(selection.lane))
    togglePin(selection.lane);
  scrollToLane(selection);
}

/** @param {Selection | null} selection */
function scrollToLane(selection) {
  const placed = selection && layout.byId.get(selection.lane);
  if (!placed) return;
  const {top, height} = bandOf(placed, selection.row);
  if (top < scroller.scrollTop || top + height > scroller.scrollTop + layout.visibleHeight)
    scroller.scrollTop = top - layout.visibleHeight / 2;
}

/** @param {MouseEvent} event */
function placeOf(event) {
  const {left, top} = canvas.getBoundingClientRect();
  // What a pixel shows is what lies at its middle, and the canvas starts on a whole one.
  const inPixels = (/** @type {number} */ y) => y * devicePixelRatio;
  const row = Math.floor(inPixels(event.clientY)) - Math.round(inPixels(top));
  return {x: event.clientX - left, y: (row + 0.5) / devicePixelRatio + scroller.scrollTop};
}

/** @param {MouseEvent} event */
async function findUnder(event) {
  const {x, y} = placeOf(event);
  return scene?.edition === state.edition ? findAt(scene, x, y) : null;
}

const refreshTooltip = coalesced(async () => {
  if (!pointer) return;
  const {x, y} = placeOf(pointer);
  const [placed] = lanesBetween(y, y);
  const asked = view();
  const found = await findUnder(pointer);
  if (asked.begin !== view().begin || asked.end !== view().end) return;
  const half = 0.49 / devicePixelRatio;
  const others = layout.blends ? lanesBetween(y - half, y + half).filter(other => other !== placed) : [];
  const sharing =
    others.length > 0 &&
    make('p', {className: 'faint'}, `Shares this pixel with ${others.map(({lane}) => lane.name).join(', ')}`);
  const hint = make('p', {className: 'faint'}, layout.compact ? 'Click to see it in full' : 'Click to pin or unpin it');
  canvas.style.cursor = found || (placed && x < layout.gutter) ? 'pointer' : '';
  if (pointer && found) showTooltip(pointer, ...describeBriefly(found), sharing);
  else if (pointer && placed && x < layout.gutter) showTooltip(pointer, placed.lane.name, hint);
  else hideTooltip();
});

function forgetPointer() {
  pointer = null;
  hideTooltip();
}

/** The share of the view that zooming by key keeps in place: the selection's, the pointer's, or else the middle. */
export function zoomPivot() {
  const when = state.selection?.when;
  const [from, to] = when ? [Math.max(shareAt(view(), when.begin), 0), Math.min(shareAt(view(), when.end), 1)] : [1, 0];
  if (from <= to) return (from + to) / 2;
  return pointer ? shareOfPlot(placeOf(pointer).x) : 0.5;
}

/** @param {WheelEvent} event */
function onWheel(event) {
  const {x} = placeOf(event);
  if (x < layout.gutter && !event.ctrlKey) return;
  event.preventDefault();
  hideTooltip();
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  const [dx, dy] = [event.deltaX * pixels, event.deltaY * pixels];
  if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) return panBy((dx || dy) / layout.plotWidth);
  // A pinch comes as small steps with the control key.
  const exponent = Math.min(Math.max(dy * (event.ctrlKey ? 0.01 : 0.003), -0.5), 0.5);
  if (dy !== 0) zoomBy(Math.exp(exponent), shareOfPlot(x));
}

/** @param {PointerEvent} press */
function startDrag(press) {
  const {x, y} = placeOf(press);
  forgetPointer();
  if (press.shiftKey) return selectRangeFrom(x);
  const [start, startTop] = [view(), scroller.scrollTop];
  return {
    move(/** @type {number} */ dx, /** @type {number} */ dy) {
      scroller.scrollTop = startTop - dy;
      panBy(-dx / layout.plotWidth, start);
    },
    click() {
      const [placed] = lanesBetween(y, y);
      if (x < layout.gutter && layout.compact && placed) update({compact: false, topLane: placed.lane.id});
      else if (x < layout.gutter && placed) togglePin(placed.lane.id);
      else select(() => findUnder(press));
    },
  };
}

export function startTimeline() {
  // A failure stays until the user goes elsewhere.
  watch(['zoom', 'where', 'edition'], () => showFailure(''));
  watch(['summary', 'compact', 'search', 'pinned', 'grouped', 'sort', 'measures', 'twin'], rearrange);
  watch(['zoom', 'topLane'], hideTooltip);
  watch(['topLane'], scrollToTopLane);
  watch(['zoom', 'where', 'searchSteps', 'arrows', 'critical'], refresh);
  watch(['range', 'selection', 'theme'], paintSoon);
  watch(['selection'], scrollToSelection);
  scroller.focus();
  new ResizeObserver(rearrange).observe(scroller);

  scroller.addEventListener('scroll', () => {
    update({topLane: laneAtTop()});
    refresh();
  });
  for (const element of [canvas, byId('ruler')]) element.addEventListener('wheel', onWheel, {passive: false});
  onDrag(canvas, startDrag);
  canvas.addEventListener('pointermove', event => {
    if (event.buttons !== 0) return;
    pointer = event;
    refreshTooltip();
  });
  canvas.addEventListener('pointerleave', forgetPointer);
  canvas.addEventListener('dblclick', event =>
    select(async () => {
      const found = await findUnder(event);
      if (found) zoomTo(found.when);
      return found;
    }),
  );
}
