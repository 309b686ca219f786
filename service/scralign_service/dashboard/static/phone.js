// The phone page: its buttons, its figures and its messages.

import { cameraIsOffered, hasSeveralCameras, watch } from "./phone-camera.js";
import { measure } from "./phone-measure.js";
import { Device, readLink } from "./phone-service.js";
import { counted, duration, number } from "./running.js";
import { AccessError, UnreachableError } from "./scralign/index.js";

const SYNC_SECONDS = 3;
const FIGURES_MS = 500;
const NO_HTTPS =
  "Browsers allow the camera only over HTTPS. For the camera, make a link that uses a temporary " +
  "HTTPS port. This link can measure the device.";

const element = (id) => document.getElementById(id);
const screen = { video: document.querySelector("video"), canvas: document.querySelector("canvas") };
const problem = document.querySelector("[role=alert]");

let camera, testPicture;
// The device whose figures are on the screen.
let current;
let stopCamera = null;
let facingMode = "user";
let syncProblem = "";

function show(id, text) {
  element(id).textContent = text;
  element(id).hidden = !text;
}

function explain(error) {
  if (error instanceof AccessError) return "This link has ended. Make a new one in the dashboard.";
  if (error instanceof UnreachableError) {
    return "The service does not answer. It may have stopped, or this link may have ended.";
  }
  return error.message;
}

function showSpeed(ms, frames) {
  show("time", ms ? duration(ms / frames) : "–");
  show("computable", ms ? number((1000 * frames) / ms) : "–");
}

function showFrame(faces, hint) {
  element("viewer").toggleAttribute("data-pictured", true);
  showFace(faces);
  show("hint", hint);
}

function showFace([face]) {
  for (const angle of ["yaw", "pitch", "roll"]) {
    show(angle, face?.pose ? `${Math.round(face.pose[angle]) || 0}°` : "–");
  }
  show("version", `version ${current.aligner.version}`);
  Object.assign(element("viewer").dataset, { faceId: face?.id ?? "", frames: current.frames });
}

function showReport() {
  const sent = `The dashboard has ${counted(current.reported, "frame")}`;
  const words = current.reported ? `${sent} from “${current.client.deviceType}”.` : "";
  show("reported", `${words} ${syncProblem}`.trim());
}

async function sync(device) {
  const outcomes = await Promise.allSettled([device.report(), device.client.update()]);
  const failure = outcomes.find(({ status }) => status === "rejected");
  syncProblem = failure ? explain(failure.reason) : "";
  showReport();
}

function setButtons(state) {
  element("camera").textContent = state === "watching" ? "Stop the camera" : "Start the camera";
  element("camera").disabled = state === "busy";
  element("measure").disabled = state !== "idle";
  element("measure").hidden = state === "watching" && !element("flip").hidden;
}

/** Runs the work, and meanwhile follows the channel and reports. */
async function run(device, work) {
  [current, problem.textContent] = [device, ""];
  setButtons("busy");
  showReport();
  let timer;
  let isWorking = true;
  const syncLater = () => {
    if (isWorking) timer = setTimeout(() => sync(device).then(syncLater), 1000 * SYNC_SECONDS);
  };
  try {
    await device.load();
    syncLater();
    await work(device);
  } catch (error) {
    problem.textContent = explain(error);
  }
  isWorking = false;
  clearTimeout(timer);
  element("flip").hidden = true;
  setButtons("idle");
  if (device.frames > device.reported) await sync(device);
}

async function watchCamera(device) {
  let recent = null;
  const onFrame = (faces, ms) => {
    device.frames++;
    showFrame(faces, faces.length ? "" : "Looking for a face…");
    const now = performance.now();
    if (!recent) {
      setButtons("watching");
      hasSeveralCameras().then((several) => {
        element("flip").hidden = !(several && stopCamera);
        if (stopCamera) setButtons("watching");
      });
    } else {
      recent.frames++;
      recent.ms += ms;
      if (now - recent.since < FIGURES_MS) return;
      show("delivered", number((1000 * recent.frames) / (now - recent.since)));
      showSpeed(recent.ms, recent.frames);
    }
    recent = { since: now, frames: 0, ms: 0 };
  };
  show("hint", "Starting the camera…");
  try {
    do {
      stopCamera = new AbortController();
      await watch(screen, device.aligner, facingMode, stopCamera.signal, onFrame);
    } while (stopCamera.signal.reason === "flip");
  } finally {
    stopCamera = null;
    element("viewer").toggleAttribute("data-pictured", false);
    showFace([]);
    show("hint", "The camera is off.");
  }
}

async function measureDevice(device) {
  const total = { ms: 0, frames: 0 };
  show("delivered", "–");
  await device.client.update().catch(() => {}); // the next report tells of any trouble
  await measure(screen.canvas, device.aligner, (faces, ms, frames, fraction) => {
    device.frames += frames;
    total.frames += frames;
    total.ms += ms;
    showFrame(faces, `Measuring… ${Math.round(100 * fraction)}%`);
    showSpeed(total.ms, total.frames);
  });
  show("hint", `Measured ${counted(total.frames, "frame")}.`);
}

element("camera").addEventListener("click", () =>
  stopCamera ? stopCamera.abort() : run(camera, watchCamera),
);
element("flip").addEventListener("click", () => {
  facingMode = facingMode === "user" ? "environment" : "user";
  stopCamera?.abort("flip");
});
element("measure").addEventListener("click", () => run(testPicture, measureDevice));
// A second link, opened in the same tab, differs only after the #.
addEventListener("hashchange", () => location.reload());

try {
  const link = readLink();
  show("reference", link.follow);
  camera = new Device(link);
  testPicture = camera.forTestPicture();
  current = cameraIsOffered ? camera : testPicture;
  element("camera").hidden = !cameraIsOffered;
  element("measure").classList.toggle("primary", !cameraIsOffered);
  await current.load();
  showFace([]);
  show("hint", cameraIsOffered ? "Start the camera to see the points on your face." : NO_HTTPS);
  setButtons("idle");
} catch (error) {
  show("hint", "No model is loaded.");
  problem.textContent = explain(error);
}
