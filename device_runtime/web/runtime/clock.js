// The runtime's clock. Browsers round theirs, by up to a millisecond: longer than a frame takes.

// A test's clock may stand still.
const MAX_READINGS = 500_000;
const STEPS_TO_WATCH = 4;

let lastReading = 0;
let lastNs = 0;
let shortestStepNs = Infinity;
let isWatched = false;

/** Never the same twice, since the runtime takes a time of 0 for a step that did not run. */
export function nowNs() {
  const reading = Math.round(performance.now() * 1e6);
  if (reading > lastReading) shortestStepNs = Math.min(shortestStepNs, reading - lastReading);
  lastReading = reading;
  lastNs = Math.max(reading, lastNs + 1);
  return lastNs;
}

/** The clock's resolution. The first call waits for a few ticks. */
export function tickNs() {
  for (let i = 0, steps = 0; !isWatched && i < MAX_READINGS && steps < STEPS_TO_WATCH; i++) {
    const before = lastReading;
    nowNs();
    if (lastReading > before) steps++;
  }
  isWatched = true;
  return Number.isFinite(shortestStepNs) ? shortestStepNs : 1e6;
}
