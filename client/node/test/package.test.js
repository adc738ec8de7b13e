import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { PACKAGE, sharedBroker } from "./support/broker.js";

const broker = sharedBroker();
const run = (cwd, command, ...argv) =>
  execFileSync(command, argv, { cwd, encoding: "utf8" }).trim();

it("the tarball works from ESM and CommonJS, with only its declared dependencies", () => {
  const modules = join(broker.dir, "node_modules");
  const installed = join(modules, "callwarden");
  mkdirSync(installed, { recursive: true });
  const pack = ["pack", "--silent", "--ignore-scripts", "--pack-destination", installed];
  run(installed, "tar", "--strip-components=1", "-xf", run(PACKAGE, "npm", ...pack));
  const manifest = JSON.parse(readFileSync(join(installed, "package.json")));
  for (const name of Object.keys(manifest.dependencies)) {
    cpSync(join(PACKAGE, "node_modules", name), join(modules, name), { recursive: true });
  }
  assert.match(readFileSync(join(installed, manifest.exports["."].types), "utf8"), /guardTools/);

  const use = `guardTools({ a: { execute: () => console.log("ran") } }).a.execute()`;
  const loaders = {
    module: `import { guardTools } from "callwarden"`,
    commonjs: `const { guardTools } = require("callwarden")`,
  };
  for (const [type, load] of Object.entries(loaders)) {
    assert.equal(run(broker.dir, "node", `--input-type=${type}`, "-e", `${load}; ${use}`), "ran");
  }
});
