// The buttons, the keys, the tabs and the splitter.

import {byId, onDrag} from './dom.js';
import {writeLink} from './link.js';
import {followLink, goBack} from './navigation.js';
import {state, tabs, update, watch} from './state.js';
import {showFailure, sleep} from './task.js';
import {togglePin} from './timeline/lane_tools.js';
import {layout} from './timeline/layout.js';
import {selectInNextRow, selectInRow} from './timeline/picking.js';
import {zoomPivot} from './timeline/timeline.js';
import {startTwin} from './twin.js';
import {lengthOf, panBy, view, zoomBy, zoomTo} from './view.js';

const zoomStep = 1.5;
const panStep = 0.15;
const help = /** @type {HTMLDialogElement} */ (byId('help'));
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {boolean} isDark */
function setTheme(isDark) {
  update({theme: (document.documentElement.dataset.theme = isDark ? 'dark' : 'light')});
  byId('theme').textContent = isDark ? 'Light' : 'Dark';
}

/**
 * The theme that the user has chosen, if any. A browser may refuse to keep it.
 * @param {string} [theme] to keep
 */
function keptTheme(theme) {
  try {
    if (theme) localStorage.setItem('theme', theme);
    return localStorage.getItem('theme');
  } catch {
    return null;
  }
}

function switchTheme() {
  setTheme(state.theme !== 'dark');
  keptTheme(state.theme);
}

async function copyLink() {
  writeLink();
  try {
    await navigator.clipboard.writeText(location.href);
  } catch {
    return showFailure('The browser would not copy the link. Its address bar has the same one.');
  }
  byId('copy-link').textContent = 'Copied';
  await sleep(1500);
  byId('copy-link').textContent = 'Copy link';
}

function markRange() {
  const selected = state.selection?.when;
  update({range: selected && lengthOf(selected) > 0n ? selected : view(), tab: 'statistics'});
}

function zoomToChosen() {
  const chosen = state.range ?? state.selection?.when;
  if (chosen) zoomTo(chosen);
}

/**
 * Each command's keys, and the id of its button if it has one.
 * @type {[string[], string | null, () => unknown][]}
 */
const commands = [
  [['w', '+', '='], 'zoom-in', () => zoomBy(1 / zoomStep, zoomPivot())],
  [['s', '-'], 'zoom-out', () => zoomBy(zoomStep, zoomPivot())],
  [['0'], 'zoom-all', () => update({zoom: null})],
  [['a', 'arrowleft'], null, () => panBy(-panStep)],
  [['d', 'arrowright'], null, () => panBy(panStep)],
  [['arrowup'], null, () => selectInNextRow(-1)],
  [['arrowdown'], null, () => selectInNextRow(1)],
  [['p'], null, () => selectInRow('before')],
  [['n'], null, () => selectInRow('after')],
  [['f'], null, zoomToChosen],
  [['m'], null, markRange],
  [['escape'], null, () => update({selection: null, range: null})],
  [['/'], null, () => byId('filter').focus()],
  [['c'], 'compact', () => update({compact: !layout.compact})],
  [['r'], 'arrows', () => update({arrows: !state.arrows})],
  [['t'], 'theme', switchTheme],
  [['k'], 'critical', () => update({critical: !state.critical})],
  [['g'], null, followLink],
  [['b'], null, goBack],
  [['i'], null, () => state.selection && togglePin(state.selection.lane)],
  [['l'], null, () => byId('lane-search').focus()],
  [[], 'copy-link', copyLink],
  [['?'], 'show-help', () => help.showModal()],
];

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const key = event.key.toLowerCase();
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || help.open) return;
  if (target instanceof HTMLSelectElement) return;
  if (target instanceof HTMLInputElement) {
    if (key === 'escape' && target.value === '') byId('lanes').focus();
    return;
  }
  // In the tables, the arrow keys scroll.
  if (key.startsWith('arrow') && byId('lower').contains(target)) return;
  const command = commands.find(([keys]) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  command[2]();
}

function startTabs() {
  for (const tab of tabs) {
    const button = byId(`tab-${tab}`);
    button.addEventListener('click', () => update({tab}));
    button.addEventListener('keydown', event => {
      const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (step === undefined) return;
      const offered = tabs.filter(other => !byId(`tab-${other}`).hidden);
      update({tab: offered.at((offered.indexOf(tab) + step) % offered.length)});
      byId(`tab-${state.tab}`).focus();
    });
    watch(['tab'], () => {
      button.setAttribute('aria-selected', String(state.tab === tab));
      button.tabIndex = state.tab === tab ? 0 : -1;
      byId(tab).hidden = state.tab !== tab;
    });
  }
}

function startSplitter() {
  const lower = byId('lower');
  const resize = (/** @type {number} */ height) => {
    lower.style.flexBasis = `${Math.max(height, 0)}px`;
    byId('splitter').setAttribute('aria-valuenow', String(Math.round((100 * lower.offsetHeight) / innerHeight)));
  };
  onDrag(byId('splitter'), () => {
    const start = lower.offsetHeight;
    return {move: (_, dy) => resize(start - dy)};
  });
  byId('splitter').addEventListener('keydown', event => {
    const step = {ArrowUp: 40, ArrowDown: -40}[event.key];
    if (step === undefined) return;
    event.preventDefault();
    resize(lower.offsetHeight + step);
  });
}

export function startTheme() {
  const apply = () => setTheme((keptTheme() ?? (prefersDark.matches ? 'dark' : 'light')) === 'dark');
  apply();
  prefersDark.addEventListener('change', apply);
}

export function startControls() {
  for (const [, id, run] of commands) if (id) byId(id).addEventListener('click', run);
  addEventListener('keydown', onKey);
  watch(['critical', 'arrows'], () => {
    byId('critical').setAttribute('aria-pressed', String(state.critical));
    byId('arrows').setAttribute('aria-pressed', String(state.arrows));
  });
  startTabs();
  startSplitter();
  startTwin(theme => setTheme(theme === 'dark'));
}
