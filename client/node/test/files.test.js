import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, it } from "node:test";
import { guardTools } from "callwarden";
import { look } from "../dist/files.js";
import { sharedBroker } from "./support/broker.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "callwarden-Files_")));
const [work, secret] = [join(root, "work"), join(root, "secret")];
after(() => rmSync(root, { recursive: true }));
for (const folder of [work, secret, join(secret, "deep"), join(root, "odd")]) mkdirSync(folder);
writeFileSync(join(work, "né.txt"), "");
writeFileSync(Buffer.concat([Buffer.from(join(root, "odd/")), Buffer.of(0xff)]), "");
const LINKS = {
  out: "../secret",
  deep: join(secret, "deep"),
  dangling: "../secret/new",
  loop: "loop",
};
for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, join(work, name));

const broker = sharedBroker(`
rules:
  - {name: outside, when: {tools: [write]}, unless: {args: {path: {under: ["${work}"]}}}, then: deny}
`);

function write(path, options) {
  const tools = guardTools({ write: { execute: () => "ran" } }, options);
  return tools.write.execute({ path }).catch((error) => error.code);
}

it("a path is judged by where its links lead", async () => {
  for (const path of ["né.txt", "new/Deep_Name", "né.txt/below", "x".repeat(300)]) {
    assert.equal(await write(`${work}/${path}`), "ran", path);
  }
  for (const path of ["out/key", "dangling", "deep/../key", "loop"]) {
    assert.equal(await write(`${work}/${path}`), "RULE_DENIED", path);
  }
});

it("a relative path is judged from cwd, and not at all without it", async () => {
  assert.equal(await write("né.txt", { cwd: work }), "ran");
  assert.equal(await write("out/key", { cwd: () => work }), "RULE_DENIED");
  assert.equal(await write("né.txt"), "RULE_DENIED");
});

it("a call that needed a look is counted and logged once, with what was seen", async () => {
  await write(`${work}/out/key`, { requestId: "looked" });
  const [row, ...rest] = await broker.trail("looked");
  assert.deepEqual([JSON.parse(row.details).links[`${work}/out/key`], rest], [`${secret}/key`, []]);
});

it("folders are listed, and what cannot be told is false", async () => {
  const folders = [work, `${work}/né.txt`, `${work}/none`, `${work}/loop`, `${root}/odd`];
  const links = ["/proc/self/cwd/x", "/proc/self/fd/2", "/", "/a\0b"];
  const facts = await look({ links, folders }, {});
  const [names, ...others] = Object.values(facts.folders);
  assert.deepEqual(names.sort(), [...Object.keys(LINKS), "né.txt"].sort());
  assert.deepEqual(others, [[], [], false, false]);
  assert.deepEqual(Object.values(facts.links), [false, "/proc/self/fd/2", "/", false]);
});

it("a search gives the paths that have one of the names", async () => {
  const { folders } = await look({ folders: [`${work}//**/*.TXT/t.t/`] }, {});
  assert.deepEqual(Object.values(folders), [[".", "né.txt"]]);
});
