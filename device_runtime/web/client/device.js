// What a device says about itself: its kind and its engine, and nothing that would single it out.

import { refusal } from "../arguments.js";
import { node } from "../node.js";

/** @import { Storage } from "./storage.js" */

/**
 * The first that matches counts, since each browser also names those that came before it.
 * @type {Record<string, RegExp>}
 */
const BROWSERS = {
  Edge: /Edg(?:A|iOS)?\/(\d{1,4})/,
  Opera: /OPR\/(\d{1,4})/,
  "Samsung Internet": /SamsungBrowser\/(\d{1,4})/,
  Firefox: /(?:Firefox|FxiOS)\/(\d{1,4})/,
  Chrome: /(?:Chrome|CriOS)\/(\d{1,4})/,
  Safari: /Version\/(\d{1,4}\.\d{1,2})/,
  WebKit: /AppleWebKit\/(\d{1,4})/,
};
/** @type {Record<string, RegExp>} */
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Chromebook: /CrOS/,
  Mac: /Macintosh/,
  Windows: /Windows/,
  Linux: /Linux/,
};

/** A browser's version stands for the system's, which browsers no longer tell truly. */
export function describeDevice() {
  if (node) {
    const system = node.getBuiltinModule("os").type();
    return { deviceType: `${system} Node`, os: `Node ${Number.parseInt(node.versions.node, 10)}` };
  }
  const { userAgent, maxTouchPoints } = navigator;
  const first = (/** @type {Record<string, RegExp>} */ patterns) =>
    Object.keys(patterns).find((name) => patterns[name].test(userAgent));
  const browser = first(BROWSERS);
  const system = first(SYSTEMS) ?? "Other";
  // An iPad says that it is a Mac.
  const kind = system === "Mac" && maxTouchPoints > 1 ? "iPad" : system;
  return {
    deviceType: `${kind} ${browser ?? "browser"}`,
    os: browser && `${browser} ${BROWSERS[browser].exec(userAgent)?.[1]}`,
  };
}

/**
 * @param {string} name
 * @param {string} label
 */
export function checkedLabel(name, label) {
  if (typeof label === "string" && /^(?:[^\p{C}\p{Z}]| ){1,64}$/u.test(label)) return label;
  throw refusal(name, "1 to 64 printable characters", label);
}

/** @param {ArrayBuffer} buffer */
export function hexadecimal(buffer) {
  return Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function randomId() {
  return hexadecimal(crypto.getRandomValues(new Uint8Array(16)).buffer);
}

/**
 * A random id, made on first use.
 * @param {Storage} storage
 */
export async function readInstallation(storage) {
  const fresh = randomId();
  await storage.create("installation", fresh);
  const kept = (await storage.readText("installation")).trim();
  if (/^[0-9a-f]{32}$/.test(kept)) return kept;
  await storage.write("installation", fresh);
  return fresh;
}
