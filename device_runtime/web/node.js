// Node's own modules, fetched by a call so that a bundler finds no import to resolve.

/**
 * @typedef {object} Files
 * @property {(path: string | URL) => Promise<Uint8Array<ArrayBuffer>>} readFile
 * @property {(path: string, bytes: Uint8Array, options: object) => Promise<void>} writeFile
 * @property {(path: string, options: object) => Promise<unknown>} mkdir
 * @property {(path: string, options: object) => Promise<void>} rm
 * @property {(from: string, to: string) => Promise<void>} rename
 * @property {(from: string, to: string) => Promise<void>} link
 * @property {(path: string) => Promise<string[]>} readdir
 * @property {(path: string) => Promise<{ mtimeMs: number }>} stat
 *
 * @typedef {object} Modules
 * @property {{ promises: Files }} fs
 * @property {{ homedir(): string, type(): string }} os
 * @property {{ resolve(...parts: string[]): string, dirname(path: string): string }} path
 *
 * @typedef {object} Process
 * @property {<Name extends keyof Modules>(name: Name) => Modules[Name]} getBuiltinModule
 * @property {Record<string, string | undefined>} env
 * @property {{ node: string }} versions
 * @property {(event: string, listener: () => void) => void} once
 * @property {(event: string, listener: () => void) => void} off
 */

const { process } = /** @type {{ process?: Process }} */ (globalThis);

/** Undefined in a browser. */
export const node = process?.getBuiltinModule && process;
