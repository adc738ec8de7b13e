import assert from "node:assert/strict";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, it } from "node:test";
import { connectAdmin } from "callwarden";
import { collect, ownBroker, sharedBroker } from "./support/broker.js";

const broker = sharedBroker(`
require_approval: [pay]
approvals: {vouched_by: ["${userInfo().username}"]}
rules: [{name: wire, when: {tools: [wire]}, then: approval, approvers: ["*@finance.test"], quorum: 2}]
limits:
  - {name: searches, when: {tools: [search]}, per: [], max_calls: 5}
  - {name: refunds, when: {tools: [refund]}, per: [args.orderId], max_calls: 1}
`);
const { warden, admin } = broker;

async function take(iterator, count) {
  const items = [];
  while (items.length < count) items.push((await iterator.next()).value);
  return items;
}

describe("the admin client", () => {
  it("lists, approves and revokes", async () => {
    const args = { to_whom: "é".repeat(1 << 20) };
    const { approvalId: id } = await warden.check({ tool: "pay", requestId: "r", args });
    const [row] = (await admin.approvals({ status: "pending", requestId: "r" })).approvals;
    assert.deepEqual([row.id, row.tiers, JSON.parse(row.args)], [id, ["require_approval"], args]);
    assert.deepEqual(await admin.approve(id, { by: "bot" }), { status: "approved" });
    await assert.rejects(admin.reject(id), { code: "ALREADY_DECIDED" });
    assert.equal((await admin.approvals({ id })).approvals[0].decidedBy, "bot");
    assert.deepEqual(await admin.revoke(id), { status: "revoked" });
  });

  it("grants", async () => {
    const { id } = await admin.grant({ requestId: "g", tiers: ["*"], uses: 2, ttlMs: 600_000 });
    assert.equal((await warden.check({ tool: "pay", requestId: "g" })).grantId, id);
    assert.equal((await admin.grants({ status: "active" })).grants[0].usesLeft, 1);
  });

  it("casts votes, and shows what is missing and what the call would meet", async () => {
    const { approvalId: id } = await warden.check({ tool: "wire" });
    assert.equal((await admin.approvals({ id, outlook: true })).outlook.decision, "allow");
    const { status, needs, waitingFor } = await admin.approve(id, { by: "ana@finance.test" });
    assert.deepEqual([status, needs[0].missing], ["pending", 1]);
    assert.match(waitingFor, /1 more/);
    await admin.approve(id, { by: "bo@finance.test" });
    await admin.revoke(id, { by: "cy@finance.test" });
    const [{ votes, approvedBy, revokedBy }] = (await admin.approvals({ id })).approvals;
    assert.deepEqual(
      [votes.map((vote) => vote.person), revokedBy],
      [approvedBy, "cy@finance.test"],
    );
  });

  it("tries a grant first, and then grants only what was tried", async () => {
    const { approvalId } = await warden.check({ tool: "pay", requestId: "dry" });
    const terms = { requestId: "dry", tiers: ["require_approval"] };
    const { releases, forecast } = await admin.grant({ ...terms, dryRun: true });
    assert.deepEqual([releases, forecast[0].decision], [[approvalId], "allow"]);
    await assert.rejects(admin.grant({ ...terms, releases: [] }), { code: "ALREADY_DECIDED" });
    assert.equal((await admin.grant({ ...terms, releases })).leftWaiting, 0);
  });

  it("adds, lists and revokes agents", async () => {
    const { id } = await admin.addAgent({ owner: "ana", permissions: [{ resource: "tool:read" }] });
    const codeOf = async (tool) => (await warden.check({ tool, agentId: id })).code;
    assert.deepEqual(
      [await codeOf("read"), await codeOf("write")],
      [undefined, "POLICY_NO_MATCHING_PERMISSION"],
    );
    assert.equal((await admin.agents({ owner: "ana" })).agents[0].id, id);
    assert.equal((await admin.revokeAgent(id, { by: "bo" })).revokedBy, "bo");
    assert.equal(await codeOf("read"), "POLICY_AGENT_INACTIVE");
  });

  it("lists, raises and resets one counter", async () => {
    const refund = async (orderId) =>
      (await warden.check({ tool: "refund", args: { orderId } })).decision;
    const counter = { name: "refunds", key: { "args.orderId": 7 } };
    assert.deepEqual(
      [await refund(7), await refund(7), await refund(8)],
      ["allow", "deny", "allow"],
    );
    assert.equal((await admin.adjustLimit({ ...counter, add: 1, ttlMs: 60_000 })).max, 2);
    assert.deepEqual([await refund(7), await refund(7)], ["allow", "deny"]);
    const [{ counters, counterCount }] = (await admin.limits(counter)).limits;
    assert.deepEqual([counterCount, counters[0].used], [1, 2]);
    assert.equal((await admin.resetLimit({ name: "refunds", key: counters[0].key })).used, 0);
    assert.deepEqual([await refund(7), await refund(8)], ["allow", "deny"]);
  });

  it("erases in as many steps as it takes", async () => {
    const call = { tool: "a", userId: "leaver", args: { name: "Ana" } };
    await Promise.all(Array.from({ length: 1200 }, () => warden.check(call)));
    const erased = await admin.erase({ userId: "leaver", note: "asked to" });
    assert.deepEqual(erased, { events: 1200, approvals: 0, scrubbed: true });
    assert.deepEqual(broker.sql("SELECT id FROM audit WHERE args LIKE '%Ana%'"), []);
  });

  it("pauses and resumes", async () => {
    await admin.pause({ agentId: "a", note: "runaway" });
    assert.equal((await warden.check({ tool: "a", agentId: "a" })).code, "PAUSED");
    assert.equal((await admin.status()).pauses[0].note, "runaway");
    await admin.resume({ agentId: "a" });
    const { refusals, rules } = await admin.status({ rules: true });
    assert.deepEqual([refusals.POLICY_AGENT_INACTIVE, rules[0].name], [1, "wire"]);
    assert.equal((await warden.check({ tool: "a", agentId: "a" })).decision, "allow");
  });

  it("reads events, tallies and limits, and reloads", async () => {
    await warden.record({ type: "app.note", requestId: "e", details: { ownKey: 1 } });
    await warden.check({ tool: "search", requestId: "e" });
    const { events } = await admin.events({ requestId: "e", newestFirst: true });
    assert.deepEqual(
      events.map((event) => event.type),
      ["tool.executed", "app.note"],
    );
    assert.equal(events[1].details, '{"ownKey":1}');
    const { buckets } = await admin.tally({ since: events[1].time, bucketMs: 60_000 });
    assert.ok(buckets.some((bucket) => bucket.allow > 0));
    assert.equal((await admin.limits()).limits[0].counters[0].used, 1);
    assert.deepEqual((await admin.reload()).resetLimits, []);
    assert.deepEqual((await admin.reload({ dryRun: true, note: "look" })).changes, []);
  });
});

describe("watch", () => {
  it("has no gap or repeat across a crash, even for a slow reader", async (t) => {
    const own = await ownBroker(t).start();
    const burst = () =>
      Promise.all(Array.from({ length: 1500 }, () => own.warden.check({ tool: "a" })));
    const events = own.admin.watch({ types: ["tool.*"], after: 0 });
    const decisions = await burst();
    const seen = await take(events, 10);
    await own.kill();
    await own.start();
    decisions.push(...(await burst()));
    seen.push(...(await take(events, 2990)));
    assert.deepEqual(
      seen.map((event) => event.id),
      decisions.map((decision) => decision.eventId),
    );
  });

  it("starts at the head without after", async () => {
    await warden.record({ type: "app.old" });
    const events = admin.watch({ types: ["app.*"] });
    const ticking = setInterval(() => warden.record({ type: "app.new" }), 10);
    const [first] = await take(events, 1).finally(() => clearInterval(ticking));
    await events.return();
    assert.equal(first.type, "app.new");
  });

  it("ends on its signal and on close", async () => {
    const filter = { types: ["app.never"] };
    assert.deepEqual(await collect(admin.watch(filter, AbortSignal.timeout(50))), []);
    const client = connectAdmin();
    setTimeout(() => client.close(), 50);
    assert.deepEqual(await collect(client.watch(filter)), []);
  });

  it("fails at once where there is no broker", async () => {
    const absent = connectAdmin({ socket: join(broker.dir, "absent.sock"), timeoutMs: 50 });
    await assert.rejects(collect(absent.watch()), { code: "UNAVAILABLE" });
  });
});
