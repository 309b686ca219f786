import { checkOptions, refusal } from "../arguments.js";
import { InputError, IntegrityError, UnreachableError } from "../errors.js";
import { node } from "../node.js";
import { start } from "../runtime/module.js";
import { Cache } from "./cache.js";
import { Connection } from "./connection.js";
import { Database } from "./database.js";
import { checkedLabel, describeDevice, readInstallation } from "./device.js";
import { Folder } from "./folder.js";
import { Follower } from "./follower.js";
import { nameOf, parseReference } from "./protocol.js";
import { Reporter } from "./reporter.js";
import { Source } from "./source.js";
import { Storage } from "./storage.js";
import { canVerify, UNVERIFIED, VERIFYING } from "./verifier.js";

/** @import * as api from "../index.js" */

// A timer fires at once if it is set for longer.
const MAX_SECONDS = 2_000_000;

/** @param {api.ClientOptions} options */
function readSettings(options) {
  const device = describeDevice();
  const {
    deviceType = device.deviceType,
    deviceName,
    publicKey,
    allowUnverified = false,
    cache,
    timeout = 30,
    startTimeout = 2,
    updateInterval = 300,
    telemetry = true,
    telemetryInterval = 60,
    simulated = false,
    onError = warn,
  } = options;
  const durations = {
    timeout,
    startTimeout,
    updateInterval: updateInterval ?? 1,
    telemetryInterval,
  };
  const switches = { allowUnverified, telemetry, simulated };
  const settings = {
    ...durations,
    ...switches,
    updateInterval,
    deviceType: checkedLabel("deviceType", deviceType),
    deviceName: deviceName === undefined ? undefined : checkedLabel("deviceName", deviceName),
    publicKey: publicKey === undefined ? undefined : String(publicKey).trim(),
    cache,
    // Later, so that a listener that throws leaves nothing half done.
    onError: (/** @type {Error} */ error) => queueMicrotask(() => onError(error)),
  };
  checkOptions(options, Object.keys(settings));
  for (const [name, seconds] of Object.entries(durations)) {
    if (!(typeof seconds === "number" && seconds > 0 && seconds <= MAX_SECONDS)) {
      throw refusal(name, `a positive number of seconds, at most ${MAX_SECONDS}`, seconds);
    }
  }
  for (const [name, value] of Object.entries(switches)) {
    if (typeof value !== "boolean") throw refusal(name, "true or false", value);
  }
  if (settings.publicKey !== undefined && !/^[A-Za-z0-9+/]{43}=$/.test(settings.publicKey)) {
    throw refusal("publicKey", "the 44 characters of `scralign token public-key`", publicKey);
  }
  if (cache !== undefined && !(cache && typeof cache === "string")) {
    throw refusal("cache", "a name", cache);
  }
  if (typeof onError !== "function") throw refusal("onError", "a function", onError);
  return { ...settings, os: device.os };
}

/** @param {Error} error */
function warn(error) {
  // Being offline is ordinary.
  if (!(error instanceof UnreachableError)) console.warn(`scralign: ${error.message}`);
}

/** @implements {api.Client} */
export class Client {
  #settings;
  #token;
  #connection;
  /** @type {Promise<{ source: Source | undefined, reporter: Reporter | undefined }> | undefined} */
  #opening;
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {Map<string, Follower>} */
  #followers = new Map();

  /**
   * @param {string | URL} url
   * @param {string} token
   * @param {api.ClientOptions} options
   */
  constructor(url, token, options = {}) {
    this.#settings = readSettings(options);
    this.#token = token;
    this.#connection = new Connection(url, token, this.#settings.timeout);
    this.deviceType = this.#settings.deviceType;
  }

  /** @type {api.Client["aligner"]} */
  async aligner(name) {
    if (typeof name !== "string") throw refusal("the reference", 'like "face@stable"', name);
    const { source, reporter } = await this.#parts();
    const reference = parseReference(name);
    if (!source) {
      throw new IntegrityError(
        "models cannot be verified here, for lack of WebCrypto's Ed25519: serve the page over HTTPS to a current browser, or pass allowUnverified",
      );
    }
    const { onError, startTimeout, updateInterval } = this.#settings;
    const follower =
      this.#followers.get(nameOf(reference)) ?? new Follower(reference, source, reporter, onError);
    this.#followers.set(nameOf(reference), follower);
    const aligner = await follower.aligner(startTimeout);
    if (updateInterval && reference.channel) follower.task.repeat(updateInterval);
    return aligner;
  }

  async installation() {
    return (await this.#parts()).reporter?.installation ?? null;
  }

  canVerify() {
    return canVerify();
  }

  async update() {
    await this.#parts();
    const serving = [...this.#followers.values()].filter((follower) => follower.isServing);
    const outcomes = await Promise.allSettled(serving.map(({ task }) => task.request()));
    for (const outcome of outcomes) {
      if (outcome.status === "rejected") throw outcome.reason;
    }
  }

  async flush() {
    await (await this.#parts()).reporter?.flush();
  }

  close() {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close() {
    const parts = await this.#opening?.catch(() => {});
    for (const { task } of this.#followers.values()) task.stop();
    await parts?.reporter?.close();
    this.#connection.close();
  }

  async #parts() {
    await start();
    if (this.#closing) throw new InputError("the client is closed");
    this.#opening ??= this.#open();
    return this.#opening;
  }

  async #open() {
    const { cache, telemetry, allowUnverified, publicKey } = this.#settings;
    const storage = new Storage(node ? new Folder(node, cache) : new Database(cache ?? "scralign"));
    const service = encodeURIComponent(this.#connection.url);
    const sourceWith = (/** @type {typeof VERIFYING} */ verifier, /** @type {Storage} */ files) =>
      new Source(this.#connection, new Cache(files, service), verifier, {
        token: this.#token,
        publicKey,
      });
    let source;
    if (await canVerify()) source = sourceWith(VERIFYING, storage);
    else if (allowUnverified) source = sourceWith(UNVERIFIED, new Storage());
    if (!telemetry) return { source, reporter: undefined };
    const settings = { ...this.#settings, installation: await readInstallation(storage) };
    return { source, reporter: new Reporter(this.#connection, storage, service, settings) };
  }
}
