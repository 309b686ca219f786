// Finding and aligning faces in one image, and following them through a video.

import { checkOptions, count, number, numbers, refusal } from "./arguments.js";
import { ModelError, messageOf } from "./errors.js";
import { Face } from "./face.js";
import { Model } from "./model.js";
import { createImage } from "./pixels.js";
import { c, check, Handle, readLocation, Scratch, start, textAt } from "./runtime/module.js";
import * as structs from "./runtime/structs.js";
import { poolQuickFrames, readTimings } from "./runtime/timings.js";

/** @import * as api from "./index.js" */

const ORIENTATION = ["rotation", "mirrored"];
const ALIGN_OPTIONS = [...ORIENTATION, "roll"];
const FIND_OPTIONS = [...ORIENTATION, "minSize"];

/** @type {(aligner: Aligner) => Model} */
let modelOf;

/** @implements {api.Aligner} */
export class Aligner {
  #slot;

  static {
    modelOf = (aligner) => aligner.#slot.model;
  }

  /** @param {{ model: Model }} slot A Client puts another model in it between two calls. */
  constructor(slot) {
    if (!(slot?.model instanceof Model)) throw new TypeError("use `await Aligner.load(model)`");
    this.#slot = slot;
  }

  /** @type {(...values: Parameters<typeof api.Aligner.load>) => Promise<Aligner>} */
  static async load(model) {
    if (typeof model === "string" || model instanceof URL) {
      const reading = readLocation(model).catch((error) => new ModelError(messageOf(error)));
      const [file] = await Promise.all([reading, start()]);
      try {
        if (file instanceof ModelError) throw file;
        return await Aligner.load(file);
      } catch (error) {
        const name = String(model).slice(0, 200);
        throw error instanceof ModelError ? new ModelError(`${name}: ${error.message}`) : error;
      }
    }
    const file = model instanceof ArrayBuffer ? new Uint8Array(model) : model;
    if (!ArrayBuffer.isView(file)) throw refusal("the model", "a URL or a file's bytes", model);
    await start();
    return new Aligner({ model: new Model(file) });
  }

  get pointCount() {
    return c.scr_model_point_count(this.#slot.model.handle.address);
  }

  get hasDetector() {
    return c.scr_model_has_detector(this.#slot.model.handle.address) !== 0;
  }

  get metadata() {
    const text = textAt(c.scr_model_metadata(this.#slot.model.handle.address));
    try {
      return /** @type {Record<string, unknown>} */ (JSON.parse(text));
    } catch (error) {
      throw new ModelError(`the model's metadata is corrupt: ${messageOf(error)}`);
    }
  }

  get parts() {
    return this.#slot.model.scheme.parts;
  }

  get kernelTarget() {
    return /** @type {api.Aligner["kernelTarget"]} */ (textAt(c.scr_kernel_target()));
  }

  /** @type {api.Aligner["align"]} */
  align(source, box, options = {}) {
    checkOptions(options, ALIGN_OPTIONS);
    const [left, top, right, bottom] = numbers("the box (left, top, right, bottom)", box, 4);
    const roll = number("the roll", options.roll ?? 0);
    const { aligner, scheme } = this.#slot.model;
    return Scratch.during((scratch) => {
      const face = structs.face.create(scratch);
      const status = c.scr_align(
        aligner.address,
        createImage(scratch, source, options).address,
        structs.box.create(scratch, { left, top, right, bottom }),
        structs.alignOptions.create(scratch, { roll }),
        face,
      );
      check(status);
      return new Face(face, scheme);
    });
  }

  /** @type {api.Aligner["find"]} */
  find(source, options = {}) {
    checkOptions(options, FIND_OPTIONS);
    const minSize = number("minSize", options.minSize ?? 0);
    return Scratch.during((scratch) => {
      const image = createImage(scratch, source, options).address;
      const settings = structs.findOptions.create(scratch, { minSize });
      return this.#slot.model.faces(scratch, (aligner, found) =>
        c.scr_find(aligner, image, settings, found),
      );
    });
  }

  takeTimings() {
    return Scratch.during((scratch) => {
      const timings = scratch.zeros(structs.timings.size);
      c.scr_aligner_take_timings(this.#slot.model.aligner.address, timings);
      poolQuickFrames(timings);
      return readTimings(timings);
    });
  }

  close() {
    this.#slot.model.close();
  }
}

/** @implements {api.Tracker} */
export class Tracker {
  #aligner;
  #handle;

  /**
   * @param {Aligner} aligner
   * @param {api.TrackerOptions} options
   */
  constructor(aligner, options = {}) {
    if (!(aligner instanceof Aligner)) throw refusal("the aligner", "an Aligner", aligner);
    checkOptions(options, ["minSize", "maxFaces", "smooth"]);
    const settings = {
      minSize: number("minSize", options.minSize ?? 0),
      maxFaces: count("maxFaces", options.maxFaces ?? 0),
      unsmoothed: (options.smooth ?? true) ? 0 : 1,
    };
    this.#aligner = aligner;
    this.#handle = new Handle("tracker", (result) =>
      Scratch.during((scratch) => {
        const address = structs.trackerOptions.create(scratch, settings);
        return c.scr_tracker_create(modelOf(aligner).handle.address, address, result);
      }),
    );
  }

  /** @type {api.Tracker["update"]} */
  update(source, seconds, options = {}) {
    checkOptions(options, ORIENTATION);
    number("the time in seconds", seconds);
    return Scratch.during((scratch) => {
      const image = createImage(scratch, source, options).address;
      return modelOf(this.#aligner).faces(scratch, (aligner, found) =>
        c.scr_track(aligner, this.#handle.address, image, seconds, found),
      );
    });
  }

  close() {
    this.#handle.close();
  }
}
