// The structs of the two headers, field by field, as 32-bit WebAssembly lays them out.
// Those that begin with their size may leave out fields that a later header adds.

import { bytes, encoder, textAt, view } from "./module.js";

/** @import { Scratch } from "./module.js" */

/**
 * @template T
 * @typedef {{ size: number, align: number, get(at: number): T, set(at: number, value: T): void }} Field
 */

/**
 * @template T
 * @param {number} size
 * @param {(at: number) => T} get
 * @param {(at: number, value: T) => void} set
 * @returns {Field<T>}
 */
function scalar(size, get, set) {
  return { size, align: size, get, set };
}

// Also a size_t or a pointer: the memory ends below 2 GB.
const int = scalar(
  4,
  (at) => view.getInt32(at, true),
  (at, value) => view.setInt32(at, value, true),
);
const float = scalar(
  4,
  (at) => view.getFloat32(at, true),
  (at, value) => view.setFloat32(at, value, true),
);
const double = scalar(
  8,
  (at) => view.getFloat64(at, true),
  (at, value) => view.setFloat64(at, value, true),
);
const long = scalar(
  8,
  (at) => view.getBigInt64(at, true),
  (at, value) => view.setBigInt64(at, value, true),
);

/**
 * @param {number} size With its NUL.
 * @returns {Field<string>}
 */
function chars(size) {
  const set = (/** @type {number} */ at, /** @type {string} */ text) => {
    encoder.encodeInto(text, bytes.subarray(at, at + size - 1));
  };
  return { size, align: 1, get: textAt, set };
}

/** @template {Record<string, unknown>} Values */
class Struct {
  size = 0;
  /** @type {{ name: keyof Values, field: Field<Values[keyof Values]>, offset: number }[]} */
  #members = [];

  /** @param {{ [Name in keyof Values]: Field<Values[Name]> }} fields */
  constructor(fields) {
    let align = 1;
    for (const name in fields) {
      const field = fields[name];
      const offset = Math.ceil(this.size / field.align) * field.align;
      this.#members.push({ name, field, offset });
      this.size = offset + field.size;
      align = Math.max(align, field.align);
    }
    this.size = Math.ceil(this.size / align) * align;
  }

  /** @param {number} address */
  read(address) {
    const values = /** @type {Values} */ ({});
    for (const { name, field, offset } of this.#members) values[name] = field.get(address + offset);
    return values;
  }

  /**
   * @param {number} address
   * @param {number} length
   */
  readArray(address, length) {
    return Array.from({ length }, (_, i) => this.read(address + i * this.size));
  }

  /**
   * The address of an array of them. Fields that are left out are zero.
   * @param {Scratch} scratch
   * @param {Partial<Values>[]} items
   */
  createArray(scratch, items) {
    const address = scratch.zeros(items.length * this.size);
    items.forEach((values, i) => {
      for (const { name, field, offset } of this.#members) {
        const value = name === "structSize" ? this.size : values[name];
        if (value === undefined) continue;
        field.set(address + i * this.size + offset, /** @type {Values[keyof Values]} */ (value));
      }
    });
    return address;
  }

  /**
   * @param {Scratch} scratch
   * @param {Partial<Values>} values
   */
  create(scratch, values = {}) {
    return this.createArray(scratch, [values]);
  }
}

const edges = { left: float, top: float, right: float, bottom: float };

export const box = new Struct(edges);
export const part = new Struct({ name: int, points: int, pointCount: int });
export const anchor = new Struct({ points: int, pointCount: int, x: float, y: float });
export const cropTemplate = new Struct({ name: int, anchors: int, anchorCount: int });
export const scheme = new Struct({
  structSize: int,
  points: int,
  groups: int,
  measures: int,
  cropTemplates: int,
  pointCount: int,
  groupCount: int,
  measureCount: int,
  cropTemplateCount: int,
});
export const image = new Struct({
  structSize: int,
  data: int,
  size: int,
  width: int,
  height: int,
  rowStride: int,
  format: int,
  rotation: int,
  mirrored: int,
  pixelStride: int,
  channelStride: int,
});
export const face = new Struct({
  structSize: int,
  pointCount: int,
  points: int,
  expectedErrors: int,
  confidence: float,
  ...edges,
  id: int,
  depths: int,
  visibility: int,
  pose: int,
  measures: int,
  measureCount: int,
});
export const alignOptions = new Struct({ structSize: int, roll: float });
export const findOptions = new Struct({ structSize: int, minSize: float });
export const cropOptions = new Struct({
  structSize: int,
  anchors: int,
  anchorCount: int,
  width: int,
  height: int,
});
export const trackerOptions = new Struct({
  structSize: int,
  minSize: float,
  maxFaces: int,
  unsmoothed: int,
});

export const TIMING_BUCKETS = 576;

/**
 * An scr_timings is read in place, so this gives its address.
 * @type {Field<number>}
 */
export const timings = { size: 8 * (1 + TIMING_BUCKETS), align: 8, get: (at) => at, set() {} };

export const report = new Struct({
  structSize: int,
  frame: timings,
  detection: timings,
  alignment: timings,
  gapCount: long,
  gapNs: long,
  faces: long,
  facesLost: long,
  confidenceSum: double,
  loadNs: long,
  framesWithFace: long,
});
export const batchLabels = new Struct({
  structSize: int,
  model: int,
  version: int,
  deviceType: int,
  installation: int,
  os: int,
  thermalState: int,
  failure: int,
  simulated: int,
  deviceName: int,
});

export const reference = new Struct({
  structSize: int,
  model: chars(65),
  channel: chars(65),
  version: int,
});
export const release = new Struct({
  structSize: int,
  model: chars(65),
  channel: chars(65),
  installation: chars(33),
  sha256: chars(65),
  signature: chars(89),
  version: int,
  sizeBytes: int,
  sequence: long,
});
export const cacheEntry = new Struct({
  sha256: chars(65),
  model: chars(65),
  use: int,
  idleSeconds: double,
  isStale: int,
});
