import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, it } from "node:test";
import { connect, connectAdmin } from "callwarden";
import { absentWarden, CALLWARDEN, ownBroker, sharedBroker } from "./support/broker.js";
import { failingStore, relay } from "./support/relay.js";

const broker = sharedBroker("require_approval: [pay]");
const { warden, admin } = broker;

/** Loses the first reply. */
function lossyRelay(t, target) {
  let replies = 0;
  return relay(t, target, (reply) => replies++ > 0 && reply);
}

const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);

describe("a connection", () => {
  it("pipelines calls in the order made", async () => {
    const checks = Array.from({ length: 500 }, () =>
      warden.check({ tool: "a", requestId: "many" }),
    );
    (await Promise.all(checks)).forEach(({ count }, index) => assert.equal(count, index + 1));
  });

  it("answers other calls during a wait", async () => {
    const { approvalId } = await warden.check({ tool: "pay" });
    const waiting = warden.wait(approvalId, Infinity);
    assert.equal(await warden.wait(approvalId, 0), "pending");
    await admin.approve(approvalId);
    assert.equal(await waiting, "approved");
  });

  it("has the broker drop a wait that is aborted", async (t) => {
    const replies = [];
    const client = await relay(t, broker.socket, (reply) => replies.push(reply) && reply);
    const { approvalId } = await client.check({ tool: "pay" });
    const controller = new AbortController();
    const waiting = client.wait(approvalId, Infinity, controller.signal);
    await client.hello();
    const before = replies.length;
    controller.abort();
    await assert.rejects(waiting, { name: "AbortError" });
    await client.hello();
    await client.hello();
    assert.ok(Buffer.concat(replies.slice(before)).includes("pending"));
  });

  it("passes on the broker's errors", async () => {
    const misspelt = warden.check({ tool: "a", options: { maxCalls: 1 } });
    await assert.rejects(misspelt, { name: "BrokerError", code: "INVALID_PARAMS" });
    await assert.rejects(connectAdmin({ socket: broker.socket }).status(), { code: "FORBIDDEN" });
  });

  it("sends a message at each limit, and keeps back one past it", async () => {
    // Around the arguments: 3 levels, and 16 values with the four other params.
    const limits = [
      [nested(29), nested(30)],
      [Array(100_000 - 16).fill(0), Array(100_000 - 15).fill(0)],
      ["x".repeat((16 << 20) - 200), "x".repeat(16 << 20)],
    ];
    for (const [fits, tooMuch] of limits) {
      const check = (args) => warden.check({ tool: "a", args });
      await assert.rejects(check(tooMuch), { code: "TOO_LARGE", message: /message to the broker/ });
      assert.equal((await check(fits)).decision, "allow");
    }
  });

  it("resends a check whose reply was lost, and is charged once", async (t) => {
    const client = await lossyRelay(t, broker.socket);
    const check = { tool: "a", requestId: "lost", options: { maxCallsPerRequest: 1 } };
    const { decision, repeated, count } = await client.check(check);
    assert.deepEqual([decision, repeated, count], ["allow", true, 1]);
    assert.equal((await broker.trail("lost")).length, 1);
  });

  it("resends a check after STORE_FAILED, and is charged once", async (t) => {
    const client = await relay(
      t,
      broker.socket,
      failingStore((count) => count < 2),
    );
    const check = { tool: "a", requestId: "doubt", options: { maxCallsPerRequest: 1 } };
    const { decision, repeated } = await client.check(check);
    assert.deepEqual(
      [decision, repeated, (await broker.trail("doubt")).length],
      ["allow", true, 1],
    );
  });

  it("says so when the store fails until the deadline", async (t) => {
    const client = await relay(
      t,
      broker.socket,
      failingStore(() => true),
      1000,
    );
    await assert.rejects(client.check({ tool: "a", dryRun: true }), { code: "STORE_FAILED" });
  });

  it("repeats a grant safely, and says so when a decision is in doubt", async (t) => {
    const relay = () => lossyRelay(t, join(broker.dir, "admin.sock"));
    const { id } = await (await relay()).grant({ requestId: "granted", tiers: ["*"] });
    assert.deepEqual(broker.sql("SELECT id FROM grants WHERE request_id = 'granted'"), [{ id }]);
    const { approvalId } = await warden.check({ tool: "pay" });
    await assert.rejects((await relay()).approve(approvalId), { code: "CONNECTION_LOST" });
  });

  it("carries checks and waits over a crash of the broker", async (t) => {
    const own = await ownBroker(t, "require_approval: [pay]").start();
    const { approvalId } = await own.warden.check({ tool: "pay" });
    const waiting = own.warden.wait(approvalId, Infinity);
    await own.warden.check({ tool: "a", requestId: "r" });
    await own.kill();
    const checking = own.warden.check({ tool: "a", requestId: "r" });
    await own.start();
    await own.admin.approve(approvalId);
    assert.deepEqual([(await checking).count, await waiting], [2, "approved"]);
  });

  it("gives up at its deadline on a broker that is away or stuck", async (t) => {
    await assert.rejects(absentWarden(broker).hello(), { code: "UNAVAILABLE" });
    const own = await ownBroker(t).start();
    own.signal("SIGSTOP");
    await assert.rejects(connect({ dir: own.dir, timeoutMs: 50 }).hello(), { code: "TIMEOUT" });
  });

  it("takes an answer that came while the event loop was blocked past the deadline", async () => {
    const client = connect({ timeoutMs: 50 });
    while (!(await client.hello().catch(() => false)));
    const checking = client.check({ tool: "a" });
    execFileSync("sh", ["-c", '"$0" check a && sleep 0.1', CALLWARDEN]);
    assert.equal((await checking).decision, "allow");
  });

  it("rejects calls once closed", async () => {
    const client = connect();
    const inFlight = client.hello();
    client.close();
    await assert.rejects(inFlight, { code: "CLOSED" });
    await assert.rejects(client.hello(), { code: "CLOSED" });
  });

  it("names a bad option", () => {
    assert.throws(() => connect({ path: "x" }), /no "path"/);
    assert.throws(() => connect({ socket: "x".repeat(108) }), /107 bytes/);
    assert.throws(() => connect({ timeoutMs: Infinity }), /timeoutMs/);
  });

  it("lets the process end, by itself or abruptly, with the last outcome sent", async () => {
    for (const [requestId, end] of [
      ["idle", ""],
      ["exit", "process.exit()"],
    ]) {
      const source = `import { guardTools } from "callwarden";
        await guardTools({ a: { execute() {} } }, { requestId: "${requestId}" }).a.execute(); ${end}`;
      await broker.worker(source, { CALLWARDEN_DIR: "", CALLWARDEN_SOCKET: broker.socket });
      assert.equal((await broker.trail(requestId)).at(-1).type, "tool.completed");
    }
  });
});
