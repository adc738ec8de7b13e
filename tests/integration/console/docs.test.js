import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { launch, press, shows, visit } from "./browser.js";
import { CALLWARDEN, Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

const manual = readFileSync("docs/console.md", "utf8");
const block = (language) => manual.match(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\`$`, "m"))[1];

test("the manual's example runs as written", async (t) => {
  const stage = await Stage.start(t, block("yaml"));
  const env = {
    ...process.env,
    CALLWARDEN_DIR: stage.dir,
    PATH: `${dirname(CALLWARDEN)}:${process.env.PATH}`,
  };
  // Without `exit`, bash would become the worker, and the console, as its child, could not approve it.
  const shell = spawn("bash", ["-c", `${block("sh")}exit`], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  t.after(() => process.kill(-shell.pid));
  const ended = once(shell, "exit");
  const link = await new Promise((resolve) =>
    createInterface(shell.stdout).on("line", (line) => line.startsWith("http") && resolve(line)),
  );
  const page = await visit(t, browser, link);
  await press(page, "Approve once");
  await shows(page.getByRole("main"), /Nothing is waiting/);
  assert.deepEqual(await ended, [0, null]);
});

test("the manual's links lead to files", () => {
  const paths = Array.from(manual.matchAll(/\]\((.+?)[#)]/g), ([, path]) => `docs/${path}`);
  assert.deepEqual(paths.filter(existsSync), paths);
});
