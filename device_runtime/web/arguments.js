// WebAssembly would quietly turn a wrong argument into 0, so these come first.

import { InputError } from "./errors.js";

/**
 * @param {string} name
 * @param {string} wanted
 * @param {unknown} value
 */
export function refusal(name, wanted, value) {
  const kind = Object.prototype.toString.call(value);
  const text = typeof value === "string" ? JSON.stringify(value.slice(0, 80)) : null;
  return new InputError(
    `${name} must be ${wanted}, not ${text ?? (Object(value) === value ? kind : String(value))}`,
  );
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function number(name, value) {
  if (typeof value !== "number") throw refusal(name, "a number", value);
  return value;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function count(name, value) {
  if (typeof value !== "number" || value !== (value | 0) || value < 0) {
    throw refusal(name, "a whole number from 0 to 2^31 - 1", value);
  }
  return value;
}

/**
 * @param {string} name
 * @param {unknown} values
 * @param {number} length
 */
export function numbers(name, values, length) {
  const list = /** @type {ArrayLike<unknown> | undefined} */ (values);
  if (list?.length !== length) throw refusal(name, `${length} numbers`, values);
  const checked = [];
  for (let i = 0; i < length; i++) checked.push(number(`each of ${name}`, list[i]));
  return checked;
}

/**
 * @param {unknown} options
 * @param {readonly string[]} known
 */
export function checkOptions(options, known) {
  if (!options || typeof options !== "object") throw refusal("the options", "an object", options);
  for (const name in options) {
    if (!known.includes(name)) throw refusal("an option", `one of ${known.join(", ")}`, name);
  }
}
