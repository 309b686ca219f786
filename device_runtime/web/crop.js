import { checkOptions, numbers, refusal } from "./arguments.js";
import { InputError, ModelError } from "./errors.js";
import { Face } from "./face.js";
import { createImage } from "./pixels.js";
import { bytes, c, check, Scratch } from "./runtime/module.js";
import * as structs from "./runtime/structs.js";

/** @import * as api from "./index.js" */
/** @import { Scheme } from "./scheme.js" */

const MAX_SIDE = 4096;

/** @type {typeof api.crop} */
export function crop(source, face, options = {}) {
  checkOptions(options, ["size", "template", "mirrored", "fullRange"]);
  if (!(face?.points instanceof Float32Array)) throw refusal("the face", "an aligner's", face);
  if (!c) throw new InputError("load an Aligner before the first crop");
  const { size = 112, template } = options;
  const [width, height] = numbers("the size", typeof size === "number" ? [size, size] : size, 2);
  for (const side of [width, height]) {
    if (!(Number.isInteger(side) && side >= 1 && side <= MAX_SIDE)) {
      throw refusal("each side", `a whole number from 1 to ${MAX_SIDE}`, side);
    }
  }
  const scheme = Face.schemeOf(face);
  const anchors =
    template && typeof template === "object"
      ? ownAnchors(template, scheme, width, height)
      : namedAnchors(template, scheme);

  return Scratch.during((scratch) => {
    const image = createImage(scratch, source, options);
    const stride = width * (image.isYuv ? 3 : image.pixelBytes);
    const output = scratch.reserve(stride * height);
    const placed = anchors.map(({ points, x, y }) => {
      return { points: scratch.copy(Int32Array.from(points)), pointCount: points.length, x, y };
    });
    const settings = structs.cropOptions.create(scratch, {
      anchors: structs.anchor.createArray(scratch, placed),
      anchorCount: placed.length,
      width,
      height,
    });
    const rest = [
      scratch.copy(face.points),
      face.points.length >> 1,
      settings,
      output,
      stride * height,
    ];
    check(
      image.isYuv
        ? c.scr_crop_yuv(image.address, Boolean(options.fullRange), ...rest)
        : c.scr_crop(image.address, ...rest),
    );
    const data = new Uint8ClampedArray(bytes.buffer, output, stride * height).slice();
    return { data, width, height, stride, format: image.isYuv ? "bgr" : image.format };
  });
}

/**
 * @param {string | undefined} name
 * @param {Scheme} scheme
 */
function namedAnchors(name, { cropTemplates }) {
  const names = [...cropTemplates.keys()];
  if (!names.length) {
    throw new ModelError("the face has no crop template: pass one, as { point: [x, y], ... }");
  }
  const anchors = cropTemplates.get(name ?? names[0]);
  if (!anchors) throw refusal("the template", `one of ${names.join(", ")}`, name);
  return anchors;
}

/**
 * @param {Record<string, [number, number]>} template
 * @param {Scheme} scheme
 * @param {number} width
 * @param {number} height
 */
function ownAnchors(template, scheme, width, height) {
  return Object.entries(template).map(([part, place]) => {
    const [x, y] = numbers(`the place of "${part}"`, place, 2);
    const points = /^\d{1,9}$/.test(part) ? [Number(part)] : scheme.numbers(part);
    return { points, x: x / width, y: y / height };
  });
}
