import { floatsAt } from "./runtime/module.js";
import * as structs from "./runtime/structs.js";
import { Scheme } from "./scheme.js";

/** @import * as api from "./index.js" */

/** @implements {api.Face} */
export class Face {
  #scheme;

  /**
   * @param {number} address Of an scr_face.
   * @param {Scheme} scheme
   */
  constructor(address, scheme) {
    const face = structs.face.read(address);
    const perPoint = (/** @type {number} */ at) => (at ? floatsAt(at, face.pointCount) : null);
    this.#scheme = scheme;
    this.points = floatsAt(face.points, 2 * face.pointCount);
    this.confidence = face.confidence;
    /** @type {api.Box} */
    this.box = [face.left, face.top, face.right, face.bottom];
    this.expectedErrors = floatsAt(face.expectedErrors, face.pointCount);
    this.id = face.id || null;
    this.depths = perPoint(face.depths);
    this.visibility = perPoint(face.visibility);
    this.pose = face.pose ? poseAt(face.pose) : null;
    /** @type {Record<string, number>} */
    this.measures = {};
    floatsAt(face.measures, face.measureCount).forEach((value, i) => {
      this.measures[scheme.measures[i]] = value;
    });
  }

  /** @param {string} name */
  part(name) {
    const pairs = this.#scheme.numbers(name).flatMap((i) => [2 * i, 2 * i + 1]);
    return Float32Array.from(pairs, (i) => this.points[i]);
  }

  /**
   * A face that was posted from a worker has its points, but no names for them.
   * @param {object} face
   */
  static schemeOf(face) {
    return #scheme in face ? face.#scheme : new Scheme();
  }
}

/** @param {number} address */
function poseAt(address) {
  const angles = floatsAt(address, 3);
  return { yaw: angles[0], pitch: angles[1], roll: angles[2], matrix: floatsAt(address + 12, 9) };
}
