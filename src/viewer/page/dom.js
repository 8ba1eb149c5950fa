// Elements are made here, and strings become text nodes only. So nothing in a trace can become markup.

/** @typedef {Node | string | null | false} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/**
 * Characters that cannot be seen, or that turn the text after them around, become the escapes that a filter takes.
 * @param {string} text
 */
export function visible(text) {
  const unseen = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;
  return text.replace(unseen, character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * What stands between backticks becomes code.
 * @param {string} message @returns {Child[]}
 */
export function prose(message) {
  return message.split(/`([^`]*)`/).map((part, index) => (index % 2 === 1 ? make('code', {}, part) : part));
}

/** @param {HTMLElement} element @param {...Child} children */
export function fill(element, ...children) {
  const shown = children.filter(child => child !== null && child !== false);
  element.replaceChildren(...shown.map(child => (typeof child === 'string' ? visible(child) : child)));
}

/** @param {string} id of a paragraph, which is hidden if the message is empty @param {string} message */
export function showMessage(id, message) {
  fill(byId(id), ...prose(message));
  byId(id).hidden = message === '';
}

/** @param {string} color */
export function swatch(color) {
  const element = make('span', {className: 'swatch'});
  element.style.background = color;
  return element;
}

/** @param {[string, Child][]} entries those without a value are left out */
export function definitions(entries) {
  const shown = entries.filter(([, value]) => value !== null && value !== false);
  return make('dl', {}, ...shown.flatMap(([term, value]) => [make('dt', {}, term), make('dd', {}, value)]));
}

/**
 * Gives a canvas a size in CSS pixels, at the screen's density, and clears it.
 * @param {HTMLElement} element @param {number} width @param {number} height
 */
export function blankCanvas(element, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '11px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

/** @param {() => void} draw is called once before the next frame, however often the result is */
export function oncePerFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/**
 * Follows a drag with the main button. A press that hardly moves is a click.
 * @param {HTMLElement} element
 * @param {(press: PointerEvent) => {move: (dx: number, dy: number) => void, click?: () => void}} start
 */
export function onDrag(element, start) {
  element.addEventListener('pointerdown', press => {
    if (press.button !== 0) return;
    const gesture = start(press);
    const listening = new AbortController();
    let hasMoved = false;
    element.setPointerCapture(press.pointerId);
    element.addEventListener(
      'pointermove',
      event => {
        const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
        hasMoved ||= Math.hypot(dx, dy) > 3;
        if (hasMoved) gesture.move(dx, dy);
      },
      {signal: listening.signal},
    );
    element.addEventListener(
      'pointerup',
      () => {
        listening.abort();
        if (!hasMoved) gesture.click?.();
      },
      {signal: listening.signal},
    );
    element.addEventListener('pointercancel', () => listening.abort(), {signal: listening.signal});
  });
}

/** @param {{clientX: number, clientY: number}} pointer @param {...Child} children */
export function showTooltip(pointer, ...children) {
  const tooltip = byId('tooltip');
  fill(tooltip, ...children);
  tooltip.hidden = false;
  tooltip.style.left = tooltip.style.top = '0';
  const {width, height} = tooltip.getBoundingClientRect();
  const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
    `${Math.max(at + 14 + size < room ? at + 14 : at - 10 - size, 0)}px`;
  tooltip.style.left = beside(pointer.clientX, width, innerWidth);
  tooltip.style.top = beside(pointer.clientY, height, innerHeight);
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
