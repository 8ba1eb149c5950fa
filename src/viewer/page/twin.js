// In a comparison, this page is one of two frames. They keep one axis, one zoom, one width of names and one theme.

import {byId} from './dom.js';
import {state, update, watch} from './state.js';

/** @import {Interval} from './state.js' */

/** @typedef {{zoom?: Interval | null, theme?: string, twin?: typeof state.twin, isNew?: boolean}} News */

/** @param {(theme: string) => void} setTheme */
export function startTwin(setTheme) {
  if (parent === window) return;
  const isFirst = parent.frames[0] === window;
  const tell = (/** @type {News} */ news) => parent.frames[isFirst ? 1 : 0]?.postMessage(news, location.origin);
  const describeSelf = () => ({
    begin: BigInt(state.summary.begin),
    end: BigInt(state.summary.end),
    longestName: [...state.lanesById.values()].reduce((most, lane) => Math.max(most, lane.name.length), 0),
  });
  // What the other frame has told is not told back.
  let isTold = true;

  document.body.classList.add('framed');
  byId('side').textContent = isFirst ? 'Before' : 'After';
  byId('show-tables').addEventListener('click', () => {
    byId('show-tables').setAttribute('aria-pressed', String(document.body.classList.toggle('with-tables')));
  });
  addEventListener('message', event => {
    if (event.origin !== location.origin) return;
    const {isNew, theme, ...shared} = /** @type {News} */ (event.data);
    isTold = true;
    update(shared);
    if (theme) setTheme(theme);
    isTold = false;
    if (isNew) tell({twin: describeSelf(), zoom: state.zoom});
  });
  watch(['zoom'], () => isTold || tell({zoom: state.zoom}));
  watch(['theme'], () => {
    parent.document.documentElement.dataset.theme = state.theme;
    if (!isTold) tell({theme: state.theme});
  });
  watch(['summary'], () => tell({twin: describeSelf(), isNew: isTold}));
  isTold = false;
}
