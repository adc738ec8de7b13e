// The README's start for an MCP server, from an empty home folder.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { CALLWARDEN, eventually } from "./broker.js";
import { codeOf, here } from "./hosts.js";

const readme = readFileSync(here("../../../README.md"), "utf8");
const block = (language) => readme.match(new RegExp("```" + language + "\\n(.*?)\\n```", "s"))[1];

test("the README's server is audited, and then asks before it writes", async (t) => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "callwarden-mcp-")));
  const state = join(home, ".local/state/callwarden");
  const env = { HOME: home, PATH: process.env.PATH, npm_config_offline: "true" };
  const callwarden = (...words) => execFileSync(CALLWARDEN, words, { env, encoding: "utf8" });
  const client = new Client({ name: "test", version: "1.0.0" });

  callwarden("init");
  const broker = spawn(CALLWARDEN, ["serve"], { env, stdio: "ignore" });
  const exited = once(broker, "exit");
  t.after(async () => {
    await client.close();
    broker.kill();
    await exited;
    rmSync(home, { recursive: true });
  });
  await eventually(() => existsSync(join(state, "agent/agent.sock")));

  const configuration = block("json")
    .replace("/path/to/callwarden", CALLWARDEN)
    .replace("/path/to/folder", home);
  const server = JSON.parse(configuration).mcpServers.files;
  await client.connect(new StdioClientTransport({ ...server, env, cwd: here("."), stderr: "ignore" }));
  const note = join(home, "note");
  const write = (content) => client.callTool({ name: "write_file", arguments: { path: note, content } });
  await write("first");
  assert.match(callwarden("audit"), /tool\.executed .* write_file/);

  const policy = join(state, "policy.yaml");
  writeFileSync(policy, readFileSync(policy, "utf8").replace(/^require_approval:.*/m, block("yaml")));
  callwarden("reload");
  assert.equal(codeOf(await write("second")), "APPROVAL_REQUIRED");
  assert.equal(readFileSync(note, "utf8"), "first");
  callwarden("approve", JSON.parse(callwarden("approvals", "--json"))[0].id);
  await write("second");
  assert.equal(readFileSync(note, "utf8"), "second");
});
