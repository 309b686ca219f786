// Runs a version on one photo, in the browser.

import { draw } from "./drawing.js";
import { counted, loadBundledModel } from "./running.js";
import { Aligner } from "./scralign/index.js";

// The photo is reduced to this, to keep the search short and the canvas within a phone's limit.
const MAX_SIDE = 1600;

const trial = document.getElementById("trial");
const [input, canvas, problem, caption, wholePhoto] = [
  "input",
  "canvas",
  "[role=alert]",
  "[role=status]",
  "button",
].map((selector) => trial.querySelector(selector));

let aligner, bundled, photo;

async function loadVersion() {
  const response = await fetch(trial.dataset.file);
  if (!response.ok) throw new Error(`The model was not sent: ${(await response.json()).detail}.`);
  return Aligner.load(await response.arrayBuffer());
}

async function readReduced(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`This browser cannot read ${file.name} as a picture. Try a JPEG or a PNG.`);
  });
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(scale * side));
  const reduced = Object.assign(document.createElement("canvas"), { width, height });
  const context = reduced.getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return reduced;
}

function show(faces, verb, { remark = "", box = null } = {}) {
  canvas.hidden = wholePhoto.hidden = false;
  draw(canvas, photo, faces, { box });
  const confidences = faces.map(({ confidence }) => confidence.toFixed(2)).join(", ");
  const result = faces.length
    ? `${verb} ${counted(faces.length, "face")}. Confidence: ${confidences}.`
    : "Found no face.";
  caption.textContent = `${result} ${remark} To choose the box yourself, drag over the photo.`;
}

const alignIn = (box) => show([aligner.align(photo, box)], "Aligned", { box });

async function search(file) {
  caption.textContent = "Aligning…";
  canvas.hidden = wholePhoto.hidden = true;
  photo = await readReduced(file);
  aligner ??= await loadVersion();
  if (aligner.hasDetector) return show(aligner.find(photo), "Found and aligned");
  bundled ??= await loadBundledModel();
  const faces = bundled.find(photo).map(({ box }) => aligner.align(photo, box));
  const remark = "This version has no detector, so the bundled face detector searched.";
  show(faces, "Aligned", { remark });
}

async function attempt(action) {
  problem.textContent = "";
  try {
    await action();
  } catch (error) {
    [problem.textContent, caption.textContent] = [error.message, ""];
  }
}

let corner = null;

function pointAt({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [((clientX - left) / width) * photo.width, ((clientY - top) / height) * photo.height];
}

function boxTo(event) {
  const [x, y] = pointAt(event);
  return [Math.min, Math.max].flatMap((pick) => [pick(x, corner[0]), pick(y, corner[1])]);
}

const isLargeEnough = ([left, top, right, bottom]) =>
  Math.min((right - left) / photo.width, (bottom - top) / photo.height) > 0.02;

input.addEventListener("change", () => input.files[0] && attempt(() => search(input.files[0])));
wholePhoto.addEventListener("click", () =>
  attempt(() => alignIn([0, 0, photo.width, photo.height])),
);
canvas.addEventListener("pointerdown", (event) => {
  corner = pointAt(event);
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  const box = corner && boxTo(event);
  if (box && isLargeEnough(box)) attempt(() => alignIn(box));
});
canvas.addEventListener("lostpointercapture", () => {
  corner = null;
});
