// What reaches a webhook, whatever happens to the receiver, the notifier or the broker.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";

import { CALLWARDEN, eventually, startBroker } from "../mcp/broker.js";
import { CONSOLE, hold, notifier, receiver, SECRET, start } from "./stage.js";

const POLICY = `
require_approval: [pay]
rules: [{name: wire-large, when: {tools: [wire]}, then: approval}]`;

const places = (broker) =>
  readdirSync(join(broker.dir, "notify"))
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(broker.dir, "notify", name));
const noted = (running, id) => eventually(() => running.log.includes(`delivered ${id}`));

test("the standard verifier accepts a message under each secret, and no other", async (t) => {
  const [broker, hook] = [await startBroker(t, POLICY), await receiver(t)];
  const [next, wrong] = ["n", "w"].map((fill) => `whsec_${Buffer.alloc(24, fill).toString("base64")}`);
  notifier(t, broker, ["--webhook", hook.url], { CALLWARDEN_WEBHOOK_SECRET: `${SECRET} ${next}` });
  const id = await hold(broker, "pay", "--args", '{"to":"Zoë","password":"swordfish"}', "--amount", "12.5");
  const { body, headers } = await hook.about(id);
  const { type, data } = new Webhook(SECRET).verify(body, headers);
  new Webhook(next).verify(body, headers);
  assert.throws(() => new Webhook(wrong).verify(body, headers));
  assert.deepEqual([type, data.tool, data.amount, data.status], ["approval.opened", "pay", 12.5, "pending"]);
  assert.deepEqual(JSON.parse(data.args), { to: "Zoë", password: "[redacted]" });
  assert.equal(data.url, `${CONSOLE}/?approval=${id}`);
});

test("it starts with what waits, and after a kill goes on with what it missed", async (t) => {
  const [broker, hook] = [await startBroker(t, POLICY), await receiver(t)];
  const before = [await hold(broker), await hold(broker), await hold(broker), await hold(broker)];
  await broker.run("reject", before[0]);
  await broker.run("reject", before[2]);
  const first = notifier(t, broker, ["--webhook", hook.url]);
  await eventually(() => hook.ids().length && readFileSync(places(broker)[0], "utf8").includes(before[3]));
  await first.stop("SIGKILL");

  const missed = [await hold(broker), await hold(broker)];
  await broker.run("reject", missed[0]);
  notifier(t, broker, ["--webhook", hook.url]);
  await hook.about(missed[1]);
  assert.deepEqual(hook.ids(), [before[1], before[3], ...missed]);
  assert.equal(JSON.parse((await hook.about(missed[0])).body).data.status, "rejected");
});

test("it retries under one id, waits as long as it is asked to, and follows no redirect", async (t) => {
  const broker = await startBroker(t, POLICY);
  const answers = [[429, { "retry-after": "2" }], [307, { location: "/elsewhere" }], [204], [204]];
  const hook = await receiver(t, (_, count) => answers[count - 1]);
  const ids = [await hold(broker), await hold(broker)];
  const running = notifier(t, broker, [], { CALLWARDEN_WEBHOOK_URL: hook.url });
  await noted(running, ids[1]);
  assert.deepEqual(
    hook.tried.map(({ headers, path }) => [headers["webhook-id"], path]),
    [ids[0], ids[0], ...ids].map((id) => [`msg_${id}`, "/hook/hunter2"]),
  );
  assert.ok(hook.tried[1].at - hook.tried[0].at >= 1990);
  assert.equal(await running.stop(), 0);
  assert.match(running.log, /HTTP status 429/);
  assert.doesNotMatch(running.log + readFileSync(places(broker)[0], "utf8"), /hunter2|whsec/);
});

test("a destination that hangs holds up no other, and later gets everything", async (t) => {
  const broker = await startBroker(t, POLICY);
  let isUp = false;
  const [hook, slack] = [await receiver(t, () => isUp && [200]), await receiver(t)];
  const args = ["--webhook", hook.url, "--slack", slack.url];
  const first = notifier(t, broker, args);
  const ids = [await hold(broker), await hold(broker)];
  await slack.about(ids[1]);
  assert.equal(await first.stop(), 0);
  isUp = true;
  notifier(t, broker, args);
  ids.push(await hold(broker));
  await Promise.all([hook.about(ids[2]), slack.about(ids[2])]);
  assert.deepEqual([hook.ids(), slack.ids()], [ids, ids]);
});

test("a call whose text the receiver refuses or fails on goes in brief, and blocks nothing", async (t) => {
  const broker = await startBroker(t, POLICY);
  const ids = [await hold(broker, "pay", "--args", '"offensive"'), await hold(broker)];
  async function meet(refusal) {
    const hook = await receiver(t, ({ body }) => (body.includes("offensive") ? refusal : [200]));
    notifier(t, broker, ["--webhook", hook.url]);
    const messages = await Promise.all(ids.map(hook.about));
    assert.deepEqual(
      messages.map(({ body }) => JSON.parse(body).data.brief),
      [true, false],
    );
  }
  await Promise.all([[403], [500], "drop"].map(meet));
});

test("a destination that refused everything for a while gets the whole message", async (t) => {
  const broker = await startBroker(t, POLICY);
  let isUp = false;
  const hook = await receiver(t, () => [isUp ? 200 : 403]);
  const id = await hold(broker);
  const running = notifier(t, broker, ["--webhook", hook.url]);
  await eventually(() => running.log.split("was not delivered").length > 3);
  isUp = true;
  assert.equal(JSON.parse((await hook.about(id)).body).data.brief, false);
});

test("a new notifier whose destination is down misses no call that ends meanwhile", async (t) => {
  const broker = await startBroker(t, POLICY);
  let isUp = false;
  const hook = await receiver(t, () => [isUp ? 200 : 503]);
  const before = await hold(broker);
  const running = notifier(t, broker, ["--webhook", hook.url]);
  await eventually(() => running.log.includes("was not delivered"));
  const ids = [await hold(broker), await hold(broker)];
  await broker.run("reject", ids[0]);
  await broker.run("reject", before);
  isUp = true;
  await hook.about(ids[1]);
  assert.deepEqual(hook.ids().slice(-2), ids);
});

test("it waits for a broker, and outlasts a restore from a backup", async (t) => {
  const [broker, hook] = [await startBroker(t, POLICY), await receiver(t)];
  const backup = join(broker.root, "backup.db");
  const ids = [await hold(broker)];
  await broker.run("backup", backup);
  await broker.kill();
  const running = notifier(t, broker, ["--webhook", hook.url, "--admin-socket", `${broker.dir}/audit.sock`]);
  await eventually(() => running.log.includes("keep trying"));
  await broker.start();
  ids.push(await hold(broker));
  await hook.about(ids[1]);
  await running.stop();

  await broker.kill();
  for (const suffix of ["-wal", "-shm"]) rmSync(join(broker.dir, `state.db${suffix}`), { force: true });
  copyFileSync(backup, join(broker.dir, "state.db"));
  await broker.start();
  const later = [await hold(broker), await hold(broker)];
  await broker.run("reject", later[0]);
  notifier(t, broker, ["--webhook", hook.url]);
  await hook.about(later[1]);
  await broker.kill();
  await broker.start();
  later.push(await hold(broker));
  await hook.about(later[2]);
  assert.deepEqual(hook.ids(), [...ids, ids[0], ...later]);
});

test("it sends only the tiers that were asked for", async (t) => {
  const [broker, hook] = [await startBroker(t, POLICY), await receiver(t)];
  notifier(t, broker, ["--webhook", hook.url, "--tiers", "Wire-*"]);
  await hold(broker, "pay");
  const id = await hold(broker, "wire");
  await hook.about(id);
  assert.deepEqual(hook.ids(), [id]);
});

test("a second notifier for one destination is refused, and a damaged place starts over", async (t) => {
  const [broker, hook] = [await startBroker(t, POLICY), await receiver(t)];
  const first = notifier(t, broker, ["--webhook", hook.url]);
  const id = await hold(broker);
  await hook.about(id);
  const second = notifier(t, broker, ["--webhook", hook.url]);
  assert.equal(await second.status(), 4);
  assert.match(second.log, /another notifier/);
  await first.stop();
  writeFileSync(places(broker)[0], "{");
  await noted(notifier(t, broker, ["--webhook", hook.url]), id);
});

test("wrong settings are refused without being repeated", async (t) => {
  const [broker, { url }] = [await startBroker(t), await receiver(t)];
  for (const [args, env, problem] of [
    [[], {}, /at least one of/],
    [["--slack", "hunter2"], {}, /must be an https/],
    [["--ntfy", `file://${broker.root}/hunter2`], {}, /must be an https/],
    [["--ntfy", url], { CALLWARDEN_NTFY_TOKEN: "hunter2\nX: y" }, /one word/],
    [["--webhook", url], { CALLWARDEN_WEBHOOK_SECRET: "" }, /CALLWARDEN_WEBHOOK_SECRET/],
    [["--webhook", url], { CALLWARDEN_WEBHOOK_SECRET: "whsec_hunter2A" }, /16 random bytes/],
    [["--slack", url, "--public-url", `${CONSOLE}/?hunter2`], {}, /no query/],
  ]) {
    const running = notifier(t, broker, args, env);
    assert.equal(await running.status(), 2);
    assert.match(running.log, problem);
    assert.doesNotMatch(running.log, /hunter2/);
  }
});

test("neither the command nor the broker loads libcurl", async (t) => {
  const ldd = start(t, "ldd", [CALLWARDEN, `${CALLWARDEN}-broker`]);
  assert.equal(await ldd.status(), 0);
  assert.doesNotMatch(ldd.log, /libcurl/);
});
