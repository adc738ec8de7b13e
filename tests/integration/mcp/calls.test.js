import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { startBroker } from "./broker.js";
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

test("the request is the flag, else the variable, else one for each proxy", async (t) => {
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
    [2, 2, 2, 2],
  );
  assert.deepEqual([rows[0].request_id, rows[1].request_id], ["flag", "variable"]);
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
