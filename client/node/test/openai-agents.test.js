import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import * as agents from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { guardTool, guardTools } from "callwarden";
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

  it("refuses to pass on tools that it cannot guard", () => {
    const shell = agents.shellTool({ shell: { run() {} } });
    const patch = agents.applyPatchTool({ editor: {} });
    for (const tool of [shell, patch, agents.webSearchTool()]) {
      assert.throws(() => guardTools([tool]), /cannot be guarded/);
    }
  });
});
