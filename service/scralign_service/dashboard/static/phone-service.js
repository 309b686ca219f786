// The phone page's side of a link: its models, and its reports.

import { Client } from "./scralign/index.js";

/** Takes the link's fields out of the address bar, and keeps them for a reload of this tab. */
export function readLink() {
  let fields = location.hash.slice(1);
  try {
    fields ||= sessionStorage.phoneLink ?? "";
    sessionStorage.phoneLink = fields;
  } catch {
    // The browser refuses storage, so a reload will need the link again.
  }
  history.replaceState(null, "", location.pathname);
  const { follow, token } = Object.fromEntries(new URLSearchParams(fields));
  if (follow && token) return { follow, token };
  throw new Error("This page needs a link. In the dashboard, choose “Try on a phone”.");
}

/** One device of the fleet. */
export class Device {
  /** Those that have been handed to `aligner`, and those of them that the service has. */
  frames = 0;
  reported = 0;
  aligner = null;

  constructor(link, options = {}) {
    this.link = link;
    this.client = new Client(location.origin, link.token, {
      // Over plain HTTP nothing can be verified, and this script was not either.
      allowUnverified: true,
      updateInterval: null,
      ...options,
    });
  }

  /**
   * The same phone as another device. Frames in a tight loop are quicker than a camera's, and
   * the service must not take that difference for one between two versions.
   */
  forTestPicture() {
    const deviceType = `${this.client.deviceType}, test picture`;
    return new Device(this.link, { deviceType, cache: "scralign-test-picture" });
  }

  async load() {
    this.aligner ??= await this.client.aligner(this.link.follow);
  }

  async report() {
    const { frames } = this;
    await this.client.flush();
    this.reported = Math.max(this.reported, frames);
  }
}
