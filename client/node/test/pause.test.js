// Each turn builds its framework anew from saved text, as another process would.
import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { answerApprovals, guardTools, newRequestId } from "callwarden";
import { z } from "zod";
import { absentWarden, sharedBroker } from "./support/broker.js";

const broker = sharedBroker(`
rules:
  - {name: large, when: {min_amount: 1000, args: {hurry: {equals: false}}}, then: approval}
  - {name: brief, when: {args: {hurry: {equals: true}}}, then: approval, valid_for: 1s}
  - {name: never, when: {min_amount: 1000000}, then: deny, reason: Far too much}
limits:
  - {name: spend, per: [request], max_amount: 100000000}
`);
const { admin } = broker;
const schema = z.object({ amount: z.number(), hurry: z.boolean().default(false) });
const risk = ({ amount }) => ({ amount });

const FRAMEWORKS = {
  "AI SDK 6, generateText": ["ai-sdk", { version: 6, mode: "generateText" }],
  "AI SDK 6, streamText": ["ai-sdk", { version: 6, mode: "streamText" }],
  "AI SDK 7, generateText": ["ai-sdk", { version: 7, mode: "generateText" }],
  "AI SDK 7, streamText": ["ai-sdk", { version: 7, mode: "streamText" }],
  "OpenAI Agents": ["openai-agents", {}],
  "OpenAI Agents, resumed with state.approve": ["openai-agents", { approves: true }],
  "LangGraph, resumed with null": ["langgraph", {}],
  "LangGraph, resumed with a value": ["langgraph", { resume: true }],
};

const pending = async (requestId) =>
  (await admin.approvals({ requestId, status: "pending" })).approvals;
const typesIn = async (requestId) => (await broker.trail(requestId)).map((row) => row.type);

function charged(requestId) {
  const query = `SELECT used FROM limit_usage WHERE key LIKE '%${requestId}%'`;
  return broker.sql(query)[0]?.used ?? 0;
}

function itPauses(worker, settings) {
  async function start(input, { options, needsApproval } = {}) {
    const { turn } = await import(`./workers/${worker}.js`);
    const requestId = newRequestId();
    const execute = mock.fn(({ amount }) => `paid ${amount}`);
    const common = { ...settings, input, execute, fields: { schema, needsApproval } };
    const all = { requestId, risk, agentId: "billing", ...options };
    const resume = (saved, warden = broker.warden) =>
      turn({ ...common, saved, warden, options: all });
    return { ...(await resume()), resume, requestId, runs: () => execute.mock.callCount() };
  }

  it("does not pause a call that needs nobody, and counts it once", async () => {
    const { seen, requestId } = await start({ amount: 5 }, { options: { maxCallsPerRequest: 1 } });
    assert.deepEqual([seen, charged(requestId)], ["paid 5", 5]);
  });

  it("shows the model a denial, and logs it once", async () => {
    const { seen, requestId, runs } = await start({ amount: 2_000_000 });
    assert.match(seen, /denied: Far too much/);
    assert.deepEqual([await typesIn(requestId), runs()], [["tool.blocked"], 0]);
  });

  it("stays paused until approved, then runs once however often it is resumed", async () => {
    const first = await start({ amount: 5000 });
    const { resume, requestId, runs } = first;
    const { saved } = await resume(first.saved);
    const [approval, ...others] = await pending(requestId);
    assert.deepEqual([typeof saved, others, charged(requestId)], ["string", [], 0]);
    await admin.approve(approval.id);

    const turns = [...(await Promise.all([resume(saved), resume(saved)])), await resume(saved)];
    const seen = turns.map((turn) => turn.seen.replace(/.*(already used).*/, "$1"));
    assert.deepEqual(seen.sort(), ["already used", "already used", "paid 5000"]);
    assert.deepEqual([runs(), charged(requestId), await pending(requestId)], [1, 5000, []]);
  });

  it("keeps an approved call over a resume while the broker is away", async () => {
    const { saved, resume, requestId } = await start({ amount: 5000 });
    await admin.approve((await pending(requestId))[0].id);
    const failed = await resume(saved, absentWarden(broker)).catch(() => ({ saved }));
    assert.equal(failed.seen, undefined);
    assert.equal((await resume(failed.saved)).seen, "paid 5000");
  });

  it("tells the model of a rejection", async () => {
    const { saved, resume, requestId, runs } = await start({ amount: 5000 });
    await admin.reject((await pending(requestId))[0].id, { note: "Not this one" });
    assert.match((await resume(saved)).seen, /rejected.*Not this one/);
    assert.equal(runs(), 0);
  });

  it("pauses again once the approval has expired", async () => {
    const { saved, resume, requestId, runs } = await start({ amount: 7, hurry: true });
    await admin.approve((await pending(requestId))[0].id);
    await sleep(1100);
    const again = await resume(saved);
    assert.deepEqual([typeof again.saved, runs()], ["string", 0]);
    await admin.grant({ requestId, tiers: ["brief"], uses: 1 });
    assert.equal((await resume(again.saved)).seen, "paid 7");
  });

  it("does not pause when nobody was asked", async () => {
    const { seen } = await start({ amount: 5000 }, { options: { openApproval: false } });
    assert.match(seen, /requires approval/);
  });

  if (worker === "langgraph" || settings.approves) return;

  it("leaves the tool's own needsApproval to the application", async () => {
    const { saved, resume, requestId, runs } = await start(
      { amount: 5000 },
      { needsApproval: true },
    );
    await admin.approve((await pending(requestId))[0].id);
    assert.deepEqual([typeof (await resume(saved)).saved, runs()], ["string", 0]);
  });

  if (settings.mode === "streamText") return;

  it("needs a request id that will outlive the process", async () => {
    await assert.rejects(start({ amount: 5 }, { options: { requestId: undefined } }), /request id/);
  });
}

for (const [name, [worker, settings]] of Object.entries(FRAMEWORKS)) {
  describe(name, { concurrency: true }, () => itPauses(worker, settings));
}

for (const name of Object.keys(FRAMEWORKS).filter(
  (name) => !/streamText|value|approve/.test(name),
)) {
  it(`${name}: one process pauses and exits, and another resumes`, async () => {
    const [worker, settings] = FRAMEWORKS[name];
    const requestId = newRequestId();
    const program = `import { z } from "zod";
      import { connect } from "callwarden";
      import { turn } from "./test/workers/${worker}.js";
      console.log(JSON.stringify(await turn({
        ...${JSON.stringify(settings)}, saved: process.env.SAVED, input: { amount: 5000 },
        fields: { schema: z.object({ amount: z.number(), hurry: z.boolean().default(false) }) },
        warden: connect(), execute: () => "paid",
        options: { agentId: "billing", requestId: "${requestId}", risk: ${risk} },
      })));`;
    const { saved } = JSON.parse(await broker.worker(program));
    await admin.approve((await pending(requestId))[0].id);
    assert.deepEqual(JSON.parse(await broker.worker(program, { SAVED: saved })), { seen: "paid" });
    assert.equal(charged(requestId), 5000);
    assert.equal((await typesIn(requestId)).at(-1), "tool.completed");
  });
}

describe("answerApprovals", () => {
  const pay = { execute() {} };
  const asking = (...amounts) => ({
    role: "assistant",
    content: amounts.flatMap((amount) => [
      { type: "tool-call", toolCallId: `c${amount}`, toolName: "pay", input: { amount } },
      { type: "tool-approval-request", toolCallId: `c${amount}`, approvalId: `a${amount}` },
    ]),
  });

  it("names what is waiting, and answers only when all are decided", async () => {
    const tools = guardTools({ pay }, { requestId: newRequestId(), requireApproval: true, risk });
    const sibling = { type: "tool-result", toolCallId: "other" };
    const messages = [asking(1, 2), { role: "tool", content: [sibling] }];
    const { waiting } = await answerApprovals({ tools, messages });
    await admin.approve(waiting[0].approvalRequestId);
    assert.deepEqual(await answerApprovals({ tools, messages }), {
      messages,
      waiting: [waiting[1]],
    });
    await admin.reject(waiting[1].approvalRequestId);
    const { content } = (await answerApprovals({ tools, messages })).messages[1];
    assert.deepEqual(
      content.map((part) => part.approved ?? part),
      [sibling, true, false],
    );
  });
});
