// WebAssembly reads only its own memory, and copying a large frame there would take many times as
// long as aligning a face in it. So the runtime asks for the pixels that it is about to read.

// Copying a row apart from the others costs about as much as copying this many more bytes.
const ROW_COST = 2048;

/** An image's bytes, and the place in the runtime's memory that stands for them. */
export class Loan {
  #data;
  #address;
  // The bytes from the one to the other are all in place.
  #first = 0;
  #end = 0;
  #cost = 0;

  /**
   * @param {Uint8Array} data
   * @param {number} address
   */
  constructor(data, address) {
    this.#data = data;
    this.#address = address;
  }

  /**
   * @param {Uint8Array} memory
   * @param {number} corner The address of a rectangle's first byte.
   * @param {number} rowBytes
   * @param {number} rows
   * @param {number} stride
   */
  fetch(memory, corner, rowBytes, rows, stride) {
    const { length } = this.#data;
    let first = corner - this.#address;
    let end = first + (rows - 1) * stride + rowBytes;
    if (first < 0 || first >= length || (first >= this.#first && end <= this.#end)) return;
    if (this.#cost > length / 2) {
      // A search asks for the same pixels at each scale.
      [first, end] = [0, length];
    } else if (stride - rowBytes > ROW_COST) {
      for (let at = first; at < end; at += stride) this.#copy(memory, at, at + rowBytes);
      this.#cost += rows * ROW_COST;
      return;
    }
    if (first > this.#end || end < this.#first) this.#first = this.#end = first;
    this.#copy(memory, first, this.#first);
    this.#copy(memory, this.#end, end);
    this.#first = Math.min(first, this.#first);
    this.#end = Math.max(end, this.#end);
  }

  /**
   * @param {Uint8Array} memory
   * @param {number} first
   * @param {number} end
   */
  #copy(memory, first, end) {
    if (first >= end) return;
    memory.set(this.#data.subarray(first, end), this.#address + first);
    this.#cost += end - first;
  }
}
