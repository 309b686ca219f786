// A Store in IndexedDB, which pages and workers have even over plain HTTP.

/** @import { Store } from "./storage.js" */
/** @typedef {{ bytes: Uint8Array<ArrayBuffer>, writtenAt: number } | undefined} Entry */

const TABLE = "files";

/** @implements {Store} */
export class Database {
  #name;
  /** @type {Promise<IDBDatabase> | undefined} */
  #opening;

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
  }

  /** @type {Store["read"]} */
  async read(path) {
    return (await this.#entry(path))?.bytes;
  }

  /** @type {Store["writtenAt"]} */
  async writtenAt(path) {
    return (await this.#entry(path))?.writtenAt;
  }

  /** @type {Store["write"]} */
  async write(path, bytes) {
    await this.#run("readwrite", (table) => {
      const request = table.put({ bytes, writtenAt: Date.now() }, path);
      // A page that is closing would not get the turn in which it commits by itself. Only here,
      // since Chromium never ends a committed read of a large value.
      table.transaction.commit();
      return request;
    });
  }

  /** @type {Store["create"]} */
  async create(path, bytes) {
    try {
      await this.#run("readwrite", (table) => table.add({ bytes, writtenAt: Date.now() }, path));
      return true;
    } catch (error) {
      if (error instanceof DOMException && error.name === "ConstraintError") return false;
      throw error;
    }
  }

  /** @type {Store["remove"]} */
  async remove(path) {
    await this.#run("readwrite", (table) => table.delete(path));
  }

  /** @type {Store["list"]} */
  async list(folder) {
    const below = IDBKeyRange.bound(`${folder}/`, `${folder}/\uffff`);
    const paths = await this.#run("readonly", (table) => table.getAllKeys(below));
    return paths.map((path) => String(path).split("/")[folder.split("/").length]);
  }

  /**
   * @param {string} path
   * @returns {Promise<Entry>}
   */
  #entry(path) {
    return this.#run("readonly", (table) => table.get(path));
  }

  /**
   * @template T
   * @param {IDBTransactionMode} mode
   * @param {(table: IDBObjectStore) => IDBRequest<T>} ask
   * @returns {Promise<T>}
   */
  async #run(mode, ask) {
    this.#opening ??= this.#open();
    const transaction = (await this.#opening).transaction(TABLE, mode);
    const request = ask(transaction.objectStore(TABLE));
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(request.error ?? transaction.error);
    });
  }

  /** @returns {Promise<IDBDatabase>} */
  #open() {
    return new Promise((resolve, reject) => {
      const request = indexedDB.open(this.#name, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(TABLE);
      request.onerror = () => reject(request.error);
      request.onsuccess = () => {
        const database = request.result;
        // The site's data is being cleared.
        database.onclose = database.onversionchange = () => {
          database.close();
          this.#opening = undefined;
        };
        resolve(database);
      };
    });
  }
}
