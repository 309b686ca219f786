// The WebAssembly module, which exports scralign.h and scralign_client.h, and its memory.

import { InputError, ModelError, messageOf, ScralignError } from "../errors.js";
import { node } from "../node.js";
import { nowNs } from "./clock.js";
import { Loan } from "./lending.js";

// A module of one function, which takes relaxed SIMD's dot product of three zero vectors.
const RELAXED_PROBE = Uint8Array.from(
  "0061736d010000000105016000017b030201000a130111004100fd0f4100fd0f4100fd0ffd93020b".match(/../g) ??
    [],
  (digits) => Number.parseInt(digits, 16),
);
const ERROR_ARGUMENT = 1;
const ERROR_MEMORY = 5;
const REALTIME_CLOCK = 0;

/**
 * The C functions, once `start` has resolved.
 * @type {Record<string, (...values: (number | bigint | boolean)[]) => number>}
 */
export let c;
/**
 * Both are replaced whenever the memory grows, which any call of C may make it do.
 * @type {DataView<ArrayBuffer>}
 */
export let view;
/** @type {Uint8Array<ArrayBuffer>} */
export let bytes;

/** @type {Float32Array<ArrayBuffer>} */
let floats;
/** @type {WebAssembly.Memory} */
let memory;
/** @type {Promise<void> | undefined} */
let starting;
/** @type {Loan | undefined} */
let loan;

export function start() {
  starting ??= instantiate().catch((error) => {
    starting = undefined;
    throw new ScralignError(`the WebAssembly module did not load: ${messageOf(error)}`, {
      cause: error,
    });
  });
  return starting;
}

async function instantiate() {
  const url = WebAssembly.validate(RELAXED_PROBE)
    ? new URL("../scralign-relaxed.wasm", import.meta.url)
    : new URL("../scralign.wasm", import.meta.url);
  const { instance } = await WebAssembly.instantiate(await readLocation(url), {
    env: { emscripten_notify_memory_growth: renewViews, scr_fetch_pixels: fetchPixels },
    wasi_snapshot_preview1: SYSTEM_CALLS,
  });
  memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
  c = /** @type {typeof c} */ (instance.exports);
  renewViews();
  c._initialize();
}

function renewViews() {
  view = new DataView(memory.buffer);
  bytes = new Uint8Array(memory.buffer);
  floats = new Float32Array(memory.buffer);
}

/** @type {(corner: number, rowBytes: number, rows: number, stride: number) => void} */
const fetchPixels = (corner, rowBytes, rows, stride) =>
  loan?.fetch(bytes, corner, rowBytes, rows, stride);

/** @type {Record<string, (...values: number[]) => number>} */
const SYSTEM_CALLS = {
  clock_time_get(clock, _precision, address) {
    const ns = clock === REALTIME_CLOCK ? Date.now() * 1e6 : nowNs();
    view.setBigUint64(address, BigInt(ns), true);
    return 0;
  },
  random_get(address, size) {
    crypto.getRandomValues(bytes.subarray(address, address + size));
    return 0;
  },
  environ_sizes_get(countAddress, sizeAddress) {
    view.setUint32(countAddress, 0, true);
    view.setUint32(sizeAddress, 0, true);
    return 0;
  },
  environ_get: () => 0,
};

/** @param {string | URL} location A URL; in Node, also a path. */
export async function readLocation(location) {
  if (node && !/^(https?|data|blob):/i.test(String(location))) {
    const isUrl = /^file:/i.test(String(location));
    return node.getBuiltinModule("fs").promises.readFile(isUrl ? new URL(location) : location);
  }
  const response = await fetch(location);
  if (!response.ok) throw new Error(`the server answered with status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** @param {number} status An scr_status. */
export function check(status) {
  if (!status) return;
  const message = textAt(c.scr_last_error());
  if (status === ERROR_MEMORY) throw new ScralignError(message);
  throw status === ERROR_ARGUMENT ? new InputError(message) : new ModelError(message);
}

export const encoder = new TextEncoder();
export const decoder = new TextDecoder();

/** @param {number} address Of a C string. NULL gives an empty one. */
export function textAt(address) {
  return address ? decoder.decode(bytes.subarray(address, bytes.indexOf(0, address))) : "";
}

/** @param {number} address Of a pointer or an int32_t. */
export function wordAt(address) {
  return view.getInt32(address, true);
}

/**
 * @param {number} address
 * @param {number} length
 */
export function floatsAt(address, length) {
  return floats.slice(address >> 2, (address >> 2) + length);
}

/** Memory for the arguments and results of C calls. */
export class Scratch {
  /** @type {number[]} */
  #addresses = [];
  #isLending = false;

  /**
   * Frees the memory when `work` ends.
   * @template T
   * @param {(scratch: Scratch) => T} work
   */
  static during(work) {
    const scratch = new Scratch();
    try {
      return work(scratch);
    } finally {
      for (const address of scratch.#addresses) c.free(address);
      if (scratch.#isLending) loan = undefined;
    }
  }

  /** @param {number} size */
  reserve(size) {
    const address = size < 2 ** 31 ? c.malloc(size || 1) : 0;
    if (!address) throw new ScralignError(`out of memory: there is no room for ${size} bytes`);
    this.#addresses.push(address);
    return address;
  }

  /** @param {number} size */
  zeros(size) {
    const address = this.reserve(size);
    bytes.fill(0, address, address + size);
    return address;
  }

  /** @param {ArrayBufferView} data */
  copy(data) {
    const address = this.reserve(data.byteLength);
    bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    return address;
  }

  /**
   * Like `copy`, for an image, of which only the parts that the runtime reads are copied.
   * @param {ArrayBufferView} data
   */
  lend(data) {
    const address = this.reserve(data.byteLength);
    loan = new Loan(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    this.#isLending = true;
    return address;
  }

  /** @param {string | undefined} text Undefined gives NULL. */
  text(text) {
    // C would end the text at a NUL, and take its start for the whole.
    return text === undefined ? 0 : this.copy(encoder.encode(`${text.replaceAll("\0", "\x01")}\0`));
  }
}

/** @type {FinalizationRegistry<() => void>} */
const abandoned = new FinalizationRegistry((free) => free());

/** An object of the C library, which is freed by `close` or after it is collected. */
export class Handle {
  #address;
  #name;

  /**
   * @param {"model" | "aligner" | "tracker"} name
   * @param {(result: number) => number} create Calls the C function that makes one.
   */
  constructor(name, create) {
    this.#name = name;
    this.#address = Scratch.during((scratch) => {
      const result = scratch.reserve(4);
      check(create(result));
      return wordAt(result);
    });
    abandoned.register(this, c[`scr_${name}_free`].bind(null, this.#address), this);
  }

  get address() {
    if (!this.#address) throw new InputError(`the ${this.#name} is closed`);
    return this.#address;
  }

  close() {
    abandoned.unregister(this);
    c[`scr_${this.#name}_free`](this.#address);
    this.#address = 0;
  }
}
