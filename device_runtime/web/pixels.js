// From whatever holds an image to an scr_image.

import { count, refusal } from "./arguments.js";
import { InputError, messageOf } from "./errors.js";
import * as structs from "./runtime/structs.js";

/** @import { Orientation, Pixels, Source } from "./index.js" */
/** @import { Scratch } from "./runtime/module.js" */

// In the order of scr_format.
const FORMATS = ["grey", "bgr", "rgb", "bgra", "rgba", "yuyv", "nv12", "nv21", "i420"];
const PIXEL_BYTES = [1, 3, 3, 4, 4, 2, 1, 1, 1];
const FIRST_YUV = FORMATS.indexOf("yuyv");
const FIRST_PLANAR = FORMATS.indexOf("nv12");

/** @type {OffscreenCanvasRenderingContext2D | null} */
let context = null;

/**
 * @param {Scratch} scratch
 * @param {Source} source
 * @param {Orientation} orientation
 */
export function createImage(scratch, source, { rotation = 0, mirrored = false }) {
  const pixels = toPixels(source);
  const { data, format: name = "rgba" } = pixels;
  const format = FORMATS.indexOf(name);
  if (format < 0) throw refusal("the format", `one of ${FORMATS.join(", ")}`, name);
  if (!ArrayBuffer.isView(data) || data.BYTES_PER_ELEMENT !== 1) {
    throw refusal("the image's data", "a Uint8Array or Uint8ClampedArray", data);
  }
  const width = count("the width", pixels.width);
  const height = count("the height", pixels.height);
  const rowStride = count("the stride", pixels.stride ?? width * PIXEL_BYTES[format]);
  const size = rowStride * height;
  const chroma = format < FIRST_PLANAR ? 0 : 2 * Math.ceil(width / 2) * Math.ceil(height / 2);
  // Bytes to spare mean a wrong format, which would find nothing and not say why.
  if (pixels.stride === undefined && data.length > size + chroma) {
    throw new InputError(
      `${data.length} bytes are too many for ${width}x${height} pixels of "${name}": give the right format, or a stride`,
    );
  }
  const address = structs.image.create(scratch, {
    data: scratch.lend(data),
    size: data.length,
    width,
    height,
    rowStride,
    format,
    rotation: count("the rotation", rotation),
    mirrored: mirrored ? 1 : 0,
  });
  return { address, format: name, pixelBytes: PIXEL_BYTES[format], isYuv: format >= FIRST_YUV };
}

/**
 * @param {Source} source
 * @returns {Pixels}
 */
function toPixels(source) {
  if (source && typeof source === "object" && "data" in source) return source;
  const sides = /** @type {Record<string, number | undefined>} */ (Object(source));
  const width = sides.naturalWidth ?? sides.videoWidth ?? sides.displayWidth ?? sides.width;
  const height = sides.naturalHeight ?? sides.videoHeight ?? sides.displayHeight ?? sides.height;
  if (width === undefined || height === undefined || !globalThis.OffscreenCanvas) {
    const wanted = "{ data, width, height } or, in a browser, an image, canvas, video or frame";
    throw refusal("the image", wanted, source);
  }
  // Drawing such a source does nothing, and would leave the last one's pixels.
  const isLoading = Object(source).complete === false || (sides.readyState ?? 2) < 2;
  if (!width || !height || isLoading) {
    throw new InputError("the image has no pixels: it has not loaded yet, or is broken or closed");
  }
  try {
    context ??= new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    if (!context) throw new Error("there is no memory for a canvas");
    if (context.canvas.width !== width) context.canvas.width = width;
    if (context.canvas.height !== height) context.canvas.height = height;
    context.globalCompositeOperation = "copy";
    context.drawImage(source, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  } catch (error) {
    // A canvas that another origin's image has tainted stays unreadable.
    context = null;
    throw new InputError(`the image cannot be read: ${messageOf(error)}`, { cause: error });
  }
}
