import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import * as agents from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { guardTool, guardTools, newRequestId } from "callwarden";
import { z } from "zod";
import { sharedBroker } from "./support/broker.js";
import { itGuardsTools } from "./support/scenarios.js";

agents.setTracingDisabled(true);
agents.setTraceProcessors([]);

const broker = sharedBroker();
const definition = { name: "pay", description: "", parameters: z.object({ amount: z.number() }) };

async function runAgent(tools, calls, options) {
  const step = calls.map((args, index) => functionCall("pay", args, { callId: `call-${index}` }));
  const model = new ScriptedModel([step, [assistantMessage("ok")]]);
  await agents.run(new agents.Agent({ name: "billing", model, tools }), "go", options);
  const results = model.lastCall.request.input.filter(
    (item) => item.type === "function_call_result",
  );
  return results.map(({ output }) => output.text);
}

describe("OpenAI Agents", () => {
  itGuardsTools(broker, (guard, execute, calls) =>
    runAgent(guard([agents.tool({ ...definition, execute })]), calls),
  );

  it("meets a pattern on its namespace, given before or after the guard", async () => {
    const execute = mock.fn(() => "paid");
    const inCrm = (tools) => agents.toolNamespace({ name: "crm", description: "CRM", tools });
    const guard = (tools) => guardTools(tools, { deny: ["crm.*"] });
    const bare = [agents.tool({ ...definition, execute })];
    for (const tools of [guard(inCrm(bare)), inCrm(guard(bare))]) {
      const call = { ...functionCall("pay", { amount: 1 }, { callId: "1" }), namespace: "crm" };
      const model = new ScriptedModel([[call], [assistantMessage("ok")]]);
      await agents.run(new agents.Agent({ name: "billing", model, tools }), "go");
      assert.match(model.lastCall.request.input.at(-1).output.text, /denied/);
    }
    assert.equal(execute.mock.callCount(), 0);
  });

  it("shows a refusal even when the tool has an output schema or no error function", async () => {
    for (const extra of [{ outputSchema: z.object({ id: z.string() }) }, { errorFunction: null }]) {
      const execute = mock.fn();
      const pay = agents.tool({ ...definition, ...extra, execute });
      const tools = guardTools([pay], { requireApproval: true });
      assert.match((await runAgent(tools, [{ amount: 1 }]))[0], /approv/i);
      assert.equal(execute.mock.callCount(), 0);
    }
  });

  it("hands the run context to the options", async () => {
    const pay = agents.tool({ ...definition, execute: () => "paid" });
    const tools = guardTools([pay], { requestId: (ctx) => ctx.context.ticket });
    await runAgent(tools, [{ amount: 1 }], { context: { ticket: "ticket-1" } });
    assert.equal((await broker.trail("ticket-1"))[0].type, "tool.executed");
  });

  it("guards a definition before it is built", async () => {
    const options = { agentId: "billing", requestId: "definition", maxCallsPerRequest: 1 };
    const execute = mock.fn(() => "paid");
    const pay = agents.tool(guardTool(broker.warden, options, { ...definition, execute }));
    await runAgent([pay], [{ amount: 1 }, { amount: 2 }]);
    assert.equal(execute.mock.callCount(), 1);
    assert.equal((await broker.trail("definition"))[0].call_id, "call-0");
  });

  it("runs nothing on arguments that are not JSON", async () => {
    const invoke = mock.fn();
    const [pay] = guardTools([{ ...agents.tool({ ...definition, execute() {} }), invoke }]);
    assert.match(await pay.invoke(new agents.RunContext(), "{amount"), /not valid JSON/);
    assert.equal(invoke.mock.callCount(), 0);
  });

  it("gives the tool's own needsApproval, and the policy, the schema's defaults", async () => {
    const parameters = z.object({ force: z.boolean().default(true) });
    const execute = mock.fn(() => "done");
    const needsApproval = async (_, { force }) => force;
    const pay = agents.tool({ ...definition, parameters, needsApproval, execute });
    const interruptions = async (args) => {
      const model = new ScriptedModel([
        [functionCall("pay", args, { callId: "1" })],
        [assistantMessage("ok")],
      ]);
      const agent = new agents.Agent({ name: "billing", model, tools: guardTools([pay]) });
      return (await agents.run(agent, "go")).interruptions.length;
    };
    assert.deepEqual([await interruptions({}), execute.mock.callCount()], [1, 0]);
    assert.deepEqual([await interruptions({ force: false }), execute.mock.callCount()], [0, 1]);

    const plain = agents.tool({ ...definition, parameters, execute });
    await runAgent(guardTools([plain], { requestId: "defaults" }), [{}]);
    assert.equal((await broker.trail("defaults"))[0].args, '{"force":true}');
  });

  it("finds those defaults when the SDK is loaded as CommonJS", async () => {
    const printed = await broker.worker(`import { createRequire } from "node:module";
      import { guardTools } from "callwarden";
      const require = createRequire(import.meta.url);
      const [{ tool }, { z }] = [require("@openai/agents"), require("zod")];
      const parameters = z.object({ force: z.boolean().default(false) });
      const needsApproval = async (_, args) => args.force !== false;
      const [pay] = guardTools([tool({ name: "pay", parameters, needsApproval, execute() {} })]);
      console.log(await pay.needsApproval({}, {}), await pay.needsApproval({}, { force: true }));`);
    assert.equal(printed, "false true");
  });

  it("neither runs nor counts a call that fails the schema", async () => {
    const execute = mock.fn();
    const pay = agents.tool({ ...definition, execute });
    const seen = await runAgent(guardTools([pay], { requestId: "invalid" }), [{ amount: "1" }]);
    assert.deepEqual(seen, await runAgent([pay], [{ amount: "1" }]));
    assert.deepEqual([await broker.trail("invalid"), execute.mock.callCount()], [[], 0]);
  });

  it("audits a tool that throws as failed, and shows the model the same", async () => {
    const errorFunction = (_, error) => `sorry: ${error.message}`;
    const execute = ({ amount }) => (amount > 1 ? Promise.reject(new Error("declined")) : "paid");
    const calls = [{ amount: 1 }, { amount: 2 }];
    for (const extra of [{}, { errorFunction }, { errorFunction, timeoutMs: 60_000 }]) {
      const pay = agents.tool({ ...definition, ...extra, execute });
      const requestId = newRequestId();
      const seen = await runAgent(guardTools([pay], { requestId }), calls);
      assert.deepEqual(seen, await runAgent([pay], calls));
      const outcomes = (await broker.trail(requestId)).filter((row) => row.parent_id);
      assert.deepEqual(outcomes.map((row) => row.type).sort(), ["tool.completed", "tool.failed"]);
    }
  });

  it("guards a handoff, whose refusal ends the run", async () => {
    const onHandoff = mock.fn();
    const run = (options) => {
      const replies = new ScriptedModel([[assistantMessage("refunded")]]);
      const target = new agents.Agent({ name: "refunds", model: replies });
      const [guarded] = guardTools([agents.handoff(target, { onHandoff })], options);
      const call = functionCall("transfer_to_refunds", {}, { callId: "1" });
      const model = new ScriptedModel([[call]]);
      return agents.run(
        new agents.Agent({ name: "desk", model, handoffs: [guarded.clone()] }),
        "go",
      );
    };
    await assert.rejects(run({ deny: ["*"] }), { code: "TOOL_DENIED" });
    assert.equal(onHandoff.mock.callCount(), 0);
    assert.equal((await run({ allow: ["transfer_to_*"] })).finalOutput, "refunded");
  });

  it("stays guarded through on() of an agent's tool, and in a namespace", async () => {
    const helper = new agents.Agent({ name: "helper" }).asTool({ toolName: "helper" });
    const [guarded] = guardTools([helper], { deny: ["*"] });
    const chained = guarded.on("*", () => {});
    const [named] = agents.toolNamespace({ name: "team", description: "Team", tools: [chained] });
    assert.match(await named.invoke(new agents.RunContext(), '{"input":"hi"}'), /denied/);
  });

  it("restores a run that paused inside an agent's tool, and counts that call once", async () => {
    const execute = mock.fn(() => "paid");
    const options = { requestId: "nested", maxCallsPerRequest: 1, pauseForApproval: true };
    function build(firstStep) {
      const agent = (name, tools, args) => {
        const steps = [
          [functionCall(tools[0].name, args, { callId: name })],
          [assistantMessage(name)],
        ];
        return new agents.Agent({ name, tools, model: new ScriptedModel(steps.slice(firstStep)) });
      };
      const guard = (tool) => guardTools([tool], { ...options, requireApproval: ["pay"] });
      const helper = agent("helper", guard(agents.tool({ ...definition, execute })), { amount: 1 });
      return agent("desk", guard(helper.asTool({ toolName: "helper" })), { input: "Pay" });
    }
    const saved = (await agents.run(build(0), "go")).state.toString();
    const { approvals } = await broker.admin.approvals({ requestId: "nested" });
    await broker.admin.approve(approvals[0].id);
    const desk = build(1);
    const { finalOutput } = await agents.run(desk, await agents.RunState.fromString(desk, saved));
    assert.deepEqual([finalOutput, execute.mock.callCount()], ["desk", 1]);
    const decided = (await broker.trail("nested")).filter((row) => row.decision);
    assert.deepEqual(
      decided.map((row) => `${row.tool} ${row.decision}`),
      ["helper allow", "pay escalate", "pay allow"],
    );
  });

  function pausingAgent(extra, ...calls) {
    const requestId = newRequestId();
    const execute = mock.fn(() => "paid");
    const options = { requestId, requireApproval: true, pauseForApproval: true };
    const tools = guardTools([agents.tool({ ...definition, ...extra, execute })], options);
    const steps = calls.map((args, n) => [functionCall("pay", args, { callId: `call-${n}` })]);
    const model = new ScriptedModel([...steps, [assistantMessage("ok")]]);
    async function approveInBroker() {
      const { approvals } = await broker.admin.approvals({ requestId, status: "pending" });
      await broker.admin.approve(approvals[0].id);
    }
    const agent = new agents.Agent({ name: "billing", model, tools });
    return { agent, approveInBroker, runs: () => execute.mock.callCount() };
  }

  it("keeps state.approve for the tool's own needsApproval, until the broker allows", async () => {
    const { agent, approveInBroker, runs } = pausingAgent({ needsApproval: true }, { amount: 1 });
    const first = await agents.run(agent, "go");
    first.state.approve(first.interruptions[0]);
    const second = await agents.run(agent, first.state);
    assert.deepEqual([second.interruptions.length, runs()], [1, 0]);
    await approveInBroker();
    const state = await agents.RunState.fromString(agent, second.state.toString());
    assert.deepEqual([(await agents.run(agent, state)).finalOutput, runs()], ["ok", 1]);
  });

  it("pauses for later calls too, after alwaysApprove", async () => {
    const { agent, approveInBroker, runs } = pausingAgent({}, { amount: 1 }, { amount: 2 });
    const { state, interruptions } = await agents.run(agent, "go");
    state.approve(interruptions[0], { alwaysApprove: true });
    await approveInBroker();
    const [next] = (await agents.run(agent, state)).interruptions;
    assert.deepEqual([next.arguments, runs()], ['{"amount":2}', 1]);
  });

  it("goes on after state.approve where the SDK paused for unusable arguments", async () => {
    const { agent, runs } = pausingAgent({}, "{amount");
    const { state, interruptions } = await agents.run(agent, "go");
    state.approve(interruptions[0]);
    assert.deepEqual([(await agents.run(agent, state)).finalOutput, runs()], ["ok", 0]);
  });

  it("passes on hosted tools that only lead to other tools", () => {
    const tools = [agents.toolSearchTool(), agents.programmaticToolCallingTool()];
    assert.deepEqual(guardTools(tools), tools);
  });

  it("refuses to pass on tools that it cannot guard", () => {
    const loading = agents.toolSearchTool({ execution: "client", execute: () => [] });
    const agent = new agents.Agent({ name: "helper" });
    const shell = agents.shellTool({ shell: { run() {} } });
    const patch = agents.applyPatchTool({ editor: {} });
    for (const tool of [shell, patch, agents.webSearchTool(), loading, agent]) {
      assert.throws(() => guardTools([tool]), /cannot be guarded/);
    }
  });
});
