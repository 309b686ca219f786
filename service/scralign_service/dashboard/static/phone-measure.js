// Times a model with no camera, on a picture that sways as if a hand held the phone.

import { draw } from "./drawing.js";
import { CANVAS_SCALE, centralBox } from "./phone-camera.js";
import { Tracker } from "./scralign/index.js";

const SECONDS = 4;
// A clock may tick only once a millisecond, so frames are timed together.
const BURST_MS = 40;
const CLIP_FRAMES = 16;
const SWAY_PIXELS = 10;
const FACE_PIXELS = 190;
const CAMERA_FPS = 30;

async function filmClip() {
  const picture = new Image();
  picture.src = new URL("test-picture.jpg", import.meta.url);
  await picture.decode();
  const { width, height } = picture;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(picture, 0, 0);
  const frames = Array.from({ length: CLIP_FRAMES }, (_, index) => {
    const angle = (2 * Math.PI * index) / CLIP_FRAMES;
    context.drawImage(picture, SWAY_PIXELS * Math.sin(angle), SWAY_PIXELS * Math.cos(angle));
    return context.getImageData(0, 0, width, height);
  });
  return { frames, canvas, context };
}

/** Calls `onBurst(faces, milliseconds, frames, fraction)` as it goes. */
export async function measure(screen, aligner, onBurst) {
  const { frames, canvas, context } = await filmClip();
  const box = centralBox(canvas.width, canvas.height, FACE_PIXELS);
  let tracker = aligner.hasDetector ? new Tracker(aligner) : null;
  screen.classList.remove("mirrored");
  let [tick, spentMs] = [0, 0];
  try {
    while (spentMs < 1000 * SECONDS) {
      // This waits while the page is hidden, when a phone would slow it down.
      await new Promise(requestAnimationFrame);
      const [began, first] = [performance.now(), tick];
      let faces, frame;
      do {
        frame = frames[tick++ % CLIP_FRAMES];
        faces = tracker?.update(frame, tick / CAMERA_FPS) ?? [aligner.align(frame, box)];
      } while (performance.now() - began < BURST_MS);
      const ms = performance.now() - began;
      spentMs += ms;
      onBurst(faces, ms, tick - first, Math.min(1, spentMs / (1000 * SECONDS)));
      context.putImageData(frame, 0, 0);
      draw(screen, canvas, faces, { scale: CANVAS_SCALE });
      // With nothing to follow, a tracker would only search, and its figure would mislead.
      if (tracker && !faces.length && tick > CAMERA_FPS) {
        tracker.close();
        tracker = null;
      }
    }
  } finally {
    tracker?.close();
  }
}
