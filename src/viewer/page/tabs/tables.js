// Small tables of figures.

import {make, swatch} from '../dom.js';
import {duration, roughDuration} from '../format.js';
import {colorOf} from '../state.js';

/** @import {Child} from '../dom.js' */

/** @param {string} text @param {() => unknown} onclick */
export function linkButton(text, onclick) {
  return make('button', {className: 'link', onclick}, text);
}

/** @param {string} name @param {number} color @param {() => unknown} [onclick] */
export function nameCell(name, color, onclick) {
  return make('td', {title: name}, swatch(colorOf(color)), onclick ? linkButton(name, onclick) : name);
}

/** @param {Child} text @param {number} [share] of the cell that a bar behind the text fills */
export function numberCell(text, share) {
  const cell = make('td', {className: share === undefined ? 'number' : 'number share'}, text);
  cell.style.setProperty('--share', `${100 * (share || 0)}%`);
  return cell;
}

/**
 * Rounded, with the exact time as its tooltip.
 * @param {string | number | null} ns @param {number} [most] the time of a full bar
 */
export function timeCell(ns, most) {
  if (ns === null) return numberCell('');
  const cell = numberCell(roughDuration(BigInt(ns)), most === undefined ? undefined : Number(ns) / most);
  cell.title = duration(BigInt(ns));
  return cell;
}

/**
 * @template T
 * @param {T[]} rows
 * @param {([string, (row: T) => HTMLTableCellElement] | false)[]} wanted each column's heading and cell
 */
export function tableOf(rows, wanted) {
  const columns = wanted.filter(column => column !== false);
  const lines = rows.map(row => make('tr', {}, ...columns.map(([, cellFor]) => cellFor(row))));
  const headings = columns.map(([heading], index) =>
    make('th', {className: lines[0]?.cells[index].classList.contains('number') ? 'number' : ''}, heading),
  );
  return make('table', {}, make('thead', {}, make('tr', {}, ...headings)), make('tbody', {}, ...lines));
}
