// Runs the manual. A page's `js` blocks are one program, its `yaml` block is the policy, and its
// `text` blocks are what the program prints.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { ownBroker, PACKAGE } from "./support/broker.js";

const PAGES = [
  "docs/node.md",
  "docs/shield.md",
  "docs/migrating.md",
  "docs/frameworks/ai-sdk.md",
  "docs/frameworks/openai-agents.md",
  "docs/frameworks/langchain.md",
  "client/node/README.md",
];

function blocks(page, language) {
  const fenced = page.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\`$`, "gm"));
  return Array.from(fenced, (match) => match[1]).join("");
}

for (const path of PAGES) {
  it(`${path} runs as written`, async (t) => {
    const page = readFileSync(join(PACKAGE, "../..", path), "utf8");
    const broker = await ownBroker(t, blocks(page, "yaml")).start();
    const printed = await broker.worker(blocks(page, "js"));
    assert.notEqual(printed, "");
    assert.equal(printed, blocks(page, "text").trim());
  });
}
