// SHA-256 and Ed25519, from WebCrypto.

import { encoder } from "../runtime/module.js";
import { hexadecimal } from "./device.js";
import { signedText } from "./protocol.js";

/** @import { Release } from "./protocol.js" */

// The curve's base point. Any valid key would do to ask whether the engine knows Ed25519.
const SOME_KEY = `WG${"ZmZm".repeat(10)}Y=`;

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
}

/** @param {string} key */
async function importKey(key) {
  return crypto.subtle.importKey("raw", fromBase64(key), "Ed25519", false, ["verify"]);
}

/** Not on a plain-HTTP page, nor before Safari 17, Firefox 129 or Chrome 137. */
export function canVerify() {
  return importKey(SOME_KEY).then(
    () => true,
    () => false,
  );
}

/** @param {Uint8Array<ArrayBuffer>} bytes */
async function sha256(bytes) {
  return hexadecimal(await crypto.subtle.digest("SHA-256", bytes));
}

export const VERIFYING = {
  /**
   * @param {string} key
   * @param {Release} release
   */
  async isSigned(key, release) {
    try {
      const text = encoder.encode(signedText(release));
      const signature = fromBase64(release.signature);
      return await crypto.subtle.verify("Ed25519", await importKey(key), signature, text);
    } catch {
      return false;
    }
  },

  /**
   * @param {Uint8Array<ArrayBuffer>} file
   * @param {Release} release
   */
  async isWhole(file, release) {
    return (await sha256(file)) === release.sha256;
  },

  /**
   * Names a key's or a token's place in the cache.
   * @param {string} text
   */
  async fingerprint(text) {
    return (await sha256(encoder.encode(text))).slice(0, 16);
  },
};

/**
 * For `allowUnverified`, with a cache that is only in memory. The loader still checks a file's
 * checksum and structure.
 * @type {typeof VERIFYING}
 */
export const UNVERIFIED = {
  isSigned: async () => true,
  isWhole: async (file, release) => file.length === release.sizeBytes,
  fingerprint: async () => "unverified",
};
