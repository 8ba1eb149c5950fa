// The filter box. A filter that the server accepts narrows the tables, and marks its events on the timeline.

import {Refusal, ask} from './api.js';
import {byId, showMessage} from './dom.js';
import {grouped} from './format.js';
import {state, update, watch} from './state.js';
import {LatestTask, Outdated, sleep} from './task.js';

const input = /** @type {HTMLInputElement} */ (byId('filter'));
const checking = new LatestTask();
const searching = new LatestTask();

/** @param {string} message none if it is empty */
function showError(message) {
  showMessage('filter-error', message);
  input.setAttribute('aria-invalid', String(message !== ''));
}

/**
 * A filter with a mistake stays in the box, and the one before it stays in force.
 * @param {string} text
 */
export function applyFilter(text) {
  const where = (input.value = text).trim();
  // Until the server has taken it, the tables are not of the filter that the box shows.
  if (where !== state.where) byId('tables').classList.add('unfiltered');
  return checking.run(async signal => {
    try {
      await ask('events', {begin: 0, end: 0, from: 0, count: 0, where}, signal);
      showError('');
      update({where});
    } catch (error) {
      if (error instanceof Outdated) return void setTimeout(() => signal.aborted || applyFilter(text), 200);
      if (!(error instanceof Refusal)) throw error;
      showError(error.message);
    } finally {
      if (!signal.aborted) byId('tables').classList.remove('unfiltered');
    }
  });
}

function search() {
  byId('matches').textContent = '';
  searching.run(async signal => {
    for (let isDone = !state.where; !isDone;) {
      const {matches, searched, done} = await ask('search', {where: state.where}, signal);
      byId('matches').textContent = `${grouped(matches)} ${done ? 'in the trace' : 'so far…'}`;
      update({searchSteps: state.searchSteps + 1});
      isDone = done;
      if (!done && searched >= state.summary.eventsRead) await sleep(200);
    }
  });
}

export function startFilter() {
  watch(['where', 'edition'], search);
  byId('filter-form').addEventListener('submit', event => {
    event.preventDefault();
    applyFilter(input.value);
  });
  input.addEventListener('input', () => input.value === '' && applyFilter(''));
}
