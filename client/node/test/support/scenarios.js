// What must hold in every framework. `drive(guard, body, calls)` builds a tool "pay" around `body`,
// guards it, has a scripted model make `calls` in one step, and returns the text of each result as
// the model is then shown it. Call ids are "call-0" and so on.
import assert from "node:assert/strict";
import { it, mock } from "node:test";
import { guardTools, newRequestId, withRequest } from "callwarden";
import { absentWarden } from "./broker.js";

export function itGuardsTools(broker, drive) {
  function setUp(options, warden = broker.warden) {
    const requestId = newRequestId();
    const body = mock.fn(({ amount }) => `paid ${amount}`);
    const guard = (tools) => guardTools(warden, { agentId: "billing", ...options }, tools);
    const run = (...amounts) => {
      const calls = amounts.map((amount) => ({ amount }));
      return withRequest({ requestId }, () => drive(guard, body, calls));
    };
    return { requestId, run, runs: () => body.mock.callCount() };
  }

  it("runs an allowed call and audits it under the ambient request", async () => {
    const { requestId, run } = setUp({ allow: ["pay"] });
    assert.deepEqual(await run(5), ["paid 5"]);
    const [check, finish] = await broker.trail(requestId);
    assert.deepEqual(
      [check.type, check.tool, check.agent_id, check.call_id, check.args],
      ["tool.executed", "pay", "billing", "call-0", '{"amount":5}'],
    );
    assert.deepEqual([finish.type, finish.parent_id], ["tool.completed", check.id]);
  });

  it("shows the model a refusal", async () => {
    const onDecision = mock.fn();
    const { run, runs } = setUp({ deny: ["pay"], onDecision });
    const [seen] = await run(5);
    const { decision } = onDecision.mock.calls[0].arguments[0];
    assert.equal(decision.code, "TOOL_DENIED");
    assert.ok(seen.includes(decision.message), seen);
    assert.equal(runs(), 0);
  });

  it("runs exactly as many parallel calls as the limit allows", async () => {
    const { run, runs } = setUp({ maxCallsPerRequest: 3 });
    const seen = await run(1, 2, 3, 4, 5, 6, 7, 8);
    assert.equal(seen.length, 8);
    assert.equal(seen.filter((text) => text.startsWith("paid")).length, 3);
    assert.equal(runs(), 3);
  });

  it("escalates, and once approved runs that call once", async () => {
    const { requestId, run, runs } = setUp({ requireApproval: true });
    assert.match((await run(900))[0], /approv/i);
    const { approvals } = await broker.admin.approvals({ requestId });
    await broker.admin.approve(approvals[0].id);
    assert.match((await run(901))[0], /approv/i);
    assert.equal(runs(), 0);
    assert.deepEqual(await run(900), ["paid 900"]);
    assert.match((await run(900))[0], /approv/i);
    assert.equal(runs(), 1);
  });

  it("waits inside the call for an approval", async () => {
    const onEscalate = ({ approvalRequestId }) => void broker.admin.approve(approvalRequestId);
    const { run } = setUp({ requireApproval: true, waitForApproval: 60_000, onEscalate });
    assert.deepEqual(await run(7), ["paid 7"]);
  });

  it("tells the model when the broker is away, and runs nothing", async () => {
    const { run, runs } = setUp({}, absentWarden(broker));
    assert.match((await run(5))[0], /policy check could not be made/);
    assert.equal(runs(), 0);
  });
}
