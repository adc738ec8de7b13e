import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";

import { startBroker } from "./broker.js";
import { codeOf, connectV1, connectV2, here, nodeServer, proxyArgs } from "./hosts.js";

const manual = readFileSync(here("../../../docs/mcp.md"), "utf8");
const [CONFIGURATION, POLICY, LIMIT] = [...manual.matchAll(/```\w+\n(.*?)```/gs)].map((block) => block[1]);

const filesystem = (broker, ...flags) =>
  proxyArgs(
    broker,
    ["--prefix", "fs_", ...flags],
    nodeServer("node_modules/.bin/mcp-server-filesystem", broker.root),
  );
const call = (client, name, args) => client.callTool({ name, arguments: args });

async function asInTheManual(t, connect) {
  const broker = await startBroker(t, POLICY);
  mkdirSync(`${broker.root}/project/out`, { recursive: true });
  writeFileSync(`${broker.root}/project/notes`, "hello");
  writeFileSync(`${broker.root}/secret`, "hidden");
  const local = CONFIGURATION.replace("/var/lib/callwarden", broker.dir).replace("/srv", broker.root);
  return { broker, client: await connect(t, JSON.parse(local).mcpServers.files.args) };
}

for (const [generation, connect] of Object.entries({ v1: connectV1, v2: connectV2 })) {
  describe(`the ${generation} client and the filesystem server`, () => {
    test("the manual's set-up", async (t) => {
      const { broker, client } = await asInTheManual(t, connect);
      const project = `${broker.root}/project`;
      const out = `${project}/out`;

      await t.test("allows a read, and logs it with its outcome", async () => {
        const result = await call(client, "read_text_file", { path: `${project}/notes` });
        assert.equal(result.content[0].text, "hello");
        const [check, finish] = await broker.trail(2);
        assert.deepEqual(
          [check.type, check.tool, check.agent_id],
          ["tool.executed", "fs_read_text_file", "editor"],
        );
        assert.deepEqual([finish.type, finish.parent_id], ["tool.completed", check.id]);
      });

      await t.test("lists only the allowed tools, and refuses the others", async () => {
        const { tools } = await client.listTools();
        assert.deepEqual(
          tools.map((tool) => `fs_${tool.name}`).sort(),
          [...new Set(POLICY.match(/fs_\w+/g))].sort(),
        );
        assert.equal(codeOf(await call(client, "directory_tree", { path: project })), "TOOL_NOT_ALLOWED");
      });

      await t.test("writes 5 MiB", async () => {
        const content = 'é"\n\u20280123456789abcdefghijklmno'.repeat((5 << 20) / 32);
        assert.ok(!(await call(client, "write_file", { path: `${out}/large`, content })).isError);
        assert.equal(readFileSync(`${out}/large`).length, 5 << 20);
        assert.ok(readFileSync(`${out}/large`, "utf8") === content);
      });

      await t.test("denies every way out of the folder", async () => {
        symlinkSync(broker.root, `${out}/link`);
        for (const [name, args] of [
          ["read_text_file", { path: `${out}/link/secret` }],
          ["write_file", { path: `${project}/new`, content: "x" }],
          ["write_file", { path: `${out}/../new`, content: "x" }],
          ["write_file", { path: "project/new", content: "x" }],
          ["read_multiple_files", { paths: [`${project}/notes`, `${broker.root}/secret`] }],
          ["move_file", { source: `${project}/notes`, destination: `${out}/notes` }],
          ["move_file", { source: `${out}/large`, destination: `${project}/large` }],
        ]) {
          const result = await call(client, name, args);
          assert.deepEqual([result.isError, codeOf(result)], [true, "RULE_DENIED"]);
          assert.ok(result.content[0].text.includes(project), "the model is told the rule's reason");
        }
        rmSync(`${out}/link`);
        assert.deepEqual(readdirSync(project, { recursive: true }).sort(), ["notes", "out", "out/large"]);
      });

      await t.test("allows the same tools inside it", async () => {
        await call(client, "move_file", { source: `${out}/large`, destination: `${out}/moved` });
        assert.deepEqual(readdirSync(out), ["moved"]);
        const result = await call(client, "read_multiple_files", { paths: [`${project}/notes`] });
        assert.match(result.content[0].text, /hello/);
      });
    });

    test("an approved write runs once", async (t) => {
      const broker = await startBroker(t, "require_approval: [fs_write_file]");
      const client = await connect(t, filesystem(broker));
      const path = `${broker.root}/report`;
      const write = (content) => call(client, "write_file", { path, content });

      assert.equal(codeOf(await write("agreed")), "APPROVAL_REQUIRED");
      await broker.run("approve", await broker.pending());
      assert.equal(codeOf(await write("something else")), "APPROVAL_REQUIRED");
      assert.ok(!existsSync(path));
      await write("agreed");
      assert.equal(readFileSync(path, "utf8"), "agreed");
      rmSync(path);
      assert.equal(codeOf(await write("agreed")), "APPROVAL_REQUIRED");
      assert.ok(!existsSync(path));
    });
  });
}

for (const [what, policy, flags, code] of [
  ["the manual's limit", LIMIT, ["--agent", "editor"], "LIMIT_EXCEEDED"],
  ["the count of one request", "max_calls_per_request: 3", ["--request", "job"], "MAX_CALLS_EXCEEDED"],
]) {
  test(`two proxies share ${what}`, async (t) => {
    const broker = await startBroker(t, policy);
    const clients = await Promise.all(
      [connectV1, connectV2].map((connect) => connect(t, filesystem(broker, ...flags))),
    );
    const write = (n) => call(clients[n % 2], "write_file", { path: `${broker.root}/file${n}`, content: "" });
    const results = await Promise.all([0, 1, 2, 3, 4, 5].map(write));
    assert.deepEqual(results.map(codeOf).filter(Boolean), [code, code, code]);
    assert.equal(readdirSync(broker.root).filter((name) => name.startsWith("file")).length, 3);
  });
}

test("under 2026-07-28, a call that asks for input is approved and counted once", async (t) => {
  const broker = await startBroker(
    t,
    "{deny: [forbidden], require_approval: [deploy], max_calls_per_request: 1}",
  );
  const client = await connectV2(t, proxyArgs(broker, [], nodeServer("modern-server.js")), {
    pin: "2026-07-28",
  });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { sure: true } }));

  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["deploy"],
  );
  assert.equal(codeOf(await call(client, "forbidden")), "TOOL_DENIED");
  assert.equal(codeOf(await call(client, "deploy")), "APPROVAL_REQUIRED");
  await broker.run("approve", await broker.pending());
  assert.equal((await call(client, "deploy")).content[0].text, "deployed");
  assert.deepEqual(await broker.types(4), ["blocked", "blocked", "executed", "completed"]);
});
