// Runs the manual. A page's `js` blocks are one program, its `yaml` block is the policy, and its
// `text` blocks are what the program prints.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ownBroker, PACKAGE } from "./support/broker.js";

const PAGES = [
  "docs/node.md",
  "docs/shield.md",
  "docs/migrating.md",
  "docs/frameworks/ai-sdk.md",
  "docs/frameworks/openai-agents.md",
  "docs/frameworks/langchain.md",
  "docs/frameworks/job-queue.md",
  "client/node/README.md",
];

function blocks(page, language) {
  const fenced = page.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\`$`, "gm"));
  return Array.from(fenced, (match) => match[1]).join("");
}

async function startRedis(t, dir) {
  const socket = join(dir, "redis.sock");
  const flags = ["--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir];
  const redis = spawn("redis-server", flags, { stdio: "ignore" });
  t.after(() => redis.kill("SIGKILL"));
  await once(redis, "spawn");
  while (!existsSync(socket) && redis.exitCode === null) await sleep(10);
  return socket;
}

for (const path of PAGES) {
  it(`${path} runs as written`, async (t) => {
    const page = readFileSync(join(PACKAGE, "../..", path), "utf8");
    const broker = await ownBroker(t, blocks(page, "yaml")).start();
    const env = page.includes("REDIS_URL") ? { REDIS_URL: await startRedis(t, broker.dir) } : {};
    const printed = await broker.worker(blocks(page, "js"), env);
    assert.notEqual(printed, "");
    assert.equal(printed, blocks(page, "text").trim());
  });
}
