// What __main__.py times.

import { Aligner, crop, Tracker } from "../../device_runtime/web/index.js";
import * as runtime from "../../device_runtime/web/runtime/module.js";

let aligner;
const scenes = new Map();

export async function load() {
  const file = await fetchFile("model");
  const began = performance.now();
  aligner = await Aligner.load(file);
  return { kernels: aligner.kernelTarget, milliseconds: performance.now() - began };
}

function tracking() {
  const tracker = new Tracker(aligner);
  let frame = 0;
  return (source) => tracker.update(source, frame++ / 30);
}

// Each makes a function from a source and its box to the faces.
const TASKS = {
  align: () => (source, box) => [aligner.align(source, box)],
  find: () => (source) => aligner.find(source),
  track: tracking,
  copyAndTrack: (first) => {
    const track = tracking();
    const { codedWidth: width, codedHeight: height } = first;
    const pixels = { data: new Uint8Array(first.allocationSize()), width, height, format: "i420" };
    return (frame) => frame.copyTo(pixels.data).then(() => track(pixels));
  },
  crop: (first) => {
    const faces = aligner.find(first);
    return (source) => crop(source, faces[0]) && faces;
  },
};

/** Whether this engine can run the scene. */
export async function prepare(name, task, images, asVideoFrames) {
  if (asVideoFrames && !globalThis.VideoFrame) return false;
  const sources = [];
  for (const { file, width, height, format } of images) {
    const data = await fetchFile(file);
    const layout = { format: format.toUpperCase(), codedWidth: width, codedHeight: height };
    sources.push(
      asVideoFrames
        ? new VideoFrame(data, { ...layout, timestamp: 0 })
        : { data, width, height, format },
    );
  }
  scenes.set(name, { sources, boxes: images.map(({ box }) => box), run: TASKS[task](sources[0]) });
  return true;
}

/** Goes through the scene until both limits are reached. Times are a call's mean, in seconds. */
export async function time(name, milliseconds, leastCalls = 0) {
  const { sources, boxes, run } = scenes.get(name);
  aligner.takeTimings();
  let calls = 0;
  let faces = 0;
  const began = performance.now();
  do {
    for (let i = 0; i < sources.length; i++) {
      const found = run(sources[i], boxes[i]);
      faces += (found instanceof Promise ? await found : found).length;
    }
    calls += sources.length;
  } while (performance.now() - began < milliseconds || calls < leastCalls);
  return {
    seconds: (performance.now() - began) / 1e3 / calls,
    runtimeSeconds: aligner.takeTimings().totalNs / 1e9 / calls,
    faces: faces / calls,
  };
}

export function moduleBytes() {
  return runtime.bytes.length;
}
