// Keeps a program's aligners on the newest good version that a name has given.

import { Aligner } from "../aligner.js";
import { IntegrityError, ModelError, UnreachableError } from "../errors.js";
import { Model } from "../model.js";
import { c, textAt } from "../runtime/module.js";
import { PeriodicTask, within } from "./periodic.js";
import { byNumber, isSameVersion, nameOf } from "./protocol.js";

/** @import { Reference, Release } from "./protocol.js" */
/** @import { Reporter } from "./reporter.js" */
/** @import { Source } from "./source.js" */
/** @typedef {{ release: Release, model: Model }} Loaded */

class ServedAligner extends Aligner {
  #slot;

  /** @param {Loaded} slot */
  constructor(slot) {
    super(slot);
    this.#slot = slot;
  }

  get version() {
    return this.#slot.release.version;
  }

  // Other callers of `Client.aligner` may hold this one too.
  close() {}
}

export class Follower {
  #reference;
  #source;
  #reporter;
  #onError;
  /** @type {Loaded | undefined} */
  #newest;
  /** @type {Promise<void> | undefined} */
  #loadingFromCache;
  /** @type {{ aligner: ServedAligner, slot: Loaded, first: Model }[]} */
  #served = [];
  /** @type {Set<string>} */
  #damagedDownloads = new Set();

  /**
   * @param {Reference} reference
   * @param {Source} source
   * @param {Reporter | undefined} reporter
   * @param {(error: Error) => void} onError
   */
  constructor(reference, source, reporter, onError) {
    this.#reference = reference;
    this.#source = source;
    this.#reporter = reporter;
    this.#onError = onError;
    // A bad model was announced when it was dropped.
    const onFailure = (/** @type {Error} */ error) => error instanceof ModelError || onError(error);
    this.task = new PeriodicTask(() => this.#update(), onFailure);
  }

  get isServing() {
    return this.#served.length > 0;
  }

  /** @param {number} startTimeout */
  async aligner(startTimeout) {
    await this.#catchUp(startTimeout);
    const newest = /** @type {Loaded} */ (this.#newest);
    const served = this.#served.find(({ slot }) => slot.model === newest.model);
    if (served) return served.aligner;
    const slot = { ...newest };
    const aligner = new ServedAligner(slot);
    this.#served.push({ aligner, slot, first: newest.model });
    return aligner;
  }

  /** @param {number} startTimeout */
  async #catchUp(startTimeout) {
    const tooSlow = () => new UnreachableError(`the service took over ${startTimeout} s`);
    await this.#fallBack();
    try {
      const update = this.task.request();
      await (this.#newest ? within(update, startTimeout, tooSlow) : update);
    } catch (error) {
      const hasRemedy = [UnreachableError, IntegrityError, ModelError].some(
        (kind) => error instanceof kind,
      );
      if (!this.#newest || !hasRemedy) throw error;
      if (!(error instanceof ModelError)) this.#onError(/** @type {Error} */ (error));
    }
  }

  // Once, and before any update.
  #fallBack() {
    this.#loadingFromCache ??= this.#source.recall(this.#reference).then(async (cached) => {
      try {
        if (cached) this.#newest = await this.#load(cached.release, cached.file);
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
      }
    });
    return this.#loadingFromCache;
  }

  async #update() {
    await this.#fallBack();
    try {
      const installation = this.#reporter?.installation ?? "";
      await this.#adopt(await this.#source.resolve(this.#reference, installation));
    } catch (error) {
      if (!(error instanceof ModelError) || this.#newest || !this.#reference.channel) throw error;
      // A new device that a bad roll-out picked can still run what the others run.
      await this.#adopt(await this.#source.resolve(this.#reference, ""));
    }
  }

  /** @param {Release} release */
  async #adopt(release) {
    if (!isSameVersion(this.#newest?.release, release)) this.#swapIn(await this.#load(release));
    await this.#source.cache.remember(this.#reference, release);
  }

  /**
   * @param {Release} release
   * @param {Uint8Array} [cachedFile]
   * @returns {Promise<Loaded>}
   */
  async #load(release, cachedFile) {
    const reason = await this.#source.cache.reasonDropped(release);
    if (reason) throw new ModelError(reason);
    const file = cachedFile ?? (await this.#download(release));
    let failure = "";
    try {
      const model = new Model(file, (status) => {
        failure = textAt(c.scr_load_failure(status));
      });
      this.#reporter?.watch(model, release);
      return { release, model };
    } catch (error) {
      if (!(error instanceof ModelError && failure)) throw error;
      const dropped = new ModelError(`${nameOf(byNumber(release))} was dropped: ${error.message}`);
      this.#report(release, failure, dropped);
      await this.#source.cache.drop(release, dropped.message);
      throw dropped;
    }
  }

  /** @param {Release} release */
  async #download(release) {
    try {
      return await this.#source.read(release);
    } catch (error) {
      if (error instanceof IntegrityError && !this.#damagedDownloads.has(release.sha256)) {
        this.#damagedDownloads.add(release.sha256);
        this.#reporter?.reportFailure(release, "download");
      }
      throw error;
    }
  }

  /**
   * A frame never waits, so this always falls between two.
   * @param {Loaded} loaded
   */
  #swapIn(loaded) {
    const before = this.#modelsInUse();
    this.#newest = loaded;
    for (const { slot, first } of this.#served) {
      const models = [first.handle.address, loaded.model.handle.address];
      const objection = textAt(c.scr_swap_objection(...models));
      if (objection) {
        const message = `${nameOf(byNumber(loaded.release))} was not swapped in: ${objection}`;
        this.#report(loaded.release, "incompatible", new ModelError(message));
      } else {
        Object.assign(slot, loaded);
      }
    }
    // The garbage collector does not see how large they are, and would take its time.
    const after = this.#modelsInUse();
    for (const model of before) {
      if (after.has(model)) continue;
      this.#reporter?.forget(model);
      model.close();
    }
  }

  #modelsInUse() {
    const models = this.#served.flatMap(({ slot, first }) => [slot.model, first]);
    return new Set(this.#newest ? [this.#newest.model, ...models] : models);
  }

  /**
   * @param {Release} release
   * @param {string} failure
   * @param {Error} error
   */
  #report(release, failure, error) {
    this.#reporter?.reportFailure(release, failure);
    this.#onError(error);
  }
}
