// The AI SDK's tools that do not simply run their `execute`.
import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import { guardTools, newRequestId } from "callwarden";
import { z } from "zod";
import { loadSdk, toolCalls, VERSIONS } from "./support/ai-sdk.js";
import { sharedBroker } from "./support/broker.js";

const { ai, model: scripted } = await loadSdk(7);
const codeMode = await import(`${import.meta.resolve("@ai-sdk/code-mode")}?ai=ai7`);
const broker = sharedBroker();

/** What the model reads after it has called one tool. */
async function call(name, input, settings) {
  const model = scripted([toolCalls(name, [input]), "ok"]);
  await ai.generateText({ model, prompt: "go", stopWhen: ai.stepCountIs(2), ...settings });
  const results = model.calls[1].prompt.findLast((message) => message.role === "tool");
  return results.content[0].output.value;
}

describe("code mode", () => {
  const execute = mock.fn(() => "paid");
  const pay = ai.tool({ inputSchema: z.object({}), execute });
  const run = (options) => {
    const tools = guardTools({ code: codeMode.experimental_codeModeTool(), pay }, options);
    const settings = { tools, experimental_toolCallers: { pay: ["code"] } };
    return call("code", { js: "return await tools.pay({})" }, settings);
  };

  it("is checked, as is each tool that the code calls", async () => {
    const requestId = newRequestId();
    assert.equal(await run({ requestId }), "paid");
    const allowed = (await broker.trail(requestId)).filter((row) => row.decision === "allow");
    assert.deepEqual(
      allowed.map((row) => row.tool),
      ["code", "pay"],
    );
  });

  it("shows the model which call was refused, and why", async () => {
    execute.mock.resetCalls();
    assert.match(await run({ deny: ["code"] }), /call to code was denied/);
    assert.match(await run({ deny: ["pay"] }), /call to pay was denied/);
    assert.match(await run({ requireApproval: ["pay"] }), /waiting for a person/);
    assert.equal(execute.mock.callCount(), 0);
  });
});

describe("toolSearch", () => {
  const deferred = (description) =>
    ai.tool({ description, deferLoading: true, inputSchema: z.object({}), execute() {} });
  const others = {
    listInvoices: deferred("Shows what is left to pay"),
    pay_invoice: deferred("Pays one, in €"),
    météo2Go: deferred("The weather"),
    refund: deferred(undefined),
  };

  it("is checked", async () => {
    const tools = guardTools({ search: ai.toolSearch(), ...others }, { deny: ["*"] });
    assert.match(await call("search", { query: "pay" }, { tools }), /call to search was denied/);
  });

  it("finds what it found unguarded, in the same order", async () => {
    const custom = ai.toolSearch({ search: ({ tools }) => [tools.at(-1).name] });
    for (const search of [ai.toolSearch(), ai.toolSearch({ maxResults: 1 }), custom]) {
      for (const query of ["pay", "Pay pay invoices", "MÉTÉO2 go", "listRefund", "?", "left one"]) {
        const tools = { search, ...others };
        const found = await call("search", { query }, { tools: guardTools(tools) });
        assert.deepEqual(found, await call("search", { query }, { tools }));
      }
    }
  });

  it("is refused with options that need a context", () => {
    const options = { agentId: (ctx) => ctx.context.agent };
    assert.throws(() => guardTools({ search: ai.toolSearch() }, options), /cannot be guarded/);
  });
});

for (const version of VERSIONS) {
  it(`AI SDK ${version}: a tool that its provider runs is refused`, async () => {
    const { tools } = (await import(`anthropic${version}`)).anthropic;
    const search = tools.webSearch_20250305();
    assert.throws(() => guardTools({ search }), /cannot be guarded/);
    assert.throws(() => guardTools({ web: { search } }), /cannot be guarded/);
    const { bash } = guardTools({ bash: tools.bash_20250124({ execute() {} }) }, { deny: ["*"] });
    await assert.rejects(bash.execute({ command: "ls" }), { code: "TOOL_DENIED" });
    if (version === 5) return;
    const find = tools.toolSearchRegex_20251119();
    assert.equal(guardTools({ find }).find, find);
  });

  it(`AI SDK ${version}: a tool that the application runs passes through`, async () => {
    const { tool, jsonSchema } = (await loadSdk(version)).ai;
    for (const inputSchema of [z.object({ run: z.string() }), jsonSchema({ type: "object" })]) {
      const ask = tool({ inputSchema, onInputAvailable() {}, toModelOutput() {} });
      assert.equal(guardTools({ ask }).ask, ask);
    }
  });
}
