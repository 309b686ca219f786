// Named bytes that outlast the program if they can. A full disk or a private window must not stop a
// device, so what cannot be stored stays in memory.

import { decoder, encoder } from "../runtime/module.js";

/**
 * Paths have slashes. Any call may reject, as for a path that is absent.
 * @typedef {object} Store
 * @property {(path: string) => Promise<Uint8Array<ArrayBuffer> | undefined>} read
 * @property {(path: string) => Promise<number | undefined>} writtenAt
 * @property {(path: string, bytes: Uint8Array) => Promise<void>} write
 * @property {(path: string, bytes: Uint8Array) => Promise<boolean>} create False if it is there.
 * @property {(path: string) => Promise<void>} remove
 * @property {(folder: string) => Promise<string[]>} list Names, in any order and maybe repeated.
 */

const nothing = () => undefined;

export class Storage {
  #store;
  /** @type {Map<string, { bytes: Uint8Array<ArrayBuffer>, writtenAt: number }>} */
  #unwritten = new Map();

  /** @param {Store} [store] Without one, everything stays in memory. */
  constructor(store) {
    this.#store = store;
  }

  /**
   * Empty if it is absent.
   * @param {string} path
   */
  async read(path) {
    const bytes =
      this.#unwritten.get(path)?.bytes ?? (await this.#store?.read(path).catch(nothing));
    return bytes ?? new Uint8Array();
  }

  /** @param {string} path */
  async readText(path) {
    return decoder.decode(await this.read(path));
  }

  /**
   * Since it was written; 0 if it is absent.
   * @param {string} path
   */
  async idleSeconds(path) {
    const writtenAt =
      this.#unwritten.get(path)?.writtenAt ?? (await this.#store?.writtenAt(path).catch(nothing));
    return writtenAt === undefined ? 0 : (Date.now() - writtenAt) / 1000;
  }

  /**
   * @param {string} path
   * @param {Uint8Array<ArrayBuffer> | string} content
   */
  async write(path, content) {
    const bytes = typeof content === "string" ? encoder.encode(content) : content;
    const entry = { bytes, writtenAt: Date.now() };
    this.#unwritten.set(path, entry);
    await this.#store?.write(path, bytes).then(() => {
      if (this.#unwritten.get(path) === entry) this.#unwritten.delete(path);
    }, nothing);
  }

  /**
   * Writes it unless it is there. Of several tabs or processes, only one gets true.
   * @param {string} path
   * @param {string} text
   */
  async create(path, text) {
    const isCreated = await this.#store?.create(path, encoder.encode(text)).catch(nothing);
    if (isCreated !== undefined) return isCreated;
    if (this.#unwritten.has(path)) return false;
    await this.write(path, text);
    return true;
  }

  /** @param {string} path */
  async remove(path) {
    this.#unwritten.delete(path);
    await this.#store?.remove(path).catch(nothing);
  }

  /**
   * The paths of what a folder holds, in order.
   * @param {string} folder
   */
  async list(folder) {
    // Before the store's, so that a write that ends meanwhile is in one of the two.
    const inMemory = [...this.#unwritten.keys()]
      .filter((path) => path.startsWith(`${folder}/`))
      .map((path) => path.slice(folder.length + 1).split("/")[0]);
    const stored = (await this.#store?.list(folder).catch(nothing)) ?? [];
    return [...new Set([...stored, ...inMemory])].sort().map((name) => `${folder}/${name}`);
  }
}

/** @param {string} path */
export function lastName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
