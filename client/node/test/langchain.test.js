import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { DynamicStructuredTool, StructuredTool, tool } from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { guardTools, newRequestId, ToolDeniedError, withRequest } from "callwarden";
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

const oneByOne = (tools) => async (state, config) => {
  const messages = [];
  for (const call of state.messages[0].tool_calls)
    messages.push(await tools[0].invoke(call, config));
  return { messages };
};

/** Each step gives the value of the interrupt, or else the results. */
function resumable(body, options, style, { handleToolErrors, retryPolicy } = {}) {
  const only = (node) =>
    new langgraph.StateGraph(langgraph.MessagesAnnotation)
      .addNode("only", node, { retryPolicy })
      .addEdge(langgraph.START, "only");
  const tools = guardTools([tool(body, fields)], options);
  const node = style === "one by one" ? oneByOne(tools) : new ToolNode(tools, { handleToolErrors });
  const graph = only(style === "subgraph" ? only(node).compile() : node).compile({
    checkpointer: new langgraph.MemorySaver(),
  });
  const thread_id = newRequestId();
  const durability = style === "saved at exit" ? "exit" : undefined;
  async function step(input = null) {
    const state = await graph.invoke(input, { configurable: { thread_id }, durability });
    return state.__interrupt__?.[0].value ?? results(state);
  }
  return {
    step,
    checkpointer: graph.checkpointer,
    update: (values) => graph.updateState({ configurable: { thread_id } }, values),
    start: (...amounts) => step(asking(amounts.map((amount) => ({ amount })))),
    answer: (resume) => step(new langgraph.Command({ resume })),
    types: async (requestId = thread_id) => (await broker.trail(requestId)).map((row) => row.type),
  };
}

const pausing = { risk: (args) => args, pauseForApproval: langgraph.interrupt };
const payIfConfirmed = async ({ amount }) =>
  amount % 2 ? `paid ${amount}: ${langgraph.interrupt(`${amount}?`)}` : `paid ${amount}`;

for (const style of ["ToolNode", "one by one", "subgraph", "saved at exit"]) {
  describe(`a resumed node: ${style}`, () => {
    it("pauses with several calls, and runs each once", async () => {
      const body = mock.fn(({ amount }) => sleep(amount === 2 ? 50 : 0, `paid ${amount}`));
      const { start, step, types } = resumable(body, pausing, style);
      let state = await start(1, 2000, 2, 3000);
      for (const amount of [2000, 3000]) {
        assert.deepEqual([state.args, await step()], [{ amount }, state]);
        await broker.admin.approve(state.approvalRequestId);
        state = await step();
      }
      assert.deepEqual(state, ["paid 1", "paid 2000", "paid 2", "paid 3000"]);
      const checks = (await types()).filter((type) => type === "tool.executed");
      assert.deepEqual([body.mock.callCount(), checks.length], [4, 4]);
    });

    it("counts a tool with its own interrupt once", async () => {
      const { start, step, answer, types } = resumable(payIfConfirmed, {}, style);
      const requestId = newRequestId();
      assert.equal(await withRequest({ requestId }, () => start(2, 1)), "1?");
      assert.equal(await step(), "1?");
      assert.deepEqual(await answer("yes"), ["paid 2", "paid 1: yes"]);
      const twice = (type) => [type, type];
      const expected = ["tool.completed", "tool.executed"].flatMap(twice);
      assert.deepEqual((await types(requestId)).sort(), expected);
    });

    it("covers it with one approval, whose resume value answers nothing else", async () => {
      const { start, answer } = resumable(payIfConfirmed, pausing, style);
      await broker.admin.approve((await start(2001)).approvalRequestId);
      assert.equal(await answer("go on"), "2001?");
      assert.deepEqual(await answer("yes"), ["paid 2001: yes"]);
    });
  });
}

describe("a resumed node", () => {
  it("keeps a Command and a failure of the calls beside a held one", async () => {
    const body = mock.fn(({ amount }, { toolCall }) => {
      if (amount === 2) throw new Error("declined");
      const messages = [new ToolMessage({ content: `paid ${amount}`, tool_call_id: toolCall.id })];
      return new langgraph.Command({ update: { messages } });
    });
    const { start, step } = resumable(body, pausing);
    await broker.admin.approve((await start(1, 2, 2000)).approvalRequestId);
    assert.deepEqual(await step(), [
      "paid 1",
      "Error: declined\n Please fix your mistakes.",
      "paid 2000",
    ]);
    assert.equal(body.mock.callCount(), 3);
  });

  /** Its first payment of 2 throws. */
  function flaky() {
    const tried = [];
    function pay({ amount }) {
      const isFirst = !tried.includes(amount);
      tried.push(amount);
      if (amount === 2 && isFirst) throw new Error("not for the model");
      return `paid ${amount}`;
    }
    return { pay, tried };
  }

  it("tries a call again whose error had ended the run", async () => {
    const { pay, tried } = flaky();
    const { start, step } = resumable(pay, pausing, "ToolNode", { handleToolErrors: false });
    await assert.rejects(start(2000, 2), /not for the model/);
    await broker.admin.approve((await step()).approvalRequestId);
    assert.deepEqual(await step(), ["paid 2000", "paid 2"]);
    assert.deepEqual(tried, [2, 2, 2000]);
  });

  it("keeps what the last attempt of a retried node gave", async () => {
    const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
    const { pay, tried } = flaky();
    const { start, step } = resumable(pay, pausing, "one by one", { retryPolicy });
    await broker.admin.approve((await start(2, 2000)).approvalRequestId);
    assert.deepEqual(await step(), ["paid 2", "paid 2000"]);
    assert.deepEqual(tried, [2, 2, 2000]);
  });

  for (const way of ["updateState", "Command"]) {
    it(`runs only the call that ${way} has edited`, async () => {
      const body = mock.fn(({ amount }) => `paid ${amount}`);
      const { step, update } = resumable(body, pausing);
      const turn = (...amounts) => {
        const tool_calls = amounts.map((amount, index) => toolCall({ amount }, index));
        return { messages: [new AIMessage({ id: "turn", content: "", tool_calls })] };
      };
      await broker.admin.approve((await step(turn(1, 2, 2000))).approvalRequestId);
      const edited = turn(1, 3, 2000);
      if (way === "updateState") await update({ messages: [] }).then(() => update(edited));
      const input = way === "Command" ? new langgraph.Command({ update: edited, resume: 1 }) : null;
      assert.deepEqual(await step(input), ["paid 1", "paid 3", "paid 2000"]);
      assert.equal(body.mock.callCount(), 4);
    });
  }

  it("runs nothing while it cannot read what has run", async (t) => {
    const body = mock.fn(({ amount }) => `paid ${amount}`);
    const { start, step, checkpointer } = resumable(body, pausing);
    await broker.admin.approve((await start(1, 2000)).approvalRequestId);
    const reads = t.mock.method(checkpointer, "getTuple");
    reads.mock.mockImplementationOnce(() => Promise.reject(new Error("connection lost")), 1);
    assert.equal((await step()).type, "retry");
    assert.deepEqual([await step(), body.mock.callCount()], [["paid 1", "paid 2000"], 2]);
  });

  for (const style of ["one by one", "ToolNode", "subgraph"]) {
    it(`gives each answer to the call that asked: ${style}`, async () => {
      let runs = 0;
      async function askTwice({ amount }) {
        // The calls reach their questions in another order each time.
        await sleep((++runs * 7) % 10);
        const first = langgraph.interrupt(`${amount}a`);
        await sleep((runs * 3) % 5);
        return `${first} ${langgraph.interrupt(`${amount}b`)}`;
      }
      const { start, answer, types } = resumable(askTwice, pausing, style);
      let state = await start(1, 2, 3);
      for (let asked = 0; asked < 6; asked++) state = await answer(state);
      assert.deepEqual(state, ["1a 1b", "2a 2b", "3a 3b"]);
      assert.equal((await types()).filter((type) => type === "tool.executed").length, 3);
    });
  }

  it("does not go on with an interrupted call during an operator's pause", async () => {
    const { start, answer } = resumable(payIfConfirmed, { agentId: "stopped" });
    await start(1);
    await broker.admin.pause({ agentId: "stopped" });
    assert.match((await answer("yes"))[0], /denied/);
  });

  it("goes on with an interrupted call once, though two resume it", async () => {
    const body = mock.fn(payIfConfirmed);
    const { start, answer } = resumable(body, { maxCallsPerRequest: 1 });
    await start(1);
    await Promise.all([answer("yes"), answer("yes")]);
    assert.equal(body.mock.callCount(), 2);
  });

  it("gives each call the graph that it had invoked", async () => {
    const inner = new langgraph.StateGraph(z.object({ amount: z.number(), said: z.string() }))
      .addNode("ask", async (state) => ({ said: await payIfConfirmed(state) }))
      .addEdge(langgraph.START, "ask")
      .compile();
    const { start, answer } = resumable(async (args) => (await inner.invoke(args)).said, {});
    assert.equal(await start(2, 1), "1?");
    assert.deepEqual(await answer("yes"), ["paid 2", "paid 1: yes"]);
  });

  it("pauses for a call inside another", async () => {
    const [inner] = guardTools([tool(payIfConfirmed, fields)], pausing);
    const { start, step } = resumable((args) => inner.invoke(args), { requestId: "outer" });
    await broker.admin.approve((await start(2000)).approvalRequestId);
    assert.deepEqual(await step(), ["paid 2000"]);
    assert.equal((await broker.trail("outer")).length, 2);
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
    assert.equal((await invoke(null)).__interrupt__[0].value.type, "tool");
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
    assert.equal(
      (await invoke(new langgraph.Command({ resume: true }))).__interrupt__[0].value.type,
      "tool",
    );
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
