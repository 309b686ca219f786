// Requests to the service. The only module that fetches from it.

import { refusal } from "../arguments.js";
import { InputError, messageOf, UnreachableError } from "../errors.js";
import { node } from "../node.js";
import { filePath, readFileHead, readRefusal } from "./protocol.js";

/** @import { Answer, Release } from "./protocol.js" */

// Far more than any answer but a model's file.
const MAX_ANSWER_BYTES = 1 << 20;
// A browser hides a redirect's status.
const REDIRECT = 307;

export class Connection {
  #token;
  #timeout;
  #closing = new AbortController();

  /**
   * @param {string | URL} url In a page, it may be relative.
   * @param {string} token
   * @param {number} timeout The longest silence, in seconds.
   */
  constructor(url, token, timeout) {
    if (typeof token !== "string" || !/^[!-~]+$/.test(token)) {
      throw new InputError("the token must be printable ASCII without spaces");
    }
    this.url = parseUrl(url);
    this.#token = token;
    this.#timeout = timeout;
  }

  /** Ends the requests under way, and refuses later ones. */
  close() {
    this.#closing.abort(new Error("the client is closed"));
  }

  /** @param {string} path */
  get(path) {
    return this.#ask(path, {}, MAX_ANSWER_BYTES);
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} batch
   * @param {{ keepalive?: boolean }} options With `keepalive`, it outlives the page.
   */
  postBatch(batch, options = {}) {
    const headers = {
      "Content-Type": "application/json",
      "Scralign-Sent-At": String(Math.floor(Date.now() / 1000)),
    };
    const request = { method: "POST", body: batch, headers, ...options };
    return this.#ask("/v1/telemetry", request, MAX_ANSWER_BYTES);
  }

  /**
   * The file as it came, but not much of one that is too long.
   * @param {Release} release
   */
  async download(release) {
    const limit = Math.max(release.sizeBytes, MAX_ANSWER_BYTES);
    const answer = await this.#ask(filePath(release), {}, limit);
    if (answer.status !== 200) throw readRefusal(answer);
    readFileHead(release, answer.headers);
    return answer.body;
  }

  /**
   * @param {string} path
   * @param {RequestInit} request
   * @param {number} limit It stops reading once it has more bytes than this.
   * @returns {Promise<Answer & { headers: Headers }>}
   */
  async #ask(path, request, limit) {
    const ending = new AbortController();
    const closing = this.#closing.signal;
    const end = () => ending.abort(closing.reason ?? new Error(`silent for ${this.#timeout} s`));
    let timer = setTimeout(end, this.#timeout * 1000);
    closing.addEventListener("abort", end);
    try {
      closing.throwIfAborted();
      const response = await fetch(this.url + path, {
        ...request,
        headers: { ...request.headers, Authorization: `Bearer ${this.#token}` },
        cache: "no-store",
        credentials: "omit",
        redirect: "manual",
        signal: ending.signal,
      });
      const body = await readBody(response, limit, () => {
        clearTimeout(timer);
        timer = setTimeout(end, this.#timeout * 1000);
      });
      return { status: response.status || REDIRECT, body, headers: response.headers };
    } catch (error) {
      // A browser does not say which of the two it was.
      const mayBeCors = !node && !ending.signal.aborted && !this.url.startsWith(location.origin);
      const cors = mayBeCors ? `, or does not allow the origin ${location.origin}` : "";
      const cause = messageOf(ending.signal.reason ?? Object(error).cause ?? error);
      throw new UnreachableError(`the service at ${this.url} did not answer${cors}: ${cause}`);
    } finally {
      clearTimeout(timer);
      closing.removeEventListener("abort", end);
    }
  }
}

/**
 * @param {Response} response
 * @param {number} limit
 * @param {() => void} onChunk
 */
async function readBody(response, limit, onChunk) {
  const reader = response.body?.getReader();
  const chunks = [];
  let size = 0;
  while (reader) {
    const { value } = await reader.read();
    if (!value) break;
    onChunk();
    chunks.push(value);
    size += value.length;
    if (size > limit) await reader.cancel();
  }
  const body = new Uint8Array(size);
  for (const chunk of chunks.reverse()) {
    size -= chunk.length;
    body.set(chunk, size);
  }
  return body;
}

/** @param {string | URL} url */
function parseUrl(url) {
  try {
    const address = new URL(url, globalThis.location?.href);
    const isPlain = !(address.username || address.password || address.search || address.hash);
    if (url && /^https?:$/.test(address.protocol) && isPlain) {
      return address.href.replace(/\/+$/, "");
    }
  } catch {}
  // Without any password that it holds.
  const shown = typeof url === "string" ? url.replace(/\/\/.*@/, "//") : url;
  throw refusal("the url", "an http:// or https:// address with no user or query", shown);
}
