// An MPI job's message matrix as a heat map, and who has made the others wait.

import {blankCanvas, byId, definitions, fill, hideTooltip, make, prose, showTooltip} from '../dom.js';
import {applyFilter} from '../filter.js';
import {countOf, grouped, place, roughDuration, size} from '../format.js';
import {goToWait} from '../navigation.js';
import {intervalOf, state, update} from '../state.js';
import {themeColors} from '../timeline/look.js';
import {lengthOf, zoomTo} from '../view.js';
import {linkButton, numberCell, tableOf, timeCell} from './tables.js';

/** @import {Job, JobExtras, MatrixShape, Traffic} from '../api.js' */

const axisRoom = {left: 50, top: 32};
// The ends of a scale whose lightness moves away from that of the page.
const ramps = {light: ['#cfe2f8', '#08306b'], dark: ['#1f3f66', '#cfe6ff']};

const measures = {
  Bytes: {of: (/** @type {Traffic} */ cell) => Number(cell.bytes), text: size},
  Messages: {of: (/** @type {Traffic} */ cell) => cell.messages, text: grouped},
};

/** @type {keyof typeof measures} */
let measureName = 'Bytes';

function ramp() {
  return state.theme === 'dark' ? ramps.dark : ramps.light;
}

class Matrix {
  /** @param {Job} job @param {MatrixShape} shape */
  constructor(job, {ranks, group}) {
    this.job = job;
    this.ranks = ranks;
    this.group = group;
    this.cells = job.traffic.map(cell => ({...cell, from: cell.from / group, to: cell.to / group}));
    this.side = Math.ceil(ranks / group);
    const room = Math.max(byId(state.tab).clientHeight - axisRoom.top - 48, 160);
    this.cellSize = Math.min(room >= 3 * this.side ? Math.floor(room / this.side) : room / this.side, 56);
    this.canvas = make('canvas', {role: 'img', ariaLabel: 'The messages from each rank to each other'});
    this.scale = make('div');
    this.element = make('div', {className: 'matrix'}, make('div', {}, this.canvas), this.scale);
    this.canvas.addEventListener('pointermove', event => this.hover(event));
    this.canvas.addEventListener('pointerleave', hideTooltip);
    this.canvas.addEventListener('click', event => this.filterBy(this.cellAt(event)));
    this.paint();
  }

  /**
   * The first and last rank of a row or column.
   * @param {number} index
   */
  ranksOf(index) {
    return [index * this.group, Math.min((index + 1) * this.group, this.ranks) - 1];
  }

  /** @param {MouseEvent} event */
  cellAt(event) {
    const to = Math.floor((event.offsetX - axisRoom.left) / this.cellSize);
    const from = Math.floor((event.offsetY - axisRoom.top) / this.cellSize);
    return this.cells.find(cell => cell.from === from && cell.to === to);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const cell = this.cellAt(event);
    this.canvas.style.cursor = cell ? 'pointer' : '';
    if (!cell) return hideTooltip();
    const name = (/** @type {number} */ index) =>
      this.group === 1 ? `rank ${index}` : `ranks ${this.ranksOf(index).join('–')}`;
    showTooltip(
      event,
      make('h2', {}, `From ${name(cell.from)} to ${name(cell.to)}`),
      definitions([
        ['Messages', grouped(cell.messages)],
        ['Bytes', grouped(BigInt(cell.bytes))],
      ]),
    );
  }

  /**
   * Lists the sends of a cell.
   * @param {Traffic | undefined} cell
   */
  filterBy(cell) {
    if (!cell) return;
    const among = (/** @type {string} */ field, /** @type {number[]} */ [first, last]) =>
      first === last ? `${field} == ${first}` : `${field} >= ${first} and ${field} <= ${last}`;
    hideTooltip();
    update({tab: 'events'});
    const [senders, receivers] = [among('rank', this.ranksOf(cell.from)), among('peer', this.ranksOf(cell.to))];
    applyFilter(`event.name == "mpi:send" and ${senders} and ${receivers}`);
  }

  paint() {
    const {cellSize} = this;
    const extent = this.side * cellSize;
    const context = blankCanvas(this.canvas, axisRoom.left + extent + 12, axisRoom.top + extent + 6);
    const colors = themeColors();
    context.translate(axisRoom.left, axisRoom.top);
    context.textAlign = 'center';
    context.fillStyle = colors.panel;
    context.fillRect(0, 0, extent, extent);

    const measure = measures[measureName];
    const most = this.cells.reduce((highest, cell) => Math.max(highest, measure.of(cell)), 0);
    const gap = cellSize > 6 ? 1 : 0;
    for (const cell of this.cells) {
      const share = measure.of(cell) / (most || 1);
      context.fillStyle = `color-mix(in oklab, ${ramp()[0]}, ${ramp()[1]} ${(100 * share).toFixed(1)}%)`;
      context.fillRect(cell.to * cellSize, cell.from * cellSize, cellSize - gap, cellSize - gap);
      context.fillStyle = share > 0.45 ? colors.page : colors.text;
      if (cellSize >= 44)
        context.fillText(
          measure.text(measure.of(cell)),
          (cell.to + 0.5) * cellSize,
          (cell.from + 0.5) * cellSize,
          cellSize - 6,
        );
    }
    this.paintAxes(context, colors.faint);
    this.showScale(measure.text(most));
  }

  /** @param {CanvasRenderingContext2D} context @param {string} color */
  paintAxes(context, color) {
    const {cellSize} = this;
    context.fillStyle = color;
    const every = 2 ** Math.max(Math.ceil(Math.log2((this.ranks > 100 ? 36 : 20) / cellSize)), 0);
    for (let index = 0; index < this.side; index += every) {
      const label = String(this.ranksOf(index)[0]);
      context.fillText(label, (index + 0.5) * cellSize, -8);
      context.fillText(label, -5 - context.measureText(label).width / 2, (index + 0.5) * cellSize);
    }
    context.fillText('Receiver', (this.side * cellSize) / 2, 9 - axisRoom.top);
    context.rotate(-Math.PI / 2);
    context.fillText('Sender', (-this.side * cellSize) / 2, 8 - axisRoom.left);
  }

  /** @param {string} most */
  showScale(most) {
    const bar = make('div', {className: 'ramp'});
    bar.style.background = `linear-gradient(to right in oklab, ${ramp().join()})`;
    const choices = /** @type {(keyof typeof measures)[]} */ (Object.keys(measures)).map((name, index) =>
      make(
        'button',
        {
          ariaPressed: String(name === measureName),
          onclick: () => {
            measureName = name;
            this.paint();
            this.scale.querySelectorAll('button')[index].focus();
          },
        },
        name,
      ),
    );
    fill(
      this.scale,
      make('div', {className: 'joined'}, ...choices),
      bar,
      make('div', {className: 'ramp-ends faint'}, make('span', {}, '0'), make('span', {}, most)),
      make('p', {}, countOf(this.job.messages, 'message'), make('br'), `${size(Number(this.job.bytes))} in all`),
      this.group > 1 && make('p', {className: 'faint'}, `${this.group} ranks to a row`),
    );
  }
}

/** @param {number} count @param {string} thing */
function describeRest(count, thing) {
  const text = `${countOf(count, `more ${thing}`)}; \`weft stats --all\` lists every one.`;
  return count > 0 && make('p', {className: 'empty'}, ...prose(text));
}

/** @param {Job} job @param {JobExtras} extras */
function describeWaits({waits}, {longestWaits, waitsLeftOut}) {
  const rows = waits.map((wait, index) => ({...wait, longest: longestWaits[index]}));
  const table = tableOf(rows, [
    ['To blame', wait => numberCell(`rank ${wait.cause}`)],
    ['Others wait in', wait => make('td', {}, wait.call)],
    ['Waits', wait => numberCell(grouped(wait.waits))],
    ['Time', wait => timeCell(wait.ns, Number(waits[0].ns))],
    [
      'Longest',
      ({longest}) => numberCell(linkButton(roughDuration(lengthOf(intervalOf(longest))), () => goToWait(longest))),
    ],
    ['On', ({longest}) => make('td', {}, `rank ${longest.rank}`)],
  ]);
  return make('div', {className: 'waits'}, table, describeRest(waitsLeftOut, 'row'));
}

/** @param {Job} job @param {JobExtras} extras */
function describeUnmatched({unmatched}, {unmatchedLeftOut}) {
  const kinds = {send: 'never received', receive: 'without a send', pending: 'posted, never completed'};
  const table = tableOf(unmatched, [
    ['Unmatched', rest => make('td', {className: 'warning'}, kinds[rest.kind])],
    ['From', rest => numberCell(String(rest.from ?? 'any'))],
    ['To', rest => numberCell(String(rest.to))],
    ['Tag', rest => numberCell(String(rest.tag ?? 'any'))],
    ['Count', rest => numberCell(grouped(rest.count))],
    [
      'First',
      rest => {
        const position = BigInt(rest.first_ns) - BigInt(state.summary.origin);
        return numberCell(linkButton(place(position), () => zoomTo({begin: position, end: position})));
      },
    ],
  ]);
  return make('div', {className: 'unmatched'}, table, describeRest(unmatchedLeftOut, 'route'));
}

/** @param {Job} job @param {JobExtras} extras @param {boolean} needsName */
export function describeJob(job, extras, needsName) {
  return make(
    'div',
    {className: 'side-by-side'},
    needsName && make('h3', {}, job.trace),
    job.messages > 0 && new Matrix(job, extras.matrix).element,
    job.unmatched.length > 0 && describeUnmatched(job, extras),
    job.waits.length > 0 && describeWaits(job, extras),
  );
}
