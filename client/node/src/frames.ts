// Finds where each MessagePack message in a byte stream ends. The library's stream decoder learns
// that from an exception on every read, which costs more than the rest of a call, and it copies a
// long message once for each piece of it.

const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const NOTHING = Buffer.alloc(0);

/** By first byte, the sizes of nil, booleans and numbers. */
const FIXED_SIZES: Partial<Record<number, number>> = {
  ...{ 0xc0: 1, 0xc2: 1, 0xc3: 1, 0xca: 5, 0xcb: 9 },
  ...{ 0xcc: 2, 0xcd: 3, 0xce: 5, 0xcf: 9, 0xd0: 2, 0xd1: 3, 0xd2: 5, 0xd3: 9 },
};
/** For text, arrays and maps: the width of the length, and the values in each unit that it counts. */
const LENGTHS: Partial<Record<number, [width: number, values: number]>> = {
  ...{ 0xd9: [1, 0], 0xda: [2, 0], 0xdb: [4, 0] },
  ...{ 0xdc: [2, 1], 0xdd: [4, 1], 0xde: [2, 2], 0xdf: [4, 2] },
};

export class Framer {
  /** The start of a message whose rest has not arrived, with room to grow. */
  #held = NOTHING;
  #heldBytes = 0;
  /** How far into the current message the scan is, and how many of its values remain. */
  #scanned = 0;
  #valuesLeft = 1;

  /** Hands over each message that `chunk` completes. Its bytes are valid only during that call. */
  push(chunk: Buffer, deliver: (message: Buffer) => void): void {
    const wasHolding = this.#heldBytes > 0;
    const all = wasHolding ? this.#hold(chunk) : chunk;
    let rest = all;
    while (this.#scan(rest)) {
      const size = this.#scanned;
      this.#scanned = 0;
      this.#valuesLeft = 1;
      deliver(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    if (wasHolding && rest === all) return;
    this.#held = NOTHING;
    this.#heldBytes = 0;
    if (rest.length > 0) this.#hold(rest);
  }

  #hold(bytes: Buffer): Buffer {
    const size = this.#heldBytes + bytes.length;
    if (this.#heldBytes > MAX_REPLY_BYTES) throw notTheProtocol();
    if (size > this.#held.length) this.#held = Buffer.concat([this.#held], 2 * size);
    this.#heldBytes += bytes.copy(this.#held, this.#heldBytes);
    return this.#held.subarray(0, size);
  }

  /** Whether `bytes` begin with a whole message. Goes on from where the last call stopped. */
  #scan(bytes: Buffer): boolean {
    while (this.#valuesLeft > 0) {
      if (!this.#skipHeader(bytes)) return false;
      this.#valuesLeft--;
    }
    return this.#scanned <= bytes.length;
  }

  #skipHeader(bytes: Buffer): boolean {
    const first = bytes[this.#scanned];
    if (first === undefined) return false;
    if (first < 0x80 || first >= 0xe0) return this.#skip(1, 0);
    if (first < 0x90) return this.#skip(1, 2 * (first & 0x0f));
    if (first < 0xa0) return this.#skip(1, first & 0x0f);
    if (first < 0xc0) return this.#skip(1 + (first & 0x1f), 0);
    const fixed = FIXED_SIZES[first];
    if (fixed) return this.#skip(fixed, 0);
    const [width, values] = LENGTHS[first] ?? [];
    if (!width) throw notTheProtocol();
    if (this.#scanned + width >= bytes.length) return false;
    const length = bytes.readUIntBE(this.#scanned + 1, width);
    return values ? this.#skip(1 + width, length * values) : this.#skip(1 + width + length, 0);
  }

  #skip(bytes: number, children: number): true {
    this.#scanned += bytes;
    this.#valuesLeft += children;
    return true;
  }
}

export function notTheProtocol(): Error {
  return new Error("the peer does not speak callwarden's protocol");
}
