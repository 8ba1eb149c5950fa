// The lanes: keeps their picture up to date, and follows the mouse.

import {describeBriefly} from './details.js';
import {blankCanvas, byId, fill, hideTooltip, make, onDrag, oncePerFrame, showTooltip, swatch} from './dom.js';
import {countOf} from './format.js';
import {arrangeLanes, bandOf, lanesBetween, layout, shareOfPlot} from './layout.js';
import {paintOverview} from './overview.js';
import {Painter} from './painter.js';
import {findAt, select} from './picking.js';
import {paintRuler, selectRangeFrom} from './ruler.js';
import {fetchScene} from './scene.js';
import {colorOf, state, update, watch} from './state.js';
import {coalesced, showFailure} from './task.js';
import {panBy, view, zoomBy, zoomTo} from './view.js';

/** @import {FetchedScene} from './scene.js' */

const scroller = byId('lanes');
const canvas = byId('timeline');

/** @type {FetchedScene | null} */
let scene = null;
/**
 * Null unless it rests over the lanes.
 * @type {PointerEvent | null}
 */
let pointer = null;

function paint() {
  const context = blankCanvas(canvas, layout.gutter + layout.plotWidth, layout.visibleHeight);
  new Painter(context, scroller.scrollTop).paint(scene);
  paintRuler();
  paintOverview();
}
const paintSoon = oncePerFrame(paint);

/** @param {FetchedScene} shown */
function showLegend({legend, labels, lanes, arrows, hidesArrows}) {
  const tooDeep = lanes.reduce((sum, {id}) => sum + (state.lanesById.get(id)?.tooDeep ?? 0), 0);
  const note = (/** @type {string} */ text) => make('span', {className: 'faint'}, text);
  fill(
    byId('legend'),
    hidesArrows && state.arrows && note(`Zoom in to see ${arrows.length > 0 ? 'all' : 'the'} messages.`),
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
  showFailure('');
  showLegend(scene);
  paint();
});

function refresh() {
  paintSoon();
  refreshScene();
}

/** Keeps the lane at the top there, when lanes are added or change their height. */
function rearrange() {
  arrangeLanes();
  byId('all-lanes').style.height = `${layout.height}px`;
  scrollToTopLane();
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
  const placed = selection && layout.byId.get(selection.lane);
  if (!placed || selection.arrow || selection.loss || selection.isRestored) return;
  const {top, height} = bandOf(placed, selection.row);
  if (top < scroller.scrollTop || top + height > scroller.scrollTop + layout.visibleHeight)
    scroller.scrollTop = top - layout.visibleHeight / 2;
}

/** @param {MouseEvent} event */
function placeOf(event) {
  const {left, top} = canvas.getBoundingClientRect();
  return {x: event.clientX - left, y: event.clientY - top + scroller.scrollTop};
}

/** @param {MouseEvent} event */
async function findUnder(event) {
  const {x, y} = placeOf(event);
  return scene && findAt(scene, x, y);
}

const refreshTooltip = coalesced(async () => {
  if (!pointer) return;
  const {x, y} = placeOf(pointer);
  const [placed] = lanesBetween(y, y);
  const found = await findUnder(pointer);
  canvas.style.cursor = found || (placed && x < layout.gutter && layout.compact) ? 'pointer' : '';
  if (pointer && found) showTooltip(pointer, ...describeBriefly(found));
  else if (pointer && placed && x < layout.gutter) showTooltip(pointer, placed.lane.name);
  else hideTooltip();
});

function forgetPointer() {
  pointer = null;
  hideTooltip();
}

/** The share of the view that zooming by key keeps in place: the pointer's, or else the middle. */
export function zoomPivot() {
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
      else select(() => findUnder(press));
    },
  };
}

export function startTimeline() {
  watch(['summary', 'compact'], rearrange);
  watch(['topLane'], scrollToTopLane);
  watch(['zoom', 'where', 'searchSteps', 'arrows'], refresh);
  watch(['range', 'selection', 'theme'], paintSoon);
  watch(['selection'], scrollToSelection);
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
