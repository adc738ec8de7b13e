// The console's HTTP server, with no browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { eventually, Stage } from "./stage.js";

/** Sends what the page would, but for the changes. A header that is null is left out. */
async function open(stage, route, { method = "POST", body = "{}", prefix, ...changed } = {}) {
  const { host, port, origin, pathname } = new URL(stage.url);
  const headers = Object.fromEntries(
    Object.entries({ host, origin, ...changed }).filter(([, value]) => value !== null),
  );
  const path = (prefix ?? pathname) + route;
  const sent = request({ host: "127.0.0.1", port, method, path, headers, setHost: false, agent: false });
  const [response] = await once(sent.end(method === "POST" ? body : undefined), "response");
  sent.on("error", () => {});
  return response;
}

async function send(stage, route, changes) {
  const response = await open(stage, route, changes);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test("a request with no token, or a foreign Origin or Host, changes nothing", async (t) => {
  const stage = await Stage.start(t);
  const { approval_id: id } = await stage.check("send_email");
  const { port, pathname: token } = new URL(stage.url);
  const { audit_head } = await stage.admin("status");
  const strangers = [
    { prefix: "/" },
    { prefix: `/${"0".repeat(32)}/` },
    { prefix: `${token.slice(0, -2)}/` },
    { prefix: `${token.slice(0, -1)}0/` },
    { origin: "http://site.example" },
    { origin: `http://127.0.0.1:${port}.site.example` },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { host: "site.example" },
    { host: `site.example:${port}`, origin: `http://site.example:${port}` },
    { host: "localhost.site.example", origin: "http://localhost.site.example" },
    { host: "localhost:1@site.example", origin: "http://localhost:1@site.example" },
    { host: null },
  ];
  const attempts = {
    "api/approve": { id },
    "api/reject": { id },
    "api/grant": { request_id: "r1", tiers: ["*"] },
    "api/pause": { all: true },
    "api/events": {},
    "api/watch": {},
  };
  for (const stranger of [...strangers, { origin: null }]) {
    for (const [route, params] of Object.entries(attempts)) {
      const { status } = await send(stage, route, { ...stranger, body: JSON.stringify(params) });
      assert.equal(status, 403, `${route} ${JSON.stringify(stranger)}`);
    }
  }
  for (const stranger of strangers) {
    for (const file of ["", "main.js", "icon.svg"]) {
      assert.equal((await send(stage, file, { ...stranger, method: "GET" })).status, 403);
    }
  }
  assert.equal((await send(stage, `api/approve?id=${id}`, { method: "GET" })).status, 404);
  assert.deepEqual((await stage.admin("status")).audit_head, audit_head);
  assert.equal((await stage.approval(id)).status, "pending");

  const tunnel = { host: "localhost:8080", origin: "http://localhost:8080" };
  const body = JSON.stringify({ id, by: "someone else" });
  assert.equal((await send(stage, "api/approve", { ...tunnel, body })).status, 200);
  const { status, decided_by } = await stage.approval(id);
  assert.deepEqual([status, decided_by], ["approved", "approver"]);
});

test("it listens on loopback alone, with a new token at each start", async (t) => {
  const stage = await Stage.start(t);
  const first = stage.url;
  const { port } = new URL(first);
  assert.match(first, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  const hex = Number(port).toString(16).toUpperCase().padStart(4, "0");
  assert.match(readFileSync("/proc/net/tcp", "utf8"), new RegExp(` 0100007F:${hex} 00000000:0000 0A `));

  const second = await stage.run("ui", "--port", port).result;
  assert.equal(second.status, 4);
  assert.match(second.stderr, /cannot listen on 127\.0\.0\.1:\d+: Address already in use/);
  assert.equal((await stage.run("ui", "--port", "65536").result).status, 2);

  await stage.stopConsole();
  assert.notEqual(await stage.startConsole("--port", port), first);
  assert.equal(new URL(stage.url).port, port);
});

test("the page comes with a strict policy, at the link with or without its last slash", async (t) => {
  const stage = await Stage.start(t);
  const { pathname } = new URL(stage.url);
  const { headers, body } = await send(stage, "", { method: "GET", origin: null });
  assert.match(body, /^<!doctype html>/);
  assert.match(headers["content-security-policy"], /^default-src 'none'; .*frame-ancestors 'none'/);
  assert.doesNotMatch(headers["content-security-policy"], /unsafe|\*|https?:/);
  assert.equal(headers["referrer-policy"], "no-referrer");
  const moved = await send(stage, "", { method: "GET", prefix: pathname.slice(0, -1) });
  assert.deepEqual([moved.status, moved.headers.location], [302, pathname]);
  assert.equal((await send(stage, "../state.db", { method: "GET" })).status, 404);
});

test("bad requests are refused with their cause", async (t) => {
  const stage = await Stage.start(t);
  for (const [route, body, status, cause] of [
    ["api/check", "{}", 404, /UNKNOWN_METHOD/],
    ["api/status", "{", 400, /not valid JSON/],
    ["api/status", "[]", 400, /JSON object/],
    ["api/events", '{"limt": 1}', 422, /INVALID_PARAMS.*limt/],
    ["api/watch", '{"typos": []}', 422, /INVALID_PARAMS.*typos/],
    ["api/approve", JSON.stringify({ id: `ap_${"0".repeat(32)}` }), 422, /NOT_FOUND/],
  ]) {
    const answer = await send(stage, route, { body });
    assert.equal(answer.status, status, route);
    assert.match(answer.body, cause);
  }
  assert.equal((await send(stage, "api/status", { body: "{}".padEnd(65536) })).status, 200);
  assert.equal((await send(stage, "api/status", { body: "", "content-length": "65537" })).status, 413);
  await stage.killBroker();
  const away = await send(stage, "api/watch");
  assert.deepEqual([away.status, JSON.parse(away.body).code], [503, "BROKER_AWAY"]);
});

const watch = (stage) =>
  eventually(async () => {
    const stream = await open(stage, "api/watch");
    assert.equal(stream.statusCode, 200);
    return stream.on("error", () => {});
  });

test("streams are capped, and one that is closed makes room", async (t) => {
  const stage = await Stage.start(t);
  const streams = [];
  while (streams.length < 5) streams.push(await watch(stage));
  assert.equal((await send(stage, "api/watch")).status, 429);
  assert.equal((await send(stage, "api/status")).status, 200);
  streams.pop().destroy();
  const lines = createInterface(await watch(stage));
  const line = new Promise((resolve) => lines.on("line", (said) => said && resolve(said)));
  await stage.check("search");
  assert.equal(JSON.parse(await line).type, "tool.executed");
  lines.close();
});

test("a stream that is not read is dropped", async (t) => {
  const stage = await Stage.start(t);
  const connections = async () => (await stage.admin("status")).connections;
  const before = await connections();
  const stream = await watch(stage);
  assert.notDeepEqual(await connections(), before);
  await Promise.all(Array.from({ length: 2000 }, () => stage.check("search", "x".repeat(15_000))));
  await eventually(async () => assert.deepEqual(await connections(), before));
  await assert.rejects(text(stream), /aborted/);
});
