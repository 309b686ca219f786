// A Store in a folder, for Node. Files appear whole, so that processes can share it.

import { randomId } from "./device.js";

/** @import { Process } from "../node.js" */
/** @import { Store } from "./storage.js" */

/** @implements {Store} */
export class Folder {
  #files;
  #paths;
  #root;

  /**
   * @param {Process} node
   * @param {string | undefined} root
   */
  constructor(node, root) {
    this.#files = node.getBuiltinModule("fs").promises;
    this.#paths = node.getBuiltinModule("path");
    const caches = () =>
      node.env.XDG_CACHE_HOME || `${node.getBuiltinModule("os").homedir()}/.cache`;
    this.#root = this.#paths.resolve(root ?? `${caches()}/scralign-js`);
  }

  /** @type {Store["read"]} */
  read(path) {
    return this.#files.readFile(`${this.#root}/${path}`);
  }

  /** @type {Store["writtenAt"]} */
  async writtenAt(path) {
    return (await this.#files.stat(`${this.#root}/${path}`)).mtimeMs;
  }

  /** @type {Store["write"]} */
  write(path, bytes) {
    return this.#place(path, bytes, this.#files.rename);
  }

  /** @type {Store["create"]} */
  async create(path, bytes) {
    try {
      await this.#place(path, bytes, this.#files.link);
      return true;
    } catch (error) {
      if (Object(error).code === "EEXIST" && Object(error).syscall === "link") return false;
      throw error;
    }
  }

  /** @type {Store["remove"]} */
  remove(path) {
    return this.#files.rm(`${this.#root}/${path}`, { force: true });
  }

  /** @type {Store["list"]} */
  list(folder) {
    return this.#files.readdir(`${this.#root}/${folder}`);
  }

  /**
   * @param {string} path
   * @param {Uint8Array} bytes
   * @param {(from: string, to: string) => Promise<void>} move
   */
  async #place(path, bytes, move) {
    const file = `${this.#root}/${path}`;
    const folder = this.#paths.dirname(file);
    const draft = `${folder}/${randomId()}.tmp`;
    await this.#files.mkdir(folder, { recursive: true });
    try {
      await this.#files.writeFile(draft, bytes, { flush: true });
      await move(draft, file);
    } finally {
      await this.#files.rm(draft, { force: true });
    }
  }
}
