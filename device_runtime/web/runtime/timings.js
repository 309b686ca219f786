// An scr_timings, made truthful under a coarse clock.
//
// With ticks of a millisecond, a frame of 0.2 ms reads as 0 four times in five, and as 1 ms once.
// No single reading is right, but their mean is. So the frames that were too quick for the clock
// all count at their mean.

import { tickNs } from "./clock.js";
import { bytes } from "./module.js";
import { TIMING_BUCKETS } from "./structs.js";

// A longer reading is right to within a fifth, and stays as it is.
const MAX_POOLED_TICKS = 4;

/** @param {number} address */
function fieldsAt(address) {
  const fields = new BigUint64Array(bytes.buffer, address, 1 + TIMING_BUCKETS);
  return { total: fields, buckets: fields.subarray(1) };
}

/** @param {number} address */
export function poolQuickFrames(address) {
  const { total, buckets } = fieldsAt(address);
  const tick = tickNs();
  let frames = 0;
  let ticks = 0;
  for (let i = 0; i < TIMING_BUCKETS; i++) {
    const reading = Math.round(2 ** ((i + 0.5) / 16) / tick);
    if (reading > MAX_POOLED_TICKS) break;
    frames += Number(buckets[i]);
    ticks += Number(buckets[i]) * reading;
    buckets[i] = 0n;
  }
  if (!frames) return;
  // Frames that saw no tick at all share one, or they would seem infinitely fast.
  if (!ticks) total[0] += BigInt(tick);
  const meanNs = ((ticks || 1) * tick) / frames;
  buckets[Math.max(0, Math.ceil(16 * Math.log2(meanNs)) - 1)] += BigInt(frames);
}

/**
 * @param {number} address
 * @returns {import("../index.js").Timings}
 */
export function readTimings(address) {
  const { total, buckets } = fieldsAt(address);
  const filled = Array.from(buckets, (frames, i) => [i, Number(frames)]).filter(([, n]) => n);
  return {
    frames: filled.reduce((sum, [, frames]) => sum + frames, 0),
    totalNs: Number(total[0]),
    buckets: Object.fromEntries(filled),
  };
}
