import assert from "node:assert/strict";
import { it } from "node:test";
import { decode, encode } from "@msgpack/msgpack";
import { Framer } from "../dist/frames.js";
import { seeded } from "./support/broker.js";

const SIZES = [0, 15, 16, 31, 32, 255, 256, 65_536];
const VALUES = [
  ...[null, true, false, 1.5],
  ...[0, 7, 8, 15, 16, 31, 32].flatMap((bits) => [2 ** bits, -1 - 2 ** bits]),
  ...SIZES.map((size) => "x".repeat(size)),
  ...SIZES.map((size) => Array(size).fill(1)),
  ...SIZES.map((size) => Object.fromEntries(Array.from({ length: size }, (_, n) => [`k${n}`, n]))),
];

it("messages come out whole, however the stream is cut and its buffer reused", () => {
  const { pick } = seeded(4);
  const messages = VALUES.flatMap((value) => [value, [1, { value }]]);
  const stream = Buffer.concat(messages.map((message) => encode(message)));
  for (const cuts of [[1, 2, 3, 50], [1, 4096], [65_536]]) {
    const [framer, inbox, received] = [new Framer(), Buffer.alloc(65_536), []];
    for (let at = 0, size; at < stream.length; at += size) {
      size = stream.copy(inbox, 0, at, at + pick(cuts));
      framer.push(inbox.subarray(0, size), (bytes) => received.push(decode(bytes)));
    }
    assert.deepEqual(received, messages);
  }
});

it("bytes that are no JSON value are refused", () => {
  assert.throws(() => new Framer().push(Buffer.of(0x91, 0xc1), assert.fail), /protocol/);
});
