import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { DynamicStructuredTool, StructuredTool, tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { guardTools, ToolDeniedError } from "callwarden";
import {
  createAgent,
  createMiddleware,
  FakeToolCallingModel,
  tool as headlessTool,
} from "langchain";
import { z } from "zod";
import { sharedBroker } from "./support/broker.js";
import { itGuardsTools } from "./support/scenarios.js";

const broker = sharedBroker("rules: [{name: large, when: {min_amount: 2000}, then: approval}]");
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

  it("runs each call of a paused node once, when none is held any more", async () => {
    const body = mock.fn(({ amount }) => `paid ${amount}`);
    const options = { risk: (args) => args, pauseForApproval: langgraph.interrupt };
    const checkpointer = new langgraph.MemorySaver();
    const graph = toolGraph(guardTools([tool(body, fields)], options), { checkpointer });
    const config = { configurable: { thread_id: "siblings" } };
    let state = await graph.invoke(asking([1, 2000, 3000].map((amount) => ({ amount }))), config);
    for (const amount of [2000, 3000]) {
      const { value } = state.__interrupt__[0];
      assert.deepEqual([value.args, body.mock.callCount()], [{ amount }, 0]);
      await broker.admin.approve(value.approvalRequestId);
      state = await graph.invoke(null, config);
    }
    assert.deepEqual(
      [results(state), body.mock.callCount()],
      [["paid 1", "paid 2000", "paid 3000"], 3],
    );
  });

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

describe("a headless tool", () => {
  function setUp(options) {
    const tools = guardTools([headlessTool(fields)], options);
    const graph = toolGraph(tools, { checkpointer: new langgraph.MemorySaver() });
    return (input) => graph.invoke(input, { configurable: { thread_id: "thread" } });
  }

  it("is checked before the application runs it, and not again after", async () => {
    const invoke = setUp({ requestId: "headless", maxCallsPerRequest: 1 });
    assert.equal((await invoke(asking([{ amount: 1 }]))).__interrupt__[0].value.type, "tool");
    assert.deepEqual(results(await invoke(new langgraph.Command({ resume: "paid" }))), ["paid"]);
    const types = (await broker.trail("headless")).map((row) => row.type);
    assert.deepEqual(types, ["tool.executed"]);
  });

  it("does not reach the application when it is refused", async () => {
    const state = await setUp({ deny: ["*"] })(asking([{ amount: 1 }]));
    assert.match(results(state)[0], /denied/);
    assert.equal(state.__interrupt__, undefined);
  });

  it("reaches the application only after its approval", async () => {
    const invoke = setUp({ requireApproval: true, pauseForApproval: langgraph.interrupt });
    const { value } = (await invoke(asking([{ amount: 1 }]))).__interrupt__[0];
    assert.deepEqual([value.type, value.args, value.callId], ["approval", { amount: 1 }, "call-0"]);
    await broker.admin.approve(value.approvalRequestId);
    assert.equal((await invoke(null)).__interrupt__[0].value.type, "tool");
    assert.deepEqual(results(await invoke(new langgraph.Command({ resume: "paid" }))), ["paid"]);
  });
});

describe("LangChain tools", () => {
  it("are audited as failed when they return an error message", async () => {
    const failure = new ToolMessage({
      content: "declined",
      status: "error",
      tool_call_id: "call-0",
    });
    const command = new langgraph.Command({ update: { messages: [failure] } });
    for (const [requestId, result] of Object.entries({ failure, command })) {
      const [pay] = guardTools([tool(() => result, fields)], { requestId });
      assert.equal(await pay.invoke(toolCall({ amount: 1 })), result);
      assert.equal((await broker.trail(requestId))[1].type, "tool.failed");
    }
  });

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
