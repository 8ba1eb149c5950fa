// The server's last picture of the timeline. Until the next has come, it is stretched to fit the view.

import {ask} from '../api.js';
import {colorOf, state} from '../state.js';
import {view} from '../view.js';
import {bandOf, lanesBetween, layout, xOf} from './layout.js';
import {look} from './look.js';

/**
 * @import {Arrow, Loss, Scene} from '../api.js'
 * @import {Interval} from '../state.js'
 * @typedef {Scene & {range: Interval, columns: number, edition: number,
 *                   lanesById: typeof state.lanesById, strips: OffscreenCanvas | null}} FetchedScene
 */

export const boxParts = 8;

// Lanes just outside the window are fetched too, so that scrolling does not show them blank.
const marginPixels = 100;
const mostLanes = 4096;
const mostColumns = 8192;
const mostCompactCells = 500_000;

/**
 * Such as `3,8-11`.
 * @param {number[]} ids
 */
function asRanges(ids) {
  /** @type {[number, number][]} */
  const ranges = [];
  for (const id of ids.toSorted((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === id - 1) last[1] = id;
    else ranges.push([id, id]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(',');
}

/**
 * An image with one row of pixels for each compact lane.
 * @param {Scene} scene @param {number} columns
 */
function paintStrips(scene, columns) {
  const image = new ImageData(columns, scene.lanes.length);
  const colors = state.summary.palette.map((_, color) => parseInt(colorOf(color).slice(1), 16) * 256);
  const pixels = new DataView(image.data.buffer);
  const firstColor = '0'.charCodeAt(0);
  scene.lanes.forEach(({strip, fill}, row) => {
    for (let column = 0; column < columns; ++column) {
      const color = strip.charCodeAt(column) - firstColor;
      const strength = fill ? look.crowdOpacity + ((1 - look.crowdOpacity) * (Number(fill[column]) - 1)) / 7 : 1;
      if (color >= 0) pixels.setUint32(4 * (row * columns + column), colors[color] + Math.round(255 * strength));
    }
  });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

/** @param {number} scrollTop @returns {Promise<FetchedScene>} */
export async function fetchScene(scrollTop) {
  const range = view();
  const {compact} = layout;
  const {edition, lanesById} = state;
  const lanes = lanesBetween(scrollTop - marginPixels, scrollTop + layout.visibleHeight + marginPixels);
  const ids = lanes.slice(0, mostLanes).map(placed => placed.lane.id);
  const columns = Math.floor(Math.min(layout.plotWidth, mostColumns, mostCompactCells / ids.length));
  const scene = await ask('scene', {
    ...range,
    columns,
    lanes: asRanges(ids),
    compact: compact ? 1 : undefined,
    where: state.where,
  });
  // The server has had the ids in ascending order.
  const places = new Map(ids.map((id, place) => [id, place]));
  scene.lanes.sort((a, b) => (places.get(a.id) ?? 0) - (places.get(b.id) ?? 0));
  const isShown = (/** @type {Arrow} */ arrow) => layout.byId.has(arrow.from) && layout.byId.has(arrow.to);
  return {
    ...scene,
    arrows: scene.arrows.filter(isShown),
    flows: scene.flows.filter(isShown),
    range,
    columns,
    edition,
    lanesById,
    strips: compact && ids.length > 0 ? paintStrips(scene, columns) : null,
  };
}

/**
 * Where the scene's columns are now.
 * @param {FetchedScene} scene
 */
export function placementOf(scene) {
  const left = xOf(scene.range.begin);
  return {left, columnWidth: (xOf(scene.range.end) - left) / scene.columns};
}

/**
 * Wide enough to be seen and clicked.
 * @param {FetchedScene} scene @param {Loss} loss
 */
export function extentOfLoss(scene, loss) {
  const {left, columnWidth} = placementOf(scene);
  const width = Math.max(((loss.right - loss.left) / boxParts) * columnWidth, look.leastLossWidth);
  return {x: left + (loss.left / boxParts) * columnWidth, width};
}

/**
 * The part of an arrow that is over the plot, since a canvas misdraws a line with an end very far outside.
 * @param {Arrow} arrow
 */
export function lineOf(arrow) {
  const yOf = (/** @type {number} */ id, /** @type {number} */ row) => {
    const placed = layout.byId.get(id);
    const band = placed && (row < 0 ? placed : bandOf(placed, row));
    return band ? band.top + band.height / 2 : 0;
  };
  const from = {x: xOf(BigInt(arrow.sent)), y: yOf(arrow.from, arrow.fromRow)};
  const to = {x: xOf(BigInt(arrow.received)), y: yOf(arrow.to, arrow.toRow)};
  return [from, to].map(end => {
    const x = Math.min(Math.max(end.x, 0), 2 * layout.gutter + layout.plotWidth);
    return x === end.x || from.x === to.x ? end : {x, y: from.y + ((to.y - from.y) * (x - from.x)) / (to.x - from.x)};
  });
}
