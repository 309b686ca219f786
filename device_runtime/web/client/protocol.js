// scralign_client.h, which makes the protocol's decisions. Its verdicts become errors here.

import {
  AccessError,
  IntegrityError,
  NotFoundError,
  ServiceError,
  UnreachableError,
} from "../errors.js";
import { c, check, encoder, Scratch, textAt, wordAt } from "../runtime/module.js";
import * as structs from "../runtime/structs.js";

/**
 * @typedef {ReturnType<typeof structs.reference.read>} Reference
 * @typedef {ReturnType<typeof structs.release.read>} Release
 * @typedef {{ status: number, body: Uint8Array<ArrayBuffer> }} Answer
 */

export const MAX_SPOOLED_BATCHES = 2000;

// In the order of scr_verdict, after SCR_VERDICT_ACCEPTED; and of scr_batch_step.
const VERDICTS = [UnreachableError, IntegrityError, AccessError, NotFoundError, ServiceError];
const BATCH_STEPS = /** @type {const} */ (["done", "keep", "drop", "retry"]);

/**
 * @param {number} verdict
 * @param {number} status Of the answer that was judged.
 */
function errorFor(verdict, status) {
  const error = new VERDICTS[verdict - 1](textAt(c.scr_verdict_reason()));
  error.status = status >= 300 ? status : null;
  return error;
}

/** @param {number} verdict */
function accept(verdict, status = 200) {
  if (verdict) throw errorFor(verdict, status);
}

/**
 * @param {Scratch} scratch
 * @param {Answer} answer
 */
function spread(scratch, { status, body }) {
  return [status, scratch.copy(body), body.length];
}

/** @param {string} name Of a C function from a release to text. */
function releaseToText(name) {
  return (/** @type {Release} */ release) =>
    Scratch.during((scratch) => textAt(c[name](structs.release.create(scratch, release))));
}

export const filePath = releaseToText("scr_file_path");
export const signedText = releaseToText("scr_signed_text");
export const writeNote = releaseToText("scr_write_note");

/** @param {{ model: string, channel?: string, version: number }} reference */
export function nameOf({ model, channel, version }) {
  return `${model}@${channel || version}`;
}

/**
 * @param {Release} release
 * @returns {Reference}
 */
export function byNumber(release) {
  return { ...release, channel: "" };
}

/**
 * The same version is equal however it was reached.
 * @param {Release | undefined} one
 * @param {Release} other
 */
export function isSameVersion(one, other) {
  return one?.version === other.version && one.sha256 === other.sha256;
}

/** @param {string} text */
export function parseReference(text) {
  return Scratch.during((scratch) => {
    const reference = structs.reference.create(scratch);
    check(c.scr_reference_parse(scratch.text(text), reference));
    return structs.reference.read(reference);
  });
}

/** @param {Answer} answer One that is not what was asked for. */
export function readRefusal(answer) {
  const verdict = Scratch.during((scratch) => c.scr_read_refusal(...spread(scratch, answer)));
  return errorFor(verdict, answer.status);
}

/** @param {string} token */
export function keyInToken(token) {
  return Scratch.during((scratch) => textAt(c.scr_key_in_token(scratch.text(token))));
}

/** @param {Answer} answer */
export function readKey(answer) {
  return Scratch.during((scratch) => {
    const key = scratch.reserve(4);
    accept(c.scr_read_key(...spread(scratch, answer), key), answer.status);
    return textAt(wordAt(key));
  });
}

/**
 * @param {Reference} reference
 * @param {string} installation
 */
export function lookUpPath(reference, installation) {
  return Scratch.during((scratch) => {
    const asked = structs.reference.create(scratch, reference);
    return textAt(c.scr_look_up_path(asked, scratch.text(installation)));
  });
}

/**
 * @param {Reference} reference
 * @param {string} installation
 * @param {Answer} answer
 */
export function readRelease(reference, installation, answer) {
  return Scratch.during((scratch) => {
    const asked = [structs.reference.create(scratch, reference), scratch.text(installation)];
    const release = structs.release.create(scratch);
    accept(c.scr_read_release(...asked, ...spread(scratch, answer), release), answer.status);
    return structs.release.read(release);
  });
}

/**
 * @param {Release} release
 * @param {boolean} isSigned
 * @param {bigint} highestSequence
 */
export function checkRelease(release, isSigned, highestSequence) {
  Scratch.during((scratch) => {
    const address = structs.release.create(scratch, release);
    accept(c.scr_check_release(address, isSigned, highestSequence));
  });
}

/**
 * @param {Release} release
 * @param {Headers} headers
 */
export function readFileHead(release, headers) {
  Scratch.during((scratch) => {
    const head = ["Content-Type", "ETag"].map((name) => scratch.text(headers.get(name) ?? ""));
    accept(c.scr_read_file_head(structs.release.create(scratch, release), ...head));
  });
}

/**
 * @param {Reference} reference
 * @param {Uint8Array} note
 */
export function readNote(reference, note) {
  return Scratch.during((scratch) => {
    const asked = structs.reference.create(scratch, reference);
    const release = structs.release.create(scratch);
    const verdict = c.scr_read_note(asked, scratch.copy(note), note.length, release);
    return verdict ? undefined : structs.release.read(release);
  });
}

/**
 * Whether to delete each of a cache's files.
 * @param {{ name: string, note: Uint8Array, idleSeconds: number }[]} files
 */
export function findStale(files) {
  return Scratch.during((scratch) => {
    const { size } = structs.cacheEntry;
    const entries = scratch.zeros(files.length * size);
    files.forEach(({ name, note, idleSeconds }, i) => {
      const file = [scratch.text(name), scratch.copy(note), note.length];
      check(c.scr_read_cache_entry(...file, idleSeconds, entries + i * size));
    });
    check(c.scr_mark_stale_entries(entries, files.length));
    return structs.cacheEntry.readArray(entries, files.length).map(({ isStale }) => isStale !== 0);
  });
}

/**
 * @param {Uint8Array} batch
 * @param {Answer} answer
 */
export function readReceipt(batch, answer) {
  return Scratch.during((scratch) => {
    const shorter = scratch.reserve(4);
    const posted = [scratch.copy(batch), batch.length];
    const step = BATCH_STEPS[c.scr_read_receipt(...posted, ...spread(scratch, answer), shorter)];
    return { step, shorter: encoder.encode(textAt(wordAt(shorter))) };
  });
}
