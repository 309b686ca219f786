// Work that is done at intervals and on request, one run at a time.

import { ServiceError } from "../errors.js";
import { c } from "../runtime/module.js";

/** Each failure of the service in a row doubles the wait for the next run. */
export class PeriodicTask {
  #work;
  #prepare;
  #onError;
  /** @type {Promise<unknown>} */
  #running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #requested;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #isStopped = false;
  #backOff = 1;
  #intervalsLeft = 1;

  /**
   * @param {() => Promise<void>} work
   * @param {(error: Error) => void} onError Told of the runs that nobody waits for.
   * @param {() => void} prepare Comes at each interval, even one that a back-off skips.
   */
  constructor(work, onError, prepare = () => {}) {
    this.#work = work;
    this.#onError = onError;
    this.#prepare = prepare;
  }

  /** @param {number} seconds */
  repeat(seconds) {
    if (this.#timer !== undefined || this.#isStopped) return;
    const onTime = () => {
      this.#timer = undefined;
      this.repeat(seconds);
      this.#prepare();
      if (--this.#intervalsLeft <= 0) this.requestInBackground();
    };
    this.#timer = setTimeout(onTime, 1000 * c.scr_jittered(seconds, Math.random()));
    // Node would stay alive for it.
    Object(this.#timer).unref?.();
  }

  /** The outcome of a run that begins after this call. Callers who wait together share it. */
  request() {
    if (!this.#requested) {
      this.#requested = this.#running.then(() => this.#run());
      this.#running = this.#requested.catch(() => {});
    }
    return this.#requested;
  }

  requestInBackground() {
    if (this.#requested) return;
    this.request().catch((error) => this.#isStopped || this.#onError(error));
  }

  /** Does not wait for a run that is under way. */
  stop() {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  async #run() {
    this.#requested = undefined;
    let hasFailed = false;
    try {
      await this.#work();
    } catch (error) {
      hasFailed = error instanceof ServiceError;
      throw error;
    } finally {
      this.#intervalsLeft = this.#backOff = c.scr_back_off(this.#backOff, hasFailed);
    }
  }
}

/**
 * @param {Promise<void>} work
 * @param {number} seconds
 * @param {() => Error} tooSlow
 */
export async function within(work, seconds, tooSlow) {
  let timer;
  const deadline = new Promise((_, reject) => {
    timer = setTimeout(() => reject(tooSlow()), seconds * 1000);
  });
  try {
    await Promise.race([work, deadline]);
  } finally {
    clearTimeout(timer);
  }
}
