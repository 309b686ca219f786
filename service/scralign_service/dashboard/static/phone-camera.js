// The live camera, tracked and drawn.

import { draw, sizeOf } from "./drawing.js";
import { loadBundledModel } from "./running.js";
import { Tracker } from "./scralign/index.js";

const REFUSALS = {
  NotAllowedError: "The camera was not allowed. Allow it in the browser's settings for this site.",
  NotFoundError: "This device has no camera. It can still be measured.",
  NotReadableError: "The camera did not start. Another app may be using it.",
};

// A phone's screen has more pixels than the frames do.
export const CANVAS_SCALE = devicePixelRatio > 1 ? 2 : 1;

export const cameraIsOffered = Boolean(navigator.mediaDevices);

export async function hasSeveralCameras() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  return devices.filter(({ kind }) => kind === "videoinput").length > 1;
}

/** Where to hold an object that no detector finds. */
export function centralBox(width, height, side = 0.6 * Math.min(width, height)) {
  return [width - side, height - side, width + side, height + side].map((twice) => twice / 2);
}

/** Calls `onFrame(faces, milliseconds)` for each frame, until the signal or the camera ends. */
export async function watch({ video, canvas }, aligner, facingMode, signal, onFrame) {
  const finder = aligner.hasDetector ? aligner : await loadBundledModel();
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode, width: 640, height: 480, frameRate: 60 } })
    .catch((error) => {
      throw new Error(REFUSALS[error.name] ?? `The camera did not start: ${error.message}`);
    });
  const [track] = stream.getVideoTracks();
  const tracker = new Tracker(finder, finder === aligner ? {} : { maxFaces: 1 });
  const ended = new Promise((resolve) => {
    signal.addEventListener("abort", () => resolve(null));
    track.addEventListener("ended", () => resolve(null));
  });
  try {
    const isMirrored = track.getSettings().facingMode !== "environment";
    for (const layer of [video, canvas]) layer.classList.toggle("mirrored", isMirrored);
    video.srcObject = stream;
    await video.play();
    await new Promise((resolve, reject) => {
      let request;
      const next = () => {
        request = video.requestVideoFrameCallback((now) => {
          try {
            processFrame(now / 1000);
            next();
          } catch (error) {
            reject(error);
          }
        });
      };
      if (signal.aborted) return resolve();
      ended.then(() => resolve(video.cancelVideoFrameCallback(request)));
      next();
    });
  } finally {
    track.stop();
    video.srcObject = null;
    tracker.close();
    if (finder !== aligner) finder.close();
  }

  function processFrame(seconds) {
    let began = performance.now();
    let faces = tracker.update(video, seconds);
    let guide = null;
    if (finder !== aligner) {
      guide = faces.length ? null : centralBox(...sizeOf(video));
      began = performance.now();
      faces = [aligner.align(video, guide ?? faces[0].box)];
    }
    onFrame(faces, performance.now() - began);
    draw(canvas, video, faces, { box: guide, scale: CANVAS_SCALE });
  }
}
