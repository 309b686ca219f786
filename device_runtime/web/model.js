// A loaded model, and the working memory that runs it.

import { ModelError } from "./errors.js";
import { Face } from "./face.js";
import { c, check, Handle, Scratch, wordAt } from "./runtime/module.js";
import * as structs from "./runtime/structs.js";
import { Scheme } from "./scheme.js";

const MAX_MODEL_BYTES = 256 << 20;

export class Model {
  /**
   * @param {ArrayBufferView} file
   * @param {(status: number) => void} [onStatus] Told the loader's scr_status.
   */
  constructor(file, onStatus) {
    if (file.byteLength > MAX_MODEL_BYTES) {
      throw new ModelError(`a model has at most ${MAX_MODEL_BYTES} bytes, not ${file.byteLength}`);
    }
    this.handle = new Handle("model", (result) => {
      const status = Scratch.during((scratch) =>
        c.scr_model_load_buffer(scratch.copy(file), file.byteLength, result),
      );
      onStatus?.(status);
      return status;
    });
    this.aligner = new Handle("aligner", (result) =>
      c.scr_aligner_create(this.handle.address, result),
    );
    this.scheme = Scheme.of(this.handle.address);
  }

  /**
   * @param {Scratch} scratch
   * @param {(aligner: number, count: number) => number} search Calls scr_find or scr_track.
   */
  faces(scratch, search) {
    const count = scratch.reserve(4);
    check(search(this.aligner.address, count));
    const face = structs.face.create(scratch);
    const faces = [];
    for (let i = 0; i < wordAt(count); i++) {
      check(c.scr_aligner_face(this.aligner.address, i, face));
      faces.push(new Face(face, this.scheme));
    }
    return faces;
  }

  close() {
    this.aligner.close();
    this.handle.close();
  }
}
