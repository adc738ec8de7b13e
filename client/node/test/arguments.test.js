import assert from "node:assert/strict";
import { it } from "node:test";
import { packArguments, unpackArguments } from "../dist/arguments.js";
import { seeded } from "./support/broker.js";

const KEYS = ["a", "7", "__proto__", "$date", "$map", "$object", "$undefined", "$bigint", "é😀"];
const LEAVES = [
  ...[null, true, 0, 5, 1.5, 2 ** 60, "", "5", "AQ==", "1970-01-01T00:00:00.000Z"],
  ...[5n, -(2n ** 70n), new Date(0), new URL("https://example.com/a")],
  ...[Uint8Array.of(1), Buffer.of(1)],
];

function randomValue(source, depth) {
  const { pick } = source;
  const some = (make) => Array.from({ length: pick([0, 1, 1, 2]) }, make);
  const child = () => randomValue(source, depth - 1);
  const orUndefined = () => pick([child, child, () => undefined])();
  if (depth === 0) return pick(LEAVES);
  return pick([
    () => pick(LEAVES),
    () => some(orUndefined),
    () => new Set(some(orUndefined)),
    () => new Map(some(() => [pick([pick(KEYS), child()]), orUndefined()])),
    () => Object.fromEntries(some(() => [pick(KEYS), child()])),
  ])();
}

it("arguments survive the trip through JSON, so no two of them collide", () => {
  const source = seeded(1);
  for (let round = 0; round < 5000; round++) {
    const value = randomValue(source, 3);
    assert.deepEqual(unpackArguments(JSON.parse(JSON.stringify(packArguments(value)))), value);
  }
});

it("ordinary JSON is sent as it is", () => {
  const args = { to: ["a"], filter: { $gt: 5 }, $ref: null };
  assert.deepEqual(packArguments({ ...args, absent: undefined }), args);
});

it("a map's text keys stay keys, where redaction finds them", () => {
  assert.deepEqual(packArguments(new Map([["password", "x"]])), { $map: { password: "x" } });
});

it("what has no faithful form is refused by name", () => {
  const cycle = [];
  cycle.push(cycle);
  const cases = [
    [NaN, /NaN/],
    [-Infinity, /Infinity/],
    ["\ud800", /lone surrogate/],
    [() => {}, /function/],
    [Symbol(), /symbol/],
    [new (class Money {})(), /Money/],
    [new Date(NaN), /Invalid time/],
    [cycle, /nested/],
    [new Array(2 ** 31), /values/],
  ];
  for (const [value, reason] of cases) assert.throws(() => packArguments({ value }), reason);
});
