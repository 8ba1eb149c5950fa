// The time axis above the lanes. Dragging on it selects a range.

import {blankCanvas, byId, onDrag} from '../dom.js';
import {duration, roughDuration, tickLabel} from '../format.js';
import {state, update} from '../state.js';
import {between, lengthOf, view} from '../view.js';
import {layout, positionOf, xOf} from './layout.js';
import {themeColors} from './look.js';

const rangeTabs = ['statistics', 'tree', 'durations', 'messages'];
const height = 24;
const leastTickSpacing = 130;

/** At multiples of 1, 2 or 5 times a power of ten. */
export function ticks() {
  const {begin, end} = view();
  const least = (Number(end - begin) * leastTickSpacing) / layout.plotWidth;
  const power = 10n ** BigInt(Math.max(Math.floor(Math.log10(least)), 0));
  const step = [1n, 2n, 5n].map(factor => factor * power).find(candidate => candidate >= least) ?? 10n * power;
  const found = [];
  for (let at = ((begin + step - 1n) / step) * step; at <= end; at += step)
    found.push({x: Math.round(xOf(at)), label: tickLabel(at, step, end)});
  return found;
}

export function paintRuler() {
  const right = layout.gutter + layout.plotWidth;
  const context = blankCanvas(byId('ruler'), document.body.clientWidth, height);
  const colors = themeColors();
  context.fillStyle = colors.line;
  context.fillRect(0, height - 1, document.body.clientWidth, 1);
  if (layout.lanes.length === 0) return;
  for (const {x, label} of ticks()) {
    context.fillStyle = colors.line;
    context.fillRect(x, 4, 1, height);
    context.fillStyle = colors.faint;
    if (x + 5 + context.measureText(label).width < right) context.fillText(label, x + 5, height / 2 + 1);
  }
  context.fillStyle = colors.faint;
  context.fillText(`↔ ${roughDuration(lengthOf(view()))}`, 12, height / 2 + 1, layout.gutter - 16);

  byId('ruler').title = `${roughDuration(lengthOf(view()))} in view`;

  if (!state.range) return;
  const [from, to] = [Math.max(xOf(state.range.begin), layout.gutter), Math.min(xOf(state.range.end), right)];
  if (from > to) return;
  const label = duration(lengthOf(state.range));
  const width = context.measureText(label).width + 12;
  const x = Math.min(Math.max((from + to - width) / 2, layout.gutter), right - width);
  context.fillStyle = colors.chosen;
  context.fillRect(from, 2, to - from, height - 3);
  context.fillRect(x, 2, width, height - 3);
  context.fillStyle = colors.accent;
  context.fillRect(from, height - 3, Math.max(to - from, 1), 3);
  context.fillStyle = colors.text;
  context.fillText(label, x + 6, height / 2);
}

/**
 * The gesture that selects a range, and shows its statistics.
 * @param {number} x where it starts
 */
export function selectRangeFrom(x) {
  const anchor = positionOf(x);
  return {
    move: (/** @type {number} */ dx) =>
      update({
        range: between(anchor, positionOf(x + dx)),
        tab: rangeTabs.includes(state.tab) ? state.tab : 'statistics',
      }),
    click: () => update({range: null}),
  };
}

export function startRuler() {
  onDrag(byId('ruler'), press => selectRangeFrom(press.offsetX));
}
