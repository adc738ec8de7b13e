import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { DynamicStructuredTool, StructuredTool, tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { guardTools, ToolDeniedError } from "callwarden";
import { createAgent, createMiddleware, FakeToolCallingModel } from "langchain";
import { z } from "zod";
import { sharedBroker } from "./support/broker.js";
import { itGuardsTools } from "./support/scenarios.js";

const broker = sharedBroker();
const fields = { name: "pay", description: "Pays", schema: z.object({ amount: z.number() }) };
const toolCall = (args, index = 0) => ({
  type: "tool_call",
  name: "pay",
  id: `call-${index}`,
  args,
});
const results = ({ messages }) => messages.filter(ToolMessage.isInstance).map((m) => m.content);

function toolGraph(tools, options) {
  return new langgraph.StateGraph(langgraph.MessagesAnnotation)
    .addNode("tools", new ToolNode(tools, { handleToolErrors: false }))
    .addEdge(langgraph.START, "tools")
    .compile(options);
}

const asking = (calls) => ({
  messages: [new AIMessage({ content: "", tool_calls: calls.map(toolCall) })],
});

// Both set-ups are ones in which a thrown refusal would end the run.
describe("LangChain createAgent with a tool middleware", () => {
  itGuardsTools(broker, async (guard, body, calls) => {
    const model = new FakeToolCallingModel({ toolCalls: [calls.map(toolCall), []] });
    const relay = createMiddleware({ name: "relay", wrapToolCall: (call, next) => next(call) });
    const agent = createAgent({ model, tools: guard([tool(body, fields)]), middleware: [relay] });
    return results(await agent.invoke({ messages: "go" }));
  });
});

describe("LangGraph ToolNode without error handling", () => {
  itGuardsTools(broker, async (guard, body, calls) =>
    results(await toolGraph(guard([tool(body, fields)])).invoke(asking(calls))),
  );

  it("pauses the graph from onEscalate, and runs the call once on resume", async () => {
    const body = mock.fn(() => "paid");
    const onEscalate = ({ approvalRequestId }) => langgraph.interrupt(approvalRequestId);
    const tools = guardTools([tool(body, fields)], { requireApproval: true, onEscalate });
    const graph = toolGraph(tools, { checkpointer: new langgraph.MemorySaver() });
    const config = { configurable: { thread_id: "thread" } };
    const paused = await graph.invoke(asking([{ amount: 1 }]), config);
    await broker.admin.approve(paused.__interrupt__[0].value);
    const resumed = await graph.invoke(new langgraph.Command({ resume: true }), config);
    assert.deepEqual([results(resumed), body.mock.callCount()], [["paid"], 1]);
  });
});

describe("LangChain tools", () => {
  it("keep their class, and mark only refusals as errors", async () => {
    const [pay] = guardTools([tool(() => "paid", fields)], { maxCallsPerRequest: 1 });
    assert.ok(pay instanceof DynamicStructuredTool);
    const call = toolCall({ amount: 1 });
    const messages = await pay.batch([call, call]);
    assert.deepEqual(messages.map((m) => m.toJSON().kwargs.status).sort(), ["error", "success"]);
  });

  it("throw when called without a tool call, by any route", async () => {
    const body = mock.fn();
    const [pay] = guardTools([tool(body, fields)], { deny: ["pay"] });
    for (const route of ["invoke", "call", "func", "stream"]) {
      await assert.rejects(pay[route]({ amount: 1 }), ToolDeniedError);
    }
    await assert.rejects(pay.withConfig({}).invoke({ amount: 1 }), ToolDeniedError);
    assert.equal(body.mock.callCount(), 0);
  });

  it("are refused readably when they return an artifact", async () => {
    const paired = tool(() => ["paid", 1], { ...fields, responseFormat: "content_and_artifact" });
    const [pay] = guardTools([paired], { maxCallsPerRequest: 1 });
    assert.equal((await pay.invoke(toolCall({ amount: 1 }))).artifact, 1);
    assert.equal((await pay.invoke(toolCall({ amount: 1 }))).status, "error");
  });

  it("may be subclasses with private fields, generators, or take a string", async () => {
    class Pay extends StructuredTool {
      name = "pay";
      schema = fields.schema;
      #receipt = "paid";
      async *_call() {
        yield "working";
        return this.#receipt;
      }
    }
    const spent = mock.fn();
    const echo = tool((text) => text, { name: "echo" });
    const tools = guardTools([new Pay(), echo], { maxCallsPerRequest: 1, spent });
    assert.equal(await tools[0].invoke({ amount: 1 }), "paid");
    assert.equal(await tools[1].invoke("hello"), "hello");
    assert.deepEqual(
      spent.mock.calls.flatMap((call) => call.arguments),
      ["paid", "hello"],
    );
    await assert.rejects(tools[0].invoke({ amount: 1 }), { code: "MAX_CALLS_EXCEEDED" });
    await assert.rejects(tools[1].invoke("hello"), { code: "MAX_CALLS_EXCEEDED" });
  });

  it("are never passed through unguarded", () => {
    const runnable = RunnableLambda.from(() => "paid").asTool(fields);
    class Direct extends StructuredTool {
      name = "pay";
      schema = fields.schema;
      _call() {}
      async invoke() {
        return "paid";
      }
    }
    for (const pay of [runnable, new Direct()]) {
      assert.throws(() => guardTools([pay]), /cannot be guarded/);
    }
  });
});
