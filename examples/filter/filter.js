// Draws glasses on each face that the camera sees, turned by the head's pose.

import { Aligner, Tracker } from "../../device_runtime/web/index.js";

const MODEL = "../../device_runtime/swift/Sources/ScralignFaceModel/face68.scrm";

const canvas = document.querySelector("canvas");
const context = canvas.getContext("2d");
const status = document.querySelector("p");

// The glasses are paths in the head's frame: x right, y down and z backward, where the outer
// corners of the eyes are at x = ±0.5.
const lens = (side) =>
  Array.from({ length: 33 }, (_, step) => {
    const angle = (step * Math.PI) / 16;
    return [side * (0.36 + 0.27 * Math.cos(angle)), 0.03 + 0.22 * Math.sin(angle), -0.22];
  });
const arm = (side) => [
  [side * 0.63, 0, -0.22],
  [side * 0.76, 0, 0.55],
];
const BRIDGE = [
  [-0.09, 0, -0.22],
  [0.09, 0, -0.22],
];

function drawGlasses(face) {
  const [right, left] = [36, 45].map((point) => [
    face.points[2 * point],
    face.points[2 * point + 1],
    face.depths[point],
  ]);
  // With depth, the distance between the eyes does not shrink as the head turns.
  const scale = Math.hypot(...left.map((value, axis) => value - right[axis]));
  const turn = face.pose.matrix;
  const project = ([x, y, z], axis) =>
    (left[axis] + right[axis]) / 2 +
    scale * (turn[3 * axis] * x + turn[3 * axis + 1] * y + turn[3 * axis + 2] * z);

  const nearSides = [-1, 1].filter((side) => side * face.pose.yaw < 5);
  context.beginPath();
  for (const path of [lens(-1), lens(1), BRIDGE, ...nearSides.map(arm)]) {
    context.moveTo(project(path[0], 0), project(path[0], 1));
    for (const point of path) context.lineTo(project(point, 0), project(point, 1));
  }
  context.lineWidth = scale / 16;
  context.lineCap = "round";
  context.strokeStyle = "#d81b60";
  context.fillStyle = "#0288d155";
  context.fill();
  context.stroke();
}

async function start() {
  const tracker = new Tracker(await Aligner.load(MODEL));
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
  await video.play();

  video.requestVideoFrameCallback(function onFrame(milliseconds) {
    const faces = tracker.update(video, milliseconds / 1000);
    [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
    context.drawImage(video, 0, 0);
    faces.forEach(drawGlasses);
    status.textContent = `Faces: ${faces.length}`;
    video.requestVideoFrameCallback(onFrame);
  });
}

start().catch((error) => {
  status.textContent = error.message;
});
