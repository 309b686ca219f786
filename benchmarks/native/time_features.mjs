// Prints the mean CPU us of each feature on a BGR clip, as benchmarks/features.py does from Python.
// Usage: node time_features.mjs MODEL FRAMES CALLS
import { readFileSync } from "node:fs";
import { Aligner, crop, Tracker } from "../../device_runtime/web/index.js";

const HEADER_BYTES = 28; // see frames.py
const [model, clip] = process.argv.slice(2, 4).map((path) => readFileSync(path));
const calls = Number(process.argv[4]);

const frames = [];
for (let at = 0; at < clip.length; ) {
  const [width, height] = [clip.readInt32LE(at), clip.readInt32LE(at + 4)];
  const start = at + HEADER_BYTES;
  at = start + 3 * width * height;
  frames.push({ data: clip.subarray(start, at), width, height, format: "bgr" });
}

// The first of two rounds warms up, and lets a tracker find its faces.
function meanMicroseconds(feature) {
  let began;
  for (let call = 0; call < 2 * calls; call++) {
    if (call === calls) began = process.cpuUsage();
    feature(frames[call % frames.length], call);
  }
  const { user, system } = process.cpuUsage(began);
  return (user + system) / calls;
}

const aligner = await Aligner.load(model);
const tracker = new Tracker(aligner);
const faces = aligner.find(frames[0]);
const figures = {
  align: meanMicroseconds((frame) => faces.map((face) => aligner.align(frame, face.box))),
  find: meanMicroseconds((frame) => aligner.find(frame)),
  track: meanMicroseconds((frame, call) => tracker.update(frame, call / 30)),
  crop: meanMicroseconds((frame) => faces.map((face) => crop(frame, face))),
  tracked: tracker.update(frames[0], 0).length,
};
console.log(JSON.stringify(figures));
