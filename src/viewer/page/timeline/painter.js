// Draws the lanes.

import {visible as readable} from '../dom.js';
import {grouped, roughDuration} from '../format.js';
import {colorOf, state} from '../state.js';
import {measureOf} from './lanes.js';
import {bandOf, headingHeight, lanesBetween, layout, measureWidth, xOf} from './layout.js';
import {look, themeColors} from './look.js';
import {ticks} from './ruler.js';
import {boxParts, extentOfLoss, lineOf, placementOf} from './scene.js';

/**
 * @import {Arrow, LaneScene} from '../api.js'
 * @import {Band, PlacedLane} from './layout.js'
 * @import {FetchedScene} from './scene.js'
 */

// As Box::Style. Those between are crowds.
const spanStyle = 0;
const fullCrowdStyle = 16;
const incompleteStyle = 17;
const unmatchedOpacity = 0.3;

export class Painter {
  /** @param {CanvasRenderingContext2D} context @param {number} scrollTop */
  constructor(context, scrollTop) {
    this.context = context;
    this.colors = themeColors();
    this.top = scrollTop;
    this.right = layout.gutter + layout.plotWidth;
    this.visible = lanesBetween(scrollTop, scrollTop + layout.visibleHeight);
    this.opacity = state.where ? unmatchedOpacity : 1;
  }

  /** @param {FetchedScene | null} scene */
  paint(scene) {
    const {context} = this;
    context.translate(0, -this.top);
    this.paintBackground();
    context.save();
    context.beginPath();
    context.rect(layout.gutter, this.top, layout.plotWidth, layout.visibleHeight);
    context.clip();
    if (scene) this.paintScene(scene);
    context.globalAlpha = 1;
    this.paintRange();
    this.paintChain();
    this.paintSelection();
    context.restore();
    this.paintMeasures();
    this.paintNames();
  }

  /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
  fill(color, x, y, width, height) {
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width, height);
  }

  /**
   * Shortened to fit, or not at all.
   * @param {string} name @param {number} x @param {number} y @param {number} room
   */
  write(name, x, y, room, keepsEnd = false) {
    const text = readable(name);
    const {width} = this.context.measureText(text);
    const letters = Math.floor((text.length * (room - 12)) / width);
    if (width <= room) this.context.fillText(text, x, y);
    else if (letters >= 3)
      this.context.fillText(keepsEnd ? `…${text.slice(-letters)}` : `${text.slice(0, letters)}…`, x, y, room);
  }

  paintBackground() {
    for (const placed of this.visible) {
      if (placed.index % 2 === 0 && placed.height > 8)
        this.fill(this.colors.panel, 0, placed.top, this.right, placed.height);
    }
    if (layout.lanes.length === 0) return;
    for (const {x} of ticks()) this.fill(this.colors.grid, x, this.top, 1, layout.visibleHeight);
    this.fill(this.colors.line, layout.gutter - 1, this.top, 1, layout.visibleHeight);
  }

  /** As bars at the end of the gutter, so that one lane of hundreds stands out. */
  paintMeasures() {
    if (!state.measures) return;
    const most = layout.lanes.reduce((highest, {lane}) => Math.max(highest, Number(measureOf(lane))), 1);
    const [right, room] = [layout.gutter - 7, measureWidth - 6];
    for (const {lane, top, height} of this.visible) {
      if (lane.plot) continue;
      const width = (room * Number(measureOf(lane))) / most;
      if (height < 13) {
        this.fill(this.colors.accent, right - width, top, width, Math.max(height, 1));
        continue;
      }
      const middle = top + Math.min(height / 2, 12);
      this.fill(this.colors.chosen, right - width, middle - 6, width, 12);
      Object.assign(this.context, {fillStyle: this.colors.text, textAlign: 'right'});
      this.context.fillText(roughDuration(measureOf(lane)), right - 2, middle + 0.5, room);
      this.context.textAlign = 'left';
    }
  }

  /** Of thin lanes, only every few are named. */
  paintNames() {
    const every = 2 ** Math.ceil(Math.log2(Math.max(13 / (this.visible[0]?.height ?? 13), 1)));
    const isNamed = (/** @type {PlacedLane} */ placed) => placed.index % (every > 2 ? 2 * every : every) === 0;
    for (const placed of layout.compact ? this.visible.filter(isNamed) : this.visible) {
      // The name of a tall lane stays in sight.
      const middle = placed.top + Math.max(Math.min(placed.height / 2, 12), 7);
      const y = Math.max(middle, Math.min(this.top + 12, placed.top + placed.height - 12));
      this.context.fillStyle = placed.lane.id === state.selection?.lane ? this.colors.accent : this.colors.text;
      const {name, plot} = placed.lane;
      // Lanes differ at the ends of their names, and counters at the starts.
      this.write(name, 12, y + 0.5, layout.gutter - 20 - (state.measures ? measureWidth : 0), !plot);
      if (state.pinned.includes(placed.lane.id)) this.fill(this.colors.accent, 0, placed.top, 4, placed.height);
      this.context.fillStyle = this.colors.faint;
      if (placed.heading && !layout.compact)
        this.write(placed.heading, 4, placed.top - headingHeight / 2 + 1, this.right);
      const brief = (/** @type {number} */ value) =>
        Number.isSafeInteger(value) ? grouped(value) : value.toPrecision(4);
      if (plot) this.write(`${brief(plot.floor)} to ${brief(plot.most)}`, 12, placed.top + 28, layout.gutter - 20);
      if (layout.compact && every > 1) this.fill(this.colors.faint, layout.gutter - 6, placed.top, 5, 1);
    }
  }

  /** @param {FetchedScene} scene */
  paintScene(scene) {
    const visible = new Set(this.visible);
    const placement = placementOf(scene);
    this.context.globalAlpha = this.opacity;
    if (layout.blends) this.paintBlendedStrips(scene);
    scene.lanes.forEach((lane, index) => {
      const placed = layout.byId.get(lane.id);
      if (!placed || !visible.has(placed)) return;
      this.context.globalAlpha = this.opacity;
      if (!layout.compact) this.paintRows(scene, lane, placed);
      else if (!layout.blends) this.paintStrip(scene, index, placed);
      this.context.globalAlpha = 1;
      for (let i = 0; i < lane.matches.length; i += 2) {
        const x = placement.left + lane.matches[i] * placement.columnWidth;
        const width = (lane.matches[i + 1] - 1) * placement.columnWidth + 2;
        const inset = placed.height > 8 ? 2 : 0;
        this.fill(this.colors.accent, x - 0.5, placed.top + inset, width, Math.max(placed.height - 2 * inset, 1));
      }
      for (const loss of lane.losses)
        this.paintLoss(extentOfLoss(scene, loss), {top: placed.top, height: Math.max(placed.height, 2)});
    });
    this.paintCriticalSteps(scene);
    if (!state.arrows) return;
    this.context.globalAlpha = this.opacity * Math.min(Math.max(8 / Math.sqrt(scene.flows.length), 0.3), 0.9);
    this.paintArrows(scene.flows, this.colors.accent, 1);
    // The more there are, the fainter.
    const strength = Math.min(Math.max(8 / Math.sqrt(scene.arrows.length), 0.2), scene.hidesArrows ? 0.4 : 0.85);
    this.context.globalAlpha = this.opacity * strength;
    this.paintArrows(scene.arrows, this.colors.text, 1);
  }

  /**
   * Lanes that share a pixel are mixed in it.
   * @param {FetchedScene} scene
   */
  paintBlendedStrips(scene) {
    const first = layout.byId.get(scene.lanes[0]?.id);
    if (!scene.strips || !first) return;
    const {left, columnWidth} = placementOf(scene);
    this.context.imageSmoothingQuality = 'high';
    this.context.drawImage(
      scene.strips,
      left,
      first.top,
      scene.columns * columnWidth,
      scene.lanes.length * first.height,
    );
  }

  /** @param {FetchedScene} scene @param {number} index @param {Band} band */
  paintStrip(scene, index, {top, height}) {
    if (!scene.strips) return;
    const {left, columnWidth} = placementOf(scene);
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(
      scene.strips,
      0,
      index,
      scene.columns,
      1,
      left,
      top,
      scene.columns * columnWidth,
      height > 4 ? height - 1 : height,
    );
  }

  /** @param {FetchedScene} scene @param {LaneScene} lane @param {PlacedLane} placed */
  paintRows(scene, lane, placed) {
    if (placed.lane.plot) return this.paintPlot(scene, lane.plot, bandOf(placed, 'plot'));
    if (placed.lane.running) this.paintBoxes(scene, lane.running, bandOf(placed, 'running'), []);
    lane.rows.slice(0, placed.lane.rows).forEach((boxes, depth) => {
      const waits = lane.waits.filter((_, i) => i % 3 < 2 && lane.waits[i - (i % 3) + 2] === depth);
      this.paintBoxes(scene, boxes, bandOf(placed, depth), waits);
    });
    lane.stacks
      .slice(0, placed.lane.stacks)
      .forEach((boxes, depth) => this.paintBoxes(scene, boxes, bandOf(placed, `stack-${depth}`), []));
    this.paintMarks(scene, lane.marks, bandOf(placed, 'marks'));
    const {left, columnWidth} = placementOf(scene);
    for (let i = 0; state.critical && i < lane.critical.length; i += 4) {
      const [x, width] = [lane.critical[i], lane.critical[i + 1]].map(parts => (parts * columnWidth) / boxParts);
      this.context.globalAlpha = (lane.critical[i + 3] || fullCrowdStyle) / fullCrowdStyle;
      this.fill(this.colors.critical, left + x, placed.top, width, look.padding);
    }
  }

  /** @param {FetchedScene} scene */
  paintCriticalSteps(scene) {
    if (!state.critical || layout.compact) return;
    this.context.globalAlpha = 0.8;
    for (const {from, to, position} of scene.criticalSteps) {
      const [a, b] = [layout.byId.get(from)?.top, layout.byId.get(to)?.top];
      if (a !== undefined && b !== undefined)
        this.fill(
          this.colors.critical,
          xOf(BigInt(position)) - 0.75,
          Math.min(a, b),
          1.5,
          Math.abs(a - b) + look.padding,
        );
    }
  }

  /**
   * Faint up to each column's least, and strong from there to its most.
   * @param {FetchedScene} scene @param {number[]} levels @param {Band} band
   */
  paintPlot(scene, levels, {top, height}) {
    const {left, columnWidth} = placementOf(scene);
    const yOf = (/** @type {number} */ level) => top + (height - 2) * (1 - level / 255);
    for (let i = 0; i < levels.length; i += 2) {
      if (levels[i] < 0) continue;
      const [x, low, high] = [left + (i / 2) * columnWidth, yOf(levels[i]), yOf(levels[i + 1])];
      this.context.globalAlpha = 0.45;
      this.fill(this.colors.density, x, low, columnWidth, top + height - low);
      this.context.globalAlpha = 1;
      this.fill(this.colors.accent, x, high, columnWidth, low - high + 1.5);
    }
  }

  /**
   * An event is a diamond, and a run of them is one that is drawn out.
   * @param {FetchedScene} scene @param {number[]} marks @param {Band} band
   */
  paintMarks(scene, marks, {top, height}) {
    const {context} = this;
    const {left, columnWidth} = placementOf(scene);
    const [middle, half] = [top + height / 2, height > 10 ? 5 : 3.5];
    context.globalAlpha = this.opacity;
    for (let i = 0; i < marks.length; i += 3) {
      const first = left + marks[i] * columnWidth + 0.5;
      const last = first + (marks[i + 1] - 1) * columnWidth;
      context.beginPath();
      for (const [x, side] of [
        [last, 1],
        [first, -1],
      ]) {
        context.lineTo(x, middle - side * half);
        context.lineTo(x + side * 0.7 * half, middle);
        context.lineTo(x, middle + side * half);
      }
      context.fillStyle = colorOf(scene.labels[marks[i + 2]].color);
      context.fill();
    }
  }

  /**
   * @param {FetchedScene} scene @param {number[]} boxes @param {Band} band
   * @param {number[]} waits the left edge and the width of each, which is striped
   */
  paintBoxes(scene, boxes, {top, height}, waits) {
    const {context} = this;
    const {left, columnWidth} = placementOf(scene);
    const extentOf = (/** @type {number} */ start, /** @type {number} */ parts) => {
      const x = Math.max(left + (start * columnWidth) / boxParts, layout.gutter - 2);
      return [x, Math.min(left + ((start + parts) * columnWidth) / boxParts, this.right + 2) - x];
    };
    const names = [];
    for (let i = 0; i < boxes.length; i += 4) {
      const [x, width] = extentOf(boxes[i], boxes[i + 1]);
      if (width <= 0) continue;
      const label = scene.labels[boxes[i + 2]];
      const style = boxes[i + 3];
      // Most threads are blocked most of the time, which is the least that there is to see.
      const strength = this.opacity * (label.kind === 'state' && label.name === 'blocked' ? 0.3 : 1);
      if (style !== spanStyle && style !== incompleteStyle) {
        const filled = Math.max(((height - 1) * style) / fullCrowdStyle, 1);
        context.globalAlpha = strength * look.crowdOpacity;
        this.fill(colorOf(label.color), x, top, width, height - 1 - filled);
        context.globalAlpha = strength;
        this.fill(colorOf(label.color), x, top + height - 1 - filled, width, filled);
        continue;
      }
      context.globalAlpha = strength;
      this.fill(colorOf(label.color), x, top, width - (width > 6 ? 1 : 0.5), height - 1);
      if (style === incompleteStyle) this.fray(x + width, top, Math.min(width / 2, 24), height);
      if (width >= 24 && height >= 12 && label.kind !== 'state') names.push({label, x, width});
    }
    context.globalAlpha = this.opacity / 2;
    for (let i = 0; i < waits.length; i += 2) {
      const [x, width] = extentOf(waits[i], waits[i + 1]);
      for (let stripe = Math.ceil(x); stripe < x + width - 1; stripe += 4)
        this.fill('#fff', stripe, top, 2, height - 1);
    }
    context.fillStyle = state.where ? this.colors.text : this.colors.ink;
    context.globalAlpha = state.where ? 0.7 : 1;
    // The functions of one program differ at their ends.
    for (const {label, x, width} of names)
      this.write(label.name, x + 5, top + height / 2, width - 9, label.kind === 'sampled');
  }

  /**
   * Fades the end of a span that has none.
   * @param {number} end @param {number} top @param {number} width @param {number} height
   */
  fray(end, top, width, height) {
    const fade = this.context.createLinearGradient(end - width, 0, end, 0);
    fade.addColorStop(0, 'transparent');
    fade.addColorStop(1, this.colors.page);
    this.context.fillStyle = fade;
    this.context.fillRect(end - width, top, width, height - 1);
  }

  /** @param {{x: number, width: number}} extent @param {Band} band */
  paintLoss(extent, {top, height}) {
    const {context} = this;
    const x = Math.max(extent.x, layout.gutter - 2);
    const width = Math.min(extent.x + extent.width, this.right + 2) - x;
    if (width <= 0) return;
    context.save();
    context.beginPath();
    context.rect(x, top, width, height);
    context.clip();
    context.globalAlpha = 0.25;
    this.fill(this.colors.page, x, top, width, height);
    context.globalAlpha = 0.6;
    context.beginPath();
    for (let from = x - height; from < x + width; from += 8) {
      context.moveTo(from, top + height);
      context.lineTo(from + height, top);
    }
    context.strokeStyle = this.colors.loss;
    context.stroke();
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeRect(x, top, width, height);
    context.restore();
  }

  /** @param {Arrow[]} arrows @param {string} color @param {number} thickness */
  paintArrows(arrows, color, thickness) {
    const lines = new Path2D();
    const heads = new Path2D();
    const size = (layout.compact ? 3 : 4) + 3 * thickness;
    for (const [from, to] of arrows.map(lineOf)) {
      lines.moveTo(from.x, from.y);
      lines.lineTo(to.x, to.y);
      const angle = Math.atan2(to.y - from.y, to.x - from.x);
      heads.moveTo(to.x, to.y);
      for (const side of [-0.4, 0.4])
        heads.lineTo(to.x - size * Math.cos(angle + side), to.y - size * Math.sin(angle + side));
    }
    Object.assign(this.context, {strokeStyle: color, fillStyle: color, lineWidth: thickness});
    this.context.stroke(lines);
    this.context.fill(heads);
  }

  /** @param {{begin: bigint, end: bigint}} interval */
  edgesOf({begin, end}) {
    return [begin, end].map(position => Math.min(Math.max(xOf(position), layout.gutter - 10), this.right + 10));
  }

  paintRange() {
    if (!state.range) return;
    const [left, right] = this.edgesOf(state.range);
    for (const x of [left, right - 1]) this.fill(this.colors.accent, x, this.top, 1, layout.visibleHeight);
    this.context.globalAlpha = 0.12;
    this.fill(this.colors.accent, left, this.top, right - left, layout.visibleHeight);
    this.context.globalAlpha = 1;
  }

  /** From the selected wait back to its cause: an arrow from each late arrival to the wait that it ends. */
  paintChain() {
    for (const {lane, row, end, lateLane, lateRow} of state.selection?.links?.chain ?? []) {
      if (lateLane === null || !layout.byId.has(lane) || !layout.byId.has(lateLane)) continue;
      const arrow = {from: lateLane, to: lane, fromRow: lateRow, toRow: row, sent: end, received: end};
      this.paintArrows([{...arrow, bytes: '0', tag: 0}], this.colors.loss, 2.5);
    }
  }

  paintSelection() {
    const {selection} = state;
    const placed = selection && layout.byId.get(selection.lane);
    if (!selection || !placed) return;
    if (selection.arrow && !layout.byId.has(selection.arrow.to)) return;
    if (selection.arrow) return this.paintArrows([selection.arrow], this.colors.accent, 2);
    if (selection.event) {
      const x = xOf(BigInt(selection.event.position));
      this.context.globalAlpha = 0.5;
      this.fill(this.colors.text, x - 0.5, this.top, 1, layout.visibleHeight);
      this.context.globalAlpha = 1;
    }
    const [left, right] = this.edgesOf(selection.when);
    const {top, height} = selection.loss ? placed : bandOf(placed, selection.row);
    const spare = Math.max(6 - (right - left), 0) / 2;
    Object.assign(this.context, {strokeStyle: this.colors.text, lineWidth: 2});
    this.context.strokeRect(left - spare, top - 0.5, right - left + 2 * spare, Math.max(height, 2));
  }
}
