// The JavaScript half of test_client.py: one app at a time, which has a Client.

import { Database } from "../../device_runtime/web/client/database.js";
import { Client, Tracker } from "../../device_runtime/web/index.js";

const BLANK = { data: new Uint8Array(64 * 64), width: 64, height: 64, format: "grey" };

let client;
let aligner;
let tracker;
let errors;

/** The version that runs, or the error. */
export async function start(url, token, reference, options) {
  errors = [];
  tracker = undefined;
  try {
    const onError = (error) => errors.push(`${error.name}: ${error.message}`);
    client = new Client(url, token, { onError, ...options });
    aligner = await client.aligner(reference);
    return aligner.version;
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
}

export function stop() {
  return client?.close();
}

export async function update() {
  await client.update().catch(() => {});
  return aligner.version;
}

export function state() {
  return { version: aligner.version, errors, deviceType: client.deviceType };
}

export async function identity() {
  return { installation: await client.installation(), canVerify: await client.canVerify() };
}

export function runFrames(count) {
  for (let i = 0; i < count; i++) aligner.align(BLANK, [8, 8, 56, 56]);
}

/** The status of the refusal, if there is one. */
export function flush() {
  return client.flush().catch((error) => ({ status: error.status }));
}

/** Several clients on the same cache, as in several tabs, drain its spool at once. */
export async function flushTogether(url, token, options, count) {
  const clients = Array.from({ length: count }, () => new Client(url, token, options));
  await Promise.all(clients.map((each) => each.flush()));
  await Promise.all(clients.map((each) => each.close()));
}

export async function trackedIds(file, side) {
  tracker ??= new Tracker(aligner);
  const frame = { data: await fetchFile(file), width: side, height: side, format: "grey" };
  return tracker.update(frame, performance.now() / 1000).map((face) => face.id);
}

export function hide() {
  dispatchEvent(new Event("pagehide"));
}

export function store(cache, path, text) {
  return new Database(cache).write(path, new TextEncoder().encode(text));
}

export function list(cache, folder) {
  return new Database(cache).list(folder);
}

/** As in a browser whose user has blocked the site's storage. */
export function blockStorage() {
  indexedDB.open = () => {
    throw new DOMException("denied", "SecurityError");
  };
}

export function unblockStorage() {
  delete indexedDB.open;
}

let coarseNow = 0;
let readings = 0;

/** From now on the clock shows whole milliseconds, and each reading takes `readingMs`. */
export function coarsenClock(readingMs) {
  performance.now = () => {
    readings++;
    coarseNow += readingMs;
    return Math.floor(coarseNow);
  };
}

/** Runs frames at a camera's pace. Gives how often each read the clock. */
export function runPacedFrames(count) {
  readings = 0;
  for (let i = 0; i < count; i++) {
    runFrames(1);
    coarseNow += 33.3717;
  }
  return readings / count;
}
