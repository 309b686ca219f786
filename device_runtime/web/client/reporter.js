// Moves what aligners record into the spool, and from there to the service.

import { AccessError, UnreachableError } from "../errors.js";
import { node } from "../node.js";
import { c, check, encoder, Scratch, textAt, wordAt } from "../runtime/module.js";
import * as structs from "../runtime/structs.js";
import { poolQuickFrames } from "../runtime/timings.js";
import { PeriodicTask, within } from "./periodic.js";
import { readReceipt, readRefusal } from "./protocol.js";
import { Spool } from "./spool.js";
import { lastName } from "./storage.js";

/** @import { Model } from "../model.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Release } from "./protocol.js" */
/** @import { Storage } from "./storage.js" */

/**
 * @typedef {object} Settings
 * @property {string} installation
 * @property {string} deviceType
 * @property {string | undefined} deviceName
 * @property {string | undefined} os
 * @property {boolean} simulated
 * @property {number} timeout
 * @property {number} telemetryInterval
 * @property {(error: Error) => void} onError
 */

const CLOSE_SECONDS = 5;

export class Reporter {
  #connection;
  #storage;
  #folder;
  #settings;
  #task;
  /** @type {Map<Model, Release>} */
  #watched = new Map();
  /** @type {Map<string, Spool>} */
  #spools = new Map();

  /**
   * @param {Connection} connection
   * @param {Storage} storage
   * @param {string} service
   * @param {Settings} settings
   */
  constructor(connection, storage, service, settings) {
    this.#connection = connection;
    this.#storage = storage;
    this.#folder = `spool/${service}`;
    this.#settings = settings;
    this.installation = settings.installation;
    this.#task = new PeriodicTask(
      () => this.#sendAll(),
      settings.onError,
      () => this.#collect(),
    );
    this.#task.repeat(settings.telemetryInterval);
    node?.once("beforeExit", this.#onExit);
    globalThis.document?.addEventListener("visibilitychange", this.#onHidden);
    globalThis.addEventListener?.("pagehide", this.#onHidden);
  }

  /**
   * @param {Model} model
   * @param {Release} release
   */
  watch(model, release) {
    this.#watched.set(model, release);
    // What an earlier run left behind. The spool is then known to be empty.
    if (!this.#spools.has(release.model)) this.#task.requestInBackground();
    this.#spool(release.model);
  }

  /** @param {Model} model One that is about to be closed. */
  forget(model) {
    this.#collect();
    this.#watched.delete(model);
  }

  /**
   * @param {Release} release
   * @param {string} failure
   */
  reportFailure(release, failure) {
    this.#spool(release.model).add(this.#takeBatch(release, undefined, failure));
    // A roll-out can be halted the sooner.
    this.#task.requestInBackground();
  }

  flush() {
    this.#collect();
    return this.#task.request();
  }

  async close() {
    this.#task.stop();
    node?.off("beforeExit", this.#onExit);
    globalThis.document?.removeEventListener("visibilitychange", this.#onHidden);
    globalThis.removeEventListener?.("pagehide", this.#onHidden);
    const tooSlow = () => new UnreachableError("timings were not sent yet: the service is slow");
    await within(this.flush(), CLOSE_SECONDS, tooSlow).catch(this.#settings.onError);
    this.#connection.close();
    for (const spool of this.#spools.values()) await spool.settle();
  }

  #onExit = () => this.close();

  // A page may get no further turn, so it posts at once. The service then knows the spool's copy for
  // a repeat, provided that no long queue comes between the two.
  #onHidden = (/** @type {Event} */ event) => {
    if (event.type !== "pagehide" && !document.hidden) return;
    this.#collect((batch) =>
      this.#connection.postBatch(batch, { keepalive: true }).catch(() => {}),
    );
    this.#task.requestInBackground();
  };

  /** @param {(batch: Uint8Array<ArrayBuffer>) => void} [onFirstInSpool] */
  #collect(onFirstInSpool) {
    for (const [model, release] of this.#watched) {
      const batch = this.#takeBatch(release, model);
      if (!batch.length) continue;
      const spool = this.#spool(release.model);
      if (spool.isEmpty) onFirstInSpool?.(batch);
      spool.add(batch);
    }
  }

  /**
   * Empty if there is nothing to report.
   * @param {Release} release
   * @param {Model} [model]
   * @param {string} [failure]
   */
  #takeBatch(release, model, failure) {
    const { deviceType, deviceName, os, simulated } = this.#settings;
    return Scratch.during((scratch) => {
      const report = structs.report.create(scratch);
      if (model) check(c.scr_aligner_take_report(model.aligner.address, report));
      const { frame, detection, alignment } = structs.report.read(report);
      for (const timings of [frame, detection, alignment]) poolQuickFrames(timings);
      const labels = structs.batchLabels.create(scratch, {
        model: scratch.text(release.model),
        version: release.version,
        deviceType: scratch.text(deviceType),
        installation: scratch.text(this.installation),
        os: scratch.text(os),
        failure: scratch.text(failure),
        simulated: simulated ? 1 : 0,
        deviceName: scratch.text(deviceName),
      });
      const json = scratch.reserve(4);
      check(c.scr_report_batch(report, labels, json));
      return encoder.encode(textAt(wordAt(json)));
    });
  }

  /** @param {string} model */
  #spool(model) {
    const spool = this.#spools.get(model) ?? new Spool(this.#storage, `${this.#folder}/${model}`);
    this.#spools.set(model, spool);
    return spool;
  }

  async #sendAll() {
    const drain = (/** @type {Spool} */ spool) =>
      spool.drain((batch) => this.#send(batch), this.#settings.timeout);
    for (const spool of this.#spools.values()) await drain(spool);
    for (const folder of await this.#storage.list(this.#folder)) {
      if (this.#spools.has(lastName(folder))) continue;
      await drain(new Spool(this.#storage, folder)).catch((error) => {
        // This token may be for another model.
        if (!(error instanceof AccessError)) throw error;
      });
    }
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} batch
   * @returns {Promise<void>}
   */
  async #send(batch) {
    const answer = await this.#connection.postBatch(batch);
    const { step, shorter } = readReceipt(batch, answer);
    if (step === "retry") return this.#send(shorter);
    if (step === "keep") throw readRefusal(answer);
    if (step === "drop") this.#settings.onError(readRefusal(answer));
  }
}
