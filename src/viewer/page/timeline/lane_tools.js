// The bar that searches, sorts and groups the lanes.

import {ask} from '../api.js';
import {byId} from '../dom.js';
import {applyFilter} from '../filter.js';
import {state, update, watch} from '../state.js';
import {LatestTask} from '../task.js';
import {chosenLanes, filterFor} from './lanes.js';

const search = /** @type {HTMLInputElement} */ (byId('lane-search'));
const sort = /** @type {HTMLSelectElement} */ (byId('lane-sort'));
const measuring = new LatestTask();
const settleMs = 100;

/** @param {number} id */
export function togglePin(id) {
  const {pinned} = state;
  update({pinned: pinned.includes(id) ? pinned.filter(other => other !== id) : [...pinned, id]});
}

function measure() {
  const {sort: kind, spanName} = state;
  if (kind === '' || kind === 'name' || !state.isRead || (kind === 'span' && !spanName)) {
    measuring.cancel();
    return update({measures: null});
  }
  measuring.run(async signal => {
    const parameters = {measure: kind, ...state.range, ...(kind === 'span' ? spanName : {})};
    update({measures: await ask('measure', parameters, signal)});
  }, settleMs);
}

function showTools() {
  const {summary, spanName} = state;
  if (search.value !== state.search) search.value = state.search;
  /** @type {Record<string, boolean>} */
  const isOffered = {
    busy: summary.hasClock,
    waiting: summary.hasWaits,
    blamed: summary.hasWaits,
    critical: summary.hasCriticalPath,
    span: spanName !== null,
  };
  for (const option of sort.options) {
    option.hidden = option.disabled = isOffered[option.value] === false;
    if (option.value === 'span') option.textContent = `Time in ${spanName?.name.slice(0, 40)}`;
  }
  sort.value = state.sort;
  byId('lane-scope').textContent = state.measures ? (state.range ? 'in the selected range' : 'in the whole trace') : '';
  byId('group').setAttribute('aria-pressed', String(state.grouped));
  byId('unpin').hidden = state.pinned.length === 0;
  byId('only-lanes').hidden = filterFor(chosenLanes()) === null;
}

export function startLaneTools() {
  search.addEventListener('input', () => update({search: search.value, topLane: null}));
  sort.addEventListener('change', () => update({sort: sort.value, topLane: null}));
  byId('group').addEventListener('click', () => update({grouped: !state.grouped}));
  byId('unpin').addEventListener('click', () => update({pinned: []}));
  byId('only-lanes').addEventListener('click', () => applyFilter(filterFor(chosenLanes()) ?? ''));
  watch(['sort', 'spanName', 'range', 'edition', 'isRead', 'hasInsights'], measure);
  watch(['summary', 'search', 'sort', 'spanName', 'grouped', 'pinned', 'measures'], showTools);
}
