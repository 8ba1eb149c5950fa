// Work that waits for the server, and of which only the latest request matters.

import {showMessage} from './dom.js';

/** The question was about an earlier edition of the trace. The new one has everything asked again. */
export class Outdated extends Error {}

let unfinished = 0;

/** @param {number} change */
function countUnfinished(change) {
  unfinished += change;
  document.body.setAttribute('aria-busy', String(unfinished > 0));
}

/** @param {string} message none if it is empty */
export function showFailure(message) {
  showMessage('failure', message);
}

/** @param {number} milliseconds @param {AbortSignal} [signal] ends it early */
export function sleep(milliseconds, signal) {
  return new Promise(resolve => {
    setTimeout(resolve, milliseconds);
    signal?.addEventListener('abort', resolve);
  });
}

/** Each run cancels the one before it. */
export class LatestTask {
  #controller = new AbortController();

  /**
   * @param {(signal: AbortSignal) => Promise<void>} work
   * @param {number} [delayMs] spares the server the requests of a gesture that is still going on
   */
  async run(work, delayMs = 0) {
    this.cancel();
    const {signal} = (this.#controller = new AbortController());
    countUnfinished(1);
    try {
      if (delayMs > 0) await sleep(delayMs, signal);
      if (!signal.aborted) await work(signal);
    } catch (error) {
      if (!signal.aborted && !(error instanceof Outdated))
        showFailure(error instanceof Error ? error.message : String(error));
    } finally {
      countUnfinished(-1);
    }
  }

  cancel() {
    this.#controller.abort();
  }
}

/**
 * Gives a function that starts `work`, or has it run once more if it is running. So a gesture gets answers as fast as
 * the server can give them, and the last is to its last state.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  const task = new LatestTask();
  let isRunning = false;
  let isWanted = false;
  return () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    task.run(async () => {
      try {
        while (isWanted) {
          isWanted = false;
          await work().catch(error => (error instanceof Outdated ? undefined : Promise.reject(error)));
        }
      } finally {
        isRunning = false;
      }
    });
  };
}
