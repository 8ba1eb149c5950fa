// The strip that shows how many events there are when, and which part of the trace is in view.

import {blankCanvas, byId, onDrag} from '../dom.js';
import {intervalOf, state} from '../state.js';
import {axis, between, panBy, positionAt, shareAt, show, view} from '../view.js';
import {layout, shareOfPlot} from './layout.js';
import {themeColors} from './look.js';

const height = 40;
const gripWidth = 5;

/** @param {bigint} position */
function xOnOverview(position) {
  return layout.gutter + shareAt(axis(), position) * layout.plotWidth;
}

/** @param {number} x */
function positionOnOverview(x) {
  return positionAt(axis(), shareOfPlot(x));
}

export function paintOverview() {
  const context = blankCanvas(byId('overview'), document.body.clientWidth, height);
  const colors = themeColors();
  /** @type {(color: string, left: number, right: number, tall: number) => void} */
  const fill = (color, left, right, tall) => {
    context.fillStyle = color;
    context.fillRect(left, height - 1 - tall, right - left, tall);
  };
  fill(colors.grid, 0, document.body.clientWidth, -1);
  if (layout.lanes.length === 0) return;
  context.fillStyle = colors.faint;
  context.fillText('Whole trace', 12, height / 2);

  const {density, lossyParts} = state.summary;
  const {begin, end} = intervalOf(state.summary);
  const partWidth = (xOnOverview(end + 1n) - xOnOverview(begin)) / density.length;
  const edge = (/** @type {number} */ part) =>
    Math.round(Math.min(xOnOverview(begin) + part * partWidth, layout.gutter + layout.plotWidth));
  // A square root keeps a quiet time visible beside a burst.
  const most = Math.sqrt(Math.max(...density));
  density.forEach((events, part) => {
    const tall = Math.max(((height - 6) * Math.sqrt(events)) / most, 1);
    if (events > 0) fill(colors.density, edge(part), Math.max(edge(part + 1), edge(part) + 1), tall);
  });
  for (const part of lossyParts) fill(colors.loss, edge(part) - 1, edge(part) + 2, 7);
  if (state.range) fill(colors.accent, xOnOverview(state.range.begin), xOnOverview(state.range.end) + 1, 3);

  if (!state.zoom) return;
  const [left, right] = [xOnOverview(state.zoom.begin), xOnOverview(state.zoom.end)];
  context.globalAlpha = 0.6;
  fill(colors.page, layout.gutter, left, height);
  fill(colors.page, right, layout.gutter + layout.plotWidth, height);
  context.globalAlpha = 1;
  Object.assign(context, {strokeStyle: colors.accent, lineWidth: 2});
  context.strokeRect(left, 1, Math.max(right - left, 1), height - 3);
}

/**
 * What a drag from here would move.
 * @param {number} x
 */
function gripAt(x) {
  const [left, right] = [xOnOverview(view().begin), xOnOverview(view().end)];
  if (!state.zoom || x < left - gripWidth || x > right + gripWidth) return null;
  if (right - left < 3 * gripWidth) return 'window';
  return x < left + gripWidth ? 'begin' : x > right - gripWidth ? 'end' : 'window';
}

export function startOverview() {
  const canvas = byId('overview');
  canvas.addEventListener('pointermove', event => {
    const grip = gripAt(event.offsetX);
    if (event.buttons === 0) canvas.style.cursor = grip === 'window' ? 'grab' : grip ? 'ew-resize' : '';
  });
  onDrag(canvas, ({offsetX: x}) => {
    const start = view();
    const grip = gripAt(x);
    const anchor = grip === 'begin' ? start.end : grip === 'end' ? start.begin : positionOnOverview(x);
    const shareOfView = (/** @type {number} */ at) => shareAt(start, positionOnOverview(at));
    return {
      move: dx =>
        grip === 'window'
          ? panBy(shareOfView(x + dx) - shareOfView(x), start)
          : show(between(anchor, positionOnOverview(x + dx))),
      click: () => panBy(shareOfView(x) - 0.5),
    };
  });
}
