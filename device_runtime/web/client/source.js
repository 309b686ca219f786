// From a name to a verified model file.

import { IntegrityError } from "../errors.js";
import * as protocol from "./protocol.js";

/** @import { Cache } from "./cache.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Reference, Release } from "./protocol.js" */
/** @import { VERIFYING } from "./verifier.js" */

export class Source {
  #connection;
  #verifier;
  #token;
  #givenKey;

  /**
   * @param {Connection} connection
   * @param {Cache} cache
   * @param {typeof VERIFYING} verifier
   * @param {{ token: string, publicKey?: string }} trust
   */
  constructor(connection, cache, verifier, { token, publicKey }) {
    this.#connection = connection;
    this.cache = cache;
    this.#verifier = verifier;
    this.#token = token;
    this.#givenKey = publicKey ?? protocol.keyInToken(token);
  }

  /**
   * What the name means now.
   * @param {Reference} reference
   * @param {string} installation With an empty one, a roll-out under way is disregarded.
   */
  async resolve(reference, installation) {
    const token = await this.#verifier.fingerprint(this.#token);
    const knownKey = this.#givenKey || (await this.cache.readKey(token));
    const key = knownKey || protocol.readKey(await this.#connection.get("/v1/signing-key"));
    // Read first, or a newer answer to another tab would make this one look replayed.
    const sequences = await this.cache.sequences(await this.#verifier.fingerprint(key), reference);
    const answer = await this.#connection.get(protocol.lookUpPath(reference, installation));
    const release = protocol.readRelease(reference, installation, answer);
    protocol.checkRelease(release, await this.#verifier.isSigned(key, release), sequences.highest);
    if (!knownKey) await this.cache.keepKey(token, key);
    await sequences.raise(release.sequence);
    return release;
  }

  /**
   * What the name meant before, and its file, if the cache has both.
   * @param {Reference} reference
   */
  async recall(reference) {
    const release = await this.cache.recall(reference);
    if (!release) return undefined;
    // A kept key lies in the cache too, so it could not tell whether that was changed.
    if (this.#givenKey && !(await this.#verifier.isSigned(this.#givenKey, release))) {
      return undefined;
    }
    const file = await this.#cached(release);
    return file && { release, file };
  }

  /** @param {Release} release */
  async read(release) {
    return (await this.#cached(release)) ?? this.#download(release);
  }

  /** @param {Release} release */
  async #cached(release) {
    const file = await this.cache.readFile(release);
    return (await this.#verifier.isWhole(file, release)) ? file : undefined;
  }

  /** @param {Release} release */
  async #download(release) {
    const file = await this.#connection.download(release);
    if (!(await this.#verifier.isWhole(file, release))) {
      const name = protocol.nameOf(protocol.byNumber(release));
      throw new IntegrityError(
        `${name}: the download does not match its SHA-256 ${release.sha256}, and was discarded`,
      );
    }
    await this.cache.keepFile(release, file);
    return file;
  }
}
