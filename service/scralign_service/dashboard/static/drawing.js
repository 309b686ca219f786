// A picture and its faces on a canvas, in the colours that the command line draws them in.

const [SEEN, HIDDEN, BOX] = ["#50ff50", "#ff3cff", "#ffbe00"];
// Across, up, and out of the face: their signs in the pose's matrix, and their colours.
const AXES = [
  [1, "#ff2828"],
  [-1, "#ffffff"],
  [-1, "#008cff"],
];
// In CSS pixels.
const LEAST_RADIUS = 2;

/**
 * A video shows through the canvas, since Chrome gives one that is covered a frame a second.
 * A `box` is outlined too. `scale` is the canvas's pixels for each of the picture's.
 */
export function draw(canvas, picture, faces, { box = null, scale = 1 } = {}) {
  const [width, height] = sizeOf(picture);
  const size = [scale * width, scale * height];
  if (String(size) !== String([canvas.width, canvas.height])) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.clearRect(0, 0, width, height);
  if (!(picture instanceof HTMLVideoElement)) context.drawImage(picture, 0, 0);
  // A canvas has its origin at a pixel's corner, and points have theirs at its centre.
  context.translate(0.5, 0.5);
  const radius = LEAST_RADIUS * Math.min(width / canvas.clientWidth, height / canvas.clientHeight);
  if (box) {
    [context.strokeStyle, context.lineWidth] = [BOX, radius];
    context.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
  }
  for (const face of faces) drawFace(context, face, radius);
}

export const sizeOf = (picture) => [
  picture.videoWidth ?? picture.width,
  picture.videoHeight ?? picture.height,
];

function drawFace(context, { points, visibility, pose, box }, leastRadius) {
  const [side, count] = [box[2] - box[0], points.length / 2];
  // Dots on a small face must not run together.
  const radius = Math.min(Math.max(leastRadius, side / 100), side / 40);
  const centre = [0, 0];
  for (let point = 0; point < count; point++) {
    const [x, y] = points.subarray(2 * point);
    centre[0] += x / count;
    centre[1] += y / count;
    context.fillStyle = visibility && visibility[point] < 0.5 ? HIDDEN : SEEN;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  }
  if (!pose) return;
  [context.lineWidth, context.lineCap] = [1.2 * radius, "round"];
  AXES.forEach(([sign, colour], axis) => {
    const reach = (sign * side) / 2;
    context.strokeStyle = colour;
    context.beginPath();
    context.moveTo(...centre);
    context.lineTo(
      centre[0] + reach * pose.matrix[axis],
      centre[1] + reach * pose.matrix[3 + axis],
    );
    context.stroke();
  });
}
