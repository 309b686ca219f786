// Model files named by their hash, and small notes on what a name last meant.

import { c, textAt } from "../runtime/module.js";
import { byNumber, findStale, isSameVersion, nameOf, readNote, writeNote } from "./protocol.js";
import { lastName } from "./storage.js";

/** @import { Reference, Release } from "./protocol.js" */
/** @import { Storage } from "./storage.js" */

export class Cache {
  #storage;
  #service;

  /**
   * @param {Storage} storage
   * @param {string} service Two services can each have a `face@stable`.
   */
  constructor(storage, service) {
    this.#storage = storage;
    this.#service = service;
  }

  /** @param {Release} release */
  readFile(release) {
    return this.#storage.read(`blobs/${release.sha256}.scrm`);
  }

  /**
   * @param {Release} release
   * @param {Uint8Array<ArrayBuffer>} file
   */
  keepFile(release, file) {
    return this.#storage.write(`blobs/${release.sha256}.scrm`, file);
  }

  /**
   * What the name meant when it last gave a model that loaded.
   * @param {Reference} reference
   */
  async recall(reference) {
    return readNote(reference, await this.#storage.read(this.#notePath(reference)));
  }

  /**
   * Also under the version's number, unless a program has asked for that in its own right.
   * @param {Reference} reference
   * @param {Release} release
   */
  async remember(reference, release) {
    const numbered = await this.recall(byNumber(release));
    const isPinned = isSameVersion(numbered, release) && !numbered?.channel;
    const isNews = !isSameVersion(await this.recall(reference), release);
    for (const name of isPinned ? [reference] : [reference, byNumber(release)]) {
      await this.#storage.write(this.#notePath(name), writeNote(release));
    }
    if (isNews) await this.#prune();
  }

  /** @param {string} token Its fingerprint. A service that is made anew has new tokens. */
  readKey(token) {
    return this.#storage.readText(`keys/${this.#service}/${token}`);
  }

  /**
   * @param {string} token
   * @param {string} key
   */
  keepKey(token, key) {
    return this.#storage.write(`keys/${this.#service}/${token}`, key);
  }

  /**
   * Each number is a name, so that a slower tab cannot overwrite a higher one.
   * @param {string} key Its fingerprint.
   * @param {Reference} reference
   */
  async sequences(key, reference) {
    const folder = `sequences/${this.#service}/${key}/${nameOf(reference)}`;
    const names = (await this.#storage.list(folder)).map(lastName);
    const seen = names.filter((name) => /^\d{1,19}$/.test(name)).map(BigInt);
    const highest = seen.reduce((most, each) => (each > most ? each : most), 0n);
    const raise = async (/** @type {bigint} */ sequence) => {
      if (sequence <= highest) return;
      await this.#storage.write(`${folder}/${sequence}`, "");
      for (const lower of seen) await this.#storage.remove(`${folder}/${lower}`);
    };
    return { highest, raise };
  }

  /**
   * @param {Release} release
   * @param {string} reason
   */
  drop(release, reason) {
    return this.#storage.write(this.#droppedPath(release), reason);
  }

  /**
   * Empty unless the version has failed to load.
   * @param {Release} release
   */
  reasonDropped(release) {
    return this.#storage.readText(this.#droppedPath(release));
  }

  // Services may share a file, so this reads the notes of all.
  async #prune() {
    const paths = await this.#storage.list("blobs");
    for (const service of await this.#storage.list("good")) {
      paths.push(...(await this.#storage.list(service)));
    }
    const files = paths.map(async (path) => ({
      name: lastName(path),
      note: path.endsWith(".json") ? await this.#storage.read(path) : new Uint8Array(),
      idleSeconds: await this.#storage.idleSeconds(path),
    }));
    const isStale = findStale(await Promise.all(files));
    for (const path of paths.filter((_, i) => isStale[i])) await this.#storage.remove(path);
  }

  /** @param {Reference} reference */
  #notePath(reference) {
    return `good/${this.#service}/${nameOf(reference)}.json`;
  }

  /** @param {Release} release */
  #droppedPath(release) {
    // A later runtime may load what this one cannot.
    const name = [nameOf(byNumber(release)), release.sha256, textAt(c.scr_version())].join("-");
    return `dropped/${this.#service}/${name}`;
  }
}
