// What the pages that run a model share.

import { Aligner } from "./scralign/index.js";

/** It supplies boxes for a model that has no detector. */
export const loadBundledModel = () => Aligner.load(new URL("bundled.scrm", import.meta.url));

/** Three significant digits, or all those before the point, as on the other pages. */
export const number = (value) =>
  value.toLocaleString("en", {
    maximumFractionDigits: value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2,
  });

export const duration = (ms) => (ms < 1 ? `${number(1000 * ms)}\u00a0µs` : `${number(ms)}\u00a0ms`);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
