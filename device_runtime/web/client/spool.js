// One model's batches that wait to be sent. Tabs and processes share them.

import { UnreachableError } from "../errors.js";
import { randomId } from "./device.js";
import { MAX_SPOOLED_BATCHES } from "./protocol.js";
import { lastName } from "./storage.js";

/** @import { Storage } from "./storage.js" */

// Web Locks are absent from plain-HTTP pages and from Node 20, so the lock is a lease.
const LEASE_SECONDS = 4;
const RENEWAL_MS = 1000;
const RETRY_MS = 50;

export class Spool {
  #storage;
  #folder;
  #lastStamp = 0;
  /** @type {Promise<unknown>} */
  #adding = Promise.resolve();
  /** As far as this program knows. */
  isEmpty = false;

  /**
   * @param {Storage} storage
   * @param {string} folder
   */
  constructor(storage, folder) {
    this.#storage = storage;
    this.#folder = folder;
  }

  /**
   * The write begins at once, since the page may be closing.
   * @param {Uint8Array<ArrayBuffer>} batch
   */
  add(batch) {
    this.isEmpty = false;
    this.#lastStamp = Math.max(Date.now(), this.#lastStamp + 1);
    const name = `${String(this.#lastStamp).padStart(16, "0")}-${randomId().slice(0, 8)}.json`;
    const writing = this.#storage.write(`${this.#folder}/${name}`, batch);
    this.#adding = Promise.all([this.#adding, writing]).then(() => this.#trim());
  }

  /** Resolves once all that was added is stored. */
  async settle() {
    await this.#adding;
  }

  /**
   * Oldest first. If `send` rejects, that batch is the first of the next drain.
   * @param {(batch: Uint8Array<ArrayBuffer>) => Promise<void>} send
   * @param {number} lockTimeout
   */
  async drain(send, lockTimeout) {
    const adding = this.#adding;
    await adding;
    if ((await this.#waiting()).length) {
      await this.#locked(lockTimeout, async () => {
        // The batch that may have arrived already goes first, even if the clock has jumped.
        const marker = `${this.#folder}/sending`;
        const first = `${this.#folder}/${lastName(await this.#storage.readText(marker))}`;
        const waiting = await this.#waiting();
        for (const path of new Set(waiting.includes(first) ? [first, ...waiting] : waiting)) {
          const batch = await this.#storage.read(path);
          await this.#storage.write(marker, lastName(path));
          if (batch.length) await send(batch);
          await this.#storage.remove(path);
        }
      });
    }
    this.isEmpty = adding === this.#adding;
  }

  async #waiting() {
    return (await this.#storage.list(this.#folder)).filter((path) => path.endsWith(".json"));
  }

  async #trim() {
    const oldest = (await this.#waiting()).slice(0, -MAX_SPOOLED_BATCHES);
    for (const path of oldest) await this.#storage.remove(path);
  }

  /**
   * @param {number} timeout
   * @param {() => Promise<void>} work
   */
  async #locked(timeout, work) {
    const lock = `${this.#folder}/lock`;
    const deadline = performance.now() + 1000 * Math.max(timeout, 2 * LEASE_SECONDS);
    while (!(await this.#storage.create(lock, ""))) {
      if (performance.now() > deadline) {
        throw new UnreachableError("another program is still sending this cache's timings");
      }
      const isAbandoned = Math.abs(await this.#storage.idleSeconds(lock)) > LEASE_SECONDS;
      if (isAbandoned) await this.#storage.remove(lock);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    let renewing = Promise.resolve();
    const timer = setInterval(() => {
      renewing = renewing.then(() => this.#storage.write(lock, ""));
    }, RENEWAL_MS);
    try {
      await work();
    } finally {
      clearInterval(timer);
      await renewing;
      await this.#storage.remove(lock);
    }
  }
}
