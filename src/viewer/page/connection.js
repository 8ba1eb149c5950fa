// Requests outlast a server that is not ready, stalls or is cut off, and meanwhile the page says so.

import {showMessage} from './dom.js';
import {sleep} from './task.js';

const retryMs = 500;
const patienceMs = 2000;

/** @param {string} message none if it is empty */
function showTrouble(message) {
  showMessage('connection', message);
}

const ended =
  '`weft view` does not answer: it has ended or stalled, or the tunnel has closed. What you see may be out of date. ' +
  'Still trying…';
const restarted =
  'Another `weft view` has this port now. Open the address that it has printed, and to get this view back, add the ' +
  'part of this address from # on.';

let isProbing = false;

/** An answer may rightly take long, but a small file never does. */
async function probe() {
  if (isProbing) return;
  isProbing = true;
  const timer = setTimeout(() => showTrouble(ended), patienceMs);
  const isAlive = await fetch('icon.svg').then(
    response => response.ok,
    () => false,
  );
  clearTimeout(timer);
  isProbing = false;
  if (isAlive) showTrouble('');
}

/**
 * Tries until there is an answer, or the signal aborts it.
 * @param {string} path @param {AbortSignal} [signal]
 */
export async function request(path, signal) {
  for (; ; await sleep(retryMs)) {
    const timer = setInterval(probe, patienceMs);
    try {
      const response = await fetch(path, {signal});
      const answer = {status: response.status, text: await response.text()};
      const trouble = {403: restarted, 503: 'Waiting for the first events of the trace…'}[answer.status];
      showTrouble(trouble ?? '');
      if (!trouble) return answer;
    } catch (error) {
      if (signal?.aborted) throw error;
      showTrouble(ended);
    } finally {
      clearInterval(timer);
    }
  }
}
