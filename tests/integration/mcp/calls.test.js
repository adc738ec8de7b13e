import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";

import { JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js";

import { CALLWARDEN, eventually, startBroker } from "./broker.js";
import { bareHost, codeOf, nodeServer, proxyArgs } from "./hosts.js";

const SERVER = nodeServer("scripted-server.js");

async function start(t, policy, ...flags) {
  const broker = await startBroker(t, policy);
  return { broker, host: bareHost(t, proxyArgs(broker, flags, SERVER)) };
}

const cancel = (host, requestId) => host.send({ method: "notifications/cancelled", params: { requestId } });
const callsIn = (lines) => lines.filter((line) => line.includes("tools/call"));

test("each outcome is reported", async (t) => {
  const { broker, host } = await start(t);
  await host.call("a");
  await host.call("a", { result: { isError: true, content: [{ type: "text", text: "disk full" }] } });
  await host.call("a", { error: { code: -32602, message: "no such tool" } });
  host.request("tools/call", { name: "a", arguments: { ask: true } });
  cancel(host, (await host.next()).id);
  host.request("tools/call", { name: "a", arguments: { silent: true } });
  host.proxy.stdin.end();

  const outcomes = (await broker.trail(10)).filter((row) => row.parent_id);
  assert.deepEqual(
    outcomes.map((row) => row.type),
    ["tool.completed", ...Array(4).fill("tool.failed")],
  );
  assert.match(JSON.stringify(outcomes), /disk full.*no such tool.*cancelled.*server ended/);
});

test("a server's request may share its id with an open call", async (t) => {
  const { broker, host } = await start(t);
  const id = host.request("tools/call", { name: "a", arguments: { ask: true } });
  assert.deepEqual(await host.next(), { id, method: "roots/list" });
  host.send({ id, result: { roots: [] } });
  assert.deepEqual(JSON.parse((await host.received())[1]).result, { roots: [] });
  assert.deepEqual(await broker.types(1), ["executed"]);

  host.send({ id, method: "tools/call", params: { name: "a" } });
  assert.match((await host.next()).error.message, /still open/);
});

test("only what was checked reaches the server", async (t) => {
  const { host } = await start(t);
  const forbidden = '{"id":9,"method":"tools/call","params":{"name":"forbidden"}}';
  for (const line of [
    forbidden,
    `[${forbidden}]`,
    `{"method":"ping"}\r${forbidden}`,
    '{"id":9,"method":"tools/call","params":{"name":"a","name":"forbidden"}}',
    `{"id":9,"method":"tools/call","params":{"name":"a","arguments":{"x":${"[".repeat(40)}${"]".repeat(40)}}}}`,
  ]) {
    host.proxy.stdin.write(`${line}\n`);
    assert.match(await host.line(), /"isError":true|"error":/);
  }
  const exact =
    '{"id":9,"method":"tools/call","params":{"name":"a","arguments":{"n":9007199254740993,"f":1.0}}}';
  host.proxy.stdin.write(`{"method":"note","params":\r${forbidden}\r}\n${exact}\r\n`);
  await host.next();
  assert.deepEqual(await host.received(), [`{"method":"note","params":${forbidden}}`, exact]);
});

test("a refused task gets an error, since its host expects no tool result", async (t) => {
  const { host } = await start(t);
  host.request("tools/call", { name: "forbidden", task: {} });
  assert.match((await host.next()).error.message, /denied/);
});

test("every page loses the tools that are always refused", async (t) => {
  const permissions = ["a", "held", "ruled"].map((tool) => ({
    resource: `tool:${tool}`,
    actions: ["execute"],
  }));
  const policy = {
    allow: ["a", "forbidden", "unpermitted", "held", "ruled"],
    deny: ["forbidden"],
    require_approval: ["held"],
    agents: { editor: { permissions } },
    rules: [
      {
        name: "paths",
        when: { tools: ["ruled"] },
        unless: { args: { path: { under: "/a" } } },
        then: "deny",
      },
    ],
  };
  const { broker, host } = await start(t, JSON.stringify(policy), "--agent", "editor");
  assert.deepEqual(await host.ask("tools/list"), { tools: [{ name: "a" }], nextCursor: "second" });
  assert.deepEqual(await host.ask("tools/list", { cursor: "second" }), { tools: [], nextCursor: "third" });
  assert.deepEqual(await host.ask("tools/list", { cursor: "third" }), {
    tools: [{ name: "held" }, { name: "ruled" }],
  });
  assert.deepEqual(await broker.sql("SELECT id FROM audit WHERE tool IS NOT NULL"), []);
});

test("the request is the flag, else the variable, else that of the host's process", async (t) => {
  const broker = await startBroker(t);
  const env = { CALLWARDEN_REQUEST_ID: "variable" };
  for (const [flags, environment] of [[["--request", "flag"], env], [[], env], [[]], [[]]]) {
    const host = bareHost(t, proxyArgs(broker, flags, SERVER), environment);
    await host.call("forbidden");
    await host.call("forbidden");
  }
  const rows = await broker.sql(
    "SELECT request_id, count(*) AS calls FROM audit WHERE tool > '' GROUP BY 1 ORDER BY min(id)",
  );
  assert.deepEqual(
    rows.map((row) => row.calls),
    [2, 2, 4],
  );
  assert.deepEqual([rows[0].request_id, rows[1].request_id], ["flag", "variable"]);
});

test("a host that starts a proxy for each call reaches its approval, through a shell too", async (t) => {
  const { broker, host } = await start(t, "require_approval: [a]");
  assert.equal(codeOf(await host.call("a")), "APPROVAL_REQUIRED");
  await broker.run("approve", await broker.pending());
  const words = ["-c", '"$@"; exit', "sh", CALLWARDEN, ...proxyArgs(broker, [], SERVER)];
  const input = `${JSON.stringify({ id: 1, method: "tools/call", params: { name: "a" } })}\n`;
  assert.deepEqual(JSON.parse(execFileSync("sh", words, { input })).result, { content: [] });
});

test("a prefix dodges no pattern that restricts, and widens none that permits", async (t) => {
  const { host } = await start(t, '{deny: [forbidden], allow: ["crm_f*", a]}', "--prefix", "crm_");
  assert.equal(codeOf(await host.call("forbidden")), "TOOL_DENIED");
  assert.equal(codeOf(await host.call("a")), "TOOL_NOT_ALLOWED");
  assert.equal(codeOf(await host.call("find")), undefined);
});

test("a space in a tool's name is _ to the policy, and stays a space to both sides", async (t) => {
  const { broker, host } = await start(t, 'deny: ["delete_*"]');
  assert.equal(codeOf(await host.call(" padded ")), "TOOL_NAME_INVALID");
  const { tools } = await host.ask("tools/list", { cursor: "spaces" });
  assert.deepEqual(tools, [{ name: "Pump State" }, { name: " padded " }]);
  for (const { name } of tools) assert.equal(codeOf(await host.call(name)), undefined);
  assert.equal(codeOf(await host.call("delete all")), "TOOL_DENIED");
  assert.equal(codeOf(await host.call(" delete_all")), "TOOL_NAME_INVALID");
  assert.match(callsIn(await host.received())[0], /"Pump State"/);
  const allowed = await broker.sql("SELECT tool FROM audit WHERE decision = 'allow' ORDER BY id");
  assert.deepEqual(allowed, [{ tool: "Pump_State" }, { tool: "padded" }]);
});

test("an error that belongs to no request fits MCP's schema", async (t) => {
  const { host } = await start(t);
  host.proxy.stdin.write("hello\n");
  assert.equal(JSONRPCMessageSchema.parse(await host.next()).error.code, -32700);
});

describe("a result that the policy asks for", () => {
  const policy = `
observe: ["tool:page"]
rules:
  - {name: new, when: {tools: [mail], args: {to: {not_from: ["tool:find#mail"]}}}, then: deny}
  - {name: planted, when: {tools: [post], args: {to: {from: ["tool:page"]}}}, then: deny}`;
  const found = (host, name, result) =>
    host.call(name, { stash: Buffer.from(JSON.stringify(result)).toString("hex") });
  const block = (text) => ({ content: [{ type: "text", text }] });

  test("is known to the very next call, and no other result leaves the proxy", async (t) => {
    const { broker, host } = await start(t, policy);
    assert.deepEqual(await found(host, "find", block('{"mail":"a@x.test"}')), block('{"mail":"a@x.test"}'));
    await found(host, "find", { content: [], structuredContent: { mail: "b@x.test", note: "c@x.test" } });
    await found(host, "other", block("d@x.test"));
    const codes = [];
    for (const name of "abcd") codes.push(codeOf(await host.call("mail", { to: `${name}@x.test` })));
    assert.deepEqual(codes.map(Boolean), [false, false, true, true]);
    assert.equal((await broker.sql("SELECT id FROM audit WHERE type = 'value.observed'")).length, 2);
  });

  test("leaves doubt behind if it cannot be sent whole", async (t) => {
    const { host } = await start(t, policy);
    assert.equal(codeOf(await host.call("post", { to: "e@x.test" })), undefined);
    assert.deepEqual(await found(host, "page", block("half \ud83d")), block("half \ud83d"));
    assert.ok(codeOf(await host.call("post", { to: "e@x.test" })));
  });

  test("is withheld if the broker cannot be told", async (t) => {
    const { broker, host } = await start(t, policy);
    const id = host.request("tools/call", { name: "page", arguments: { silent: true } });
    await broker.trail(1);
    await eventually(async () => callsIn(await host.received()).length);
    await broker.kill();
    host.send({ method: "answer", params: { id, result: block("planted") } });
    assert.match((await host.next()).result.content[0].text, /^The tool ran, but its result is withheld/);
  });
});

test("without the broker calls are refused, and work again when it is back", async (t) => {
  const broker = await startBroker(t);
  await broker.kill();
  const host = bareHost(t, proxyArgs(broker, [], SERVER));
  assert.equal((await host.ask("tools/list")).tools.length, 3);
  for (let round = 0; round < 2; round++) {
    assert.equal(codeOf(await host.call("a")), "UNAVAILABLE");
    await broker.start();
    assert.deepEqual(await host.call("a"), { content: [] });
    await broker.kill();
  }
  assert.equal(callsIn(await host.received()).length, 2);
});

test("calls sent just before the end of input are all answered", async (t) => {
  const { broker, host } = await start(t);
  const ids = Array.from({ length: 1000 }, () => host.request("tools/call", { name: "a" }));
  host.proxy.stdin.end();
  for (const id of ids) assert.equal((await host.next()).id, id);
  assert.deepEqual(await host.closed, [0, null]);
  const [{ calls }] = await broker.sql("SELECT calls FROM call_counts");
  assert.equal(calls, 1000);
});

describe("a call that the server asked input for", () => {
  const asks = { result: { resultType: "input_required", requestState: "s" } };

  test("goes on free of charge, but only as the same call and once", async (t) => {
    const { host } = await start(t, "{max_calls_per_request: 1, deny: [b]}");
    await host.call("a", asks);
    assert.equal(codeOf(await host.call("a", asks)), "MAX_CALLS_EXCEEDED");
    assert.equal(codeOf(await host.call("a", asks, { requestState: "other" })), "MAX_CALLS_EXCEEDED");
    assert.equal(
      codeOf(await host.call("a", { ...asks, more: 1 }, { requestState: "s" })),
      "MAX_CALLS_EXCEEDED",
    );
    assert.equal(codeOf(await host.call("b", asks, { requestState: "s" })), "TOOL_DENIED");

    // In one write: once the server has asked again, the second would be a round of its own.
    host.proxy.stdin.cork();
    for (let twice = 0; twice < 2; twice++)
      host.request("tools/call", { name: "a", arguments: asks, requestState: "s" });
    host.proxy.stdin.uncork();
    const results = [(await host.next()).result, (await host.next()).result];
    assert.deepEqual(results.map(codeOf).sort(), ["MAX_CALLS_EXCEEDED", undefined]);
  });

  test("is stopped by a pause", async (t) => {
    const { broker, host } = await start(t);
    await host.call("a", asks);
    await broker.run("pause", "--all");
    assert.equal(codeOf(await host.call("a", asks, { requestState: "s" })), "PAUSED");
    assert.deepEqual(await broker.types(2), ["executed", "failed"]);
  });

  test("is forgotten after 100 newer ones", async (t) => {
    const { host } = await start(t, "max_calls_per_request: 101");
    for (let n = 0; n <= 100; n++) await host.call("a", { ...asks, n });
    assert.equal(
      codeOf(await host.call("a", { ...asks, n: 0 }, { requestState: "s" })),
      "MAX_CALLS_EXCEEDED",
    );
    assert.deepEqual(await host.call("a", { ...asks, n: 1 }, { requestState: "s" }), asks.result);
  });
});

describe("--wait", () => {
  async function hold(t, wait = "10m") {
    const { broker, host } = await start(t, "{require_approval: [held], deny: [forbidden]}", "--wait", wait);
    const id = host.request("tools/call", { name: "held" });
    return { broker, host, id, approval: await broker.pending() };
  }

  test("runs the call when it is approved, and serves others meanwhile", async (t) => {
    const { broker, host, id, approval } = await hold(t);
    assert.deepEqual(await host.call("a"), { content: [] });
    await broker.run("approve", approval);
    assert.deepEqual(await host.next(), { jsonrpc: "2.0", id, result: { content: [] } });
  });

  test("passes on a rejection and its note", async (t) => {
    const { broker, host, approval } = await hold(t);
    await broker.run("reject", approval, "--note", "not today");
    const { result } = await host.next();
    assert.equal(codeOf(result), "APPROVAL_REJECTED");
    assert.match(result.content[0].text, /not today/);
  });

  test("gives up in time, and leaves the approval for a retry", async (t) => {
    const { broker, host, approval } = await hold(t, "100ms");
    assert.equal(codeOf((await host.next()).result), "APPROVAL_REQUIRED");
    await broker.run("approve", approval);
    assert.deepEqual(await host.call("held"), { content: [] });
  });

  test("drops a cancelled call", async (t) => {
    const { broker, host, id, approval } = await hold(t);
    cancel(host, id);
    await host.received();
    await broker.run("approve", approval);
    await host.call("forbidden");
    await host.call("forbidden");
    assert.deepEqual(callsIn(await host.received()), []);
    assert.deepEqual(await broker.sql("SELECT status FROM approvals"), [{ status: "approved" }]);
  });

  test("drops the call at the end of input", async (t) => {
    const { broker, host } = await hold(t);
    host.proxy.stdin.end();
    assert.deepEqual(await host.closed, [0, null]);
    assert.deepEqual(await broker.types(1), ["blocked"]);
  });
});

test("a call that is cancelled while it is checked never runs", async (t) => {
  const { broker, host } = await start(t);
  broker.process.kill("SIGSTOP");
  cancel(host, host.request("tools/call", { name: "a" }));
  await host.received();
  broker.process.kill("SIGCONT");
  assert.deepEqual(await broker.types(2), ["executed", "failed"]);
  assert.deepEqual(callsIn(await host.received()), []);
});
