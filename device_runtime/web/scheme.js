// What a model's points mean.

import { InputError } from "./errors.js";
import { bytes, c, check, Scratch, textAt } from "./runtime/module.js";
import * as structs from "./runtime/structs.js";

/**
 * Points, and where their mean belongs in a crop, as shares of its width and height.
 * @typedef {{ points: readonly number[], x: number, y: number }} Anchor
 */

/** @param {{ points: number, pointCount: number }} list */
function numbersOf({ points, pointCount }) {
  return Object.freeze([...new Int32Array(bytes.buffer, points, pointCount)]);
}

export class Scheme {
  /**
   * Without a prototype, since a model may give a part any name.
   * @type {Record<string, readonly number[]>}
   */
  parts = Object.create(null);
  /** @type {string[]} */
  measures = [];
  /** @type {Map<string, Anchor[]>} */
  cropTemplates = new Map();

  /** @param {number} model */
  static of(model) {
    const found = Scratch.during((scratch) => {
      const address = structs.scheme.create(scratch);
      check(c.scr_model_scheme(model, address));
      return structs.scheme.read(address);
    });
    const scheme = new Scheme();
    for (const part of [
      ...structs.part.readArray(found.points, found.pointCount),
      ...structs.part.readArray(found.groups, found.groupCount),
    ]) {
      scheme.parts[textAt(part.name)] = numbersOf(part);
    }
    Object.freeze(scheme.parts);
    const measures = structs.part.readArray(found.measures, found.measureCount);
    scheme.measures = measures.map(({ name }) => textAt(name));
    const templates = structs.cropTemplate.readArray(found.cropTemplates, found.cropTemplateCount);
    for (const { name, anchors, anchorCount } of templates) {
      scheme.cropTemplates.set(
        textAt(name),
        structs.anchor
          .readArray(anchors, anchorCount)
          .map((anchor) => ({ points: numbersOf(anchor), x: anchor.x, y: anchor.y })),
      );
    }
    return scheme;
  }

  /** @param {string} name */
  numbers(name) {
    if (name in this.parts) return this.parts[name];
    const known = Object.keys(this.parts).join(", ") || "none";
    throw new InputError(`the model has no part "${name}"; its names are: ${known}`);
  }
}
