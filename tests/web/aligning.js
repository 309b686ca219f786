// The JavaScript half of test_aligning.py.

import * as scralign from "../../device_runtime/web/index.js";
import * as runtime from "../../device_runtime/web/runtime/module.js";

const { Aligner, Tracker, crop } = scralign;
const loaded = new Map();

async function load(model = "face68.scrm") {
  if (!loaded.has(model)) loaded.set(model, await Aligner.load(await fetchFile(model)));
  return loaded.get(model);
}

async function pixels({ file, ...layout }) {
  const data = await fetchFile(file);
  // Or a pixel that the runtime failed to ask for could still be there from the last call.
  runtime.Scratch.during((scratch) => scratch.zeros(data.length + 100_000));
  return { data, ...layout };
}

// JSON has no NaN, and the test compares bits.
function bits(floats) {
  return floats === null ? null : [...new Uint32Array(Float32Array.from(floats).buffer)];
}

function described(face) {
  const { pose } = face;
  return {
    id: face.id,
    points: bits(face.points),
    box: bits(face.box),
    confidence: bits([face.confidence]),
    expected_errors: bits(face.expectedErrors),
    depths: bits(face.depths),
    visibility: bits(face.visibility),
    pose: pose && bits([pose.yaw, pose.pitch, pose.roll, ...pose.matrix]),
    measure_names: Object.keys(face.measures),
    measures: bits(Object.values(face.measures)),
  };
}

export async function align(model, image, box, options) {
  return described((await load(model)).align(await pixels(image), box, options));
}

export async function find(image, options) {
  return (await load()).find(await pixels(image), options).map(described);
}

export async function track(images, options) {
  const tracker = new Tracker(await load(), options);
  const frames = await Promise.all(images.map(pixels));
  return frames.map((frame, i) => tracker.update(frame, i / 30).map(described));
}

export async function cropOf(image, options) {
  const [face] = (await load()).find(await pixels(image));
  const cropped = crop(await pixels(image), face, options);
  return { ...cropped, data: [...cropped.data] };
}

export async function facts(image) {
  const aligner = await load();
  const [face] = aligner.find(await pixels(image));
  const { pointCount, hasDetector, metadata, parts, kernelTarget } = aligner;
  const named = Object.keys(parts).map((name) => [name, bits(face.part(name))]);
  return { pointCount, hasDetector, metadata, kernelTarget, parts: Object.fromEntries(named) };
}

export function exported() {
  return Object.keys(scralign);
}

/** The error that an expression throws. */
export async function errorOf(expression) {
  const aligner = await load();
  const image = { data: new Uint8Array(64 * 64), width: 64, height: 64, format: "grey" };
  const box = [8, 8, 56, 56];
  const scope = { ...scralign, aligner, image, box, face: aligner.align(image, box) };
  const run = new Function(...Object.keys(scope), `return (async () => ${expression})()`);
  return run(...Object.values(scope)).then(
    () => "no error",
    (error) => `${error.name}: ${error.message}`,
  );
}

/** The module's memory in bytes, after each round of all that a program does. */
export async function memoryByRound(image, rounds) {
  await load();
  const [source, file] = [await pixels(image), await fetchFile("face68.scrm")];
  const sizes = [];
  for (let round = 0; round < rounds; round++) {
    const aligner = await Aligner.load(file);
    const tracker = new Tracker(aligner);
    for (let i = 0; i < 20; i++) {
      const [face] = tracker.update(source, i / 30);
      crop(source, aligner.align(source, face.box));
      try {
        aligner.align(source, [0, 0, 0, 0]);
      } catch {}
    }
    tracker.close();
    aligner.close();
    // A leak of a few bytes would move this long before the memory grew.
    const probes = Array.from({ length: 50 }, () => runtime.c.malloc(24));
    for (const address of probes) runtime.c.free(address);
    sizes.push([runtime.bytes.length, Math.max(...probes)]);
  }
  return sizes;
}

/** Whether `find` gives the same on each kind of source as on the pixels that it shows. */
export async function sources(url) {
  const aligner = await load();
  const image = new Image();
  image.src = url;
  await image.decode();
  const { naturalWidth: width, naturalHeight: height } = image;
  // The size at which a page shows it must not matter.
  image.width = image.height = 50;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0, width, height);
  const offscreen = new OffscreenCanvas(width, height);
  offscreen.getContext("2d").drawImage(canvas, 0, 0);
  const kinds = {
    image,
    canvas,
    offscreen,
    bitmap: await createImageBitmap(canvas),
    imageData: context.getImageData(0, 0, width, height),
  };
  if (globalThis.VideoFrame) kinds.frame = new VideoFrame(canvas, { timestamp: 0 });
  const found = Object.entries(kinds).map(([kind, each]) => [
    kind,
    aligner.find(each).map(described),
  ]);
  kinds.frame?.close();
  return Object.fromEntries(found);
}

export async function findInVideo(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: image.width,
    height: image.height,
  });
  const video = Object.assign(document.createElement("video"), { muted: true });
  video.srcObject = canvas.captureStream();
  const timer = setInterval(() => canvas.getContext("2d").drawImage(image, 0, 0), 30);
  await video.play();
  clearInterval(timer);
  return (await load()).find(video).map(described);
}

export async function findInWorker(image) {
  await load();
  const script = `
    import { Aligner } from "${new URL("../../device_runtime/web/index.js", import.meta.url)}";
    onmessage = async ({ data: [model, pixels] }) => postMessage((await Aligner.load(model)).find(pixels));`;
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), {
    type: "module",
  });
  worker.postMessage([`${location.origin}/files/face68.scrm`, await pixels(image)]);
  const faces = await new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message));
  });
  worker.terminate();
  return faces.map(described);
}
