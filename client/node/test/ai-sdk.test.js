import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { guardTools, ToolDeniedError } from "callwarden";
import { z } from "zod";
import { loadSdk, toolCalls, VERSIONS } from "./support/ai-sdk.js";
import { sharedBroker } from "./support/broker.js";
import { itGuardsTools } from "./support/scenarios.js";

const sdks = await Promise.all(VERSIONS.map(loadSdk));
const broker = sharedBroker();

async function* progress() {
  yield "started";
  yield "done";
}

function describeMode({ ai, version, model: scripted }, mode, run) {
  async function drive(guard, execute, calls, extra) {
    const model = scripted([toolCalls("pay", calls), "ok"]);
    const pay = ai.tool({ inputSchema: z.object({ amount: z.number() }), execute });
    const tools = guard({ pay });
    const { parts } = await run({ model, tools, stopWhen: ai.stepCountIs(2), ...extra });
    return { parts, seen: model.calls[1].prompt.at(-1).content.map((part) => part.output.value) };
  }
  const once = (options, execute, extra) =>
    drive((tools) => guardTools(tools, options), execute, [{ amount: 1 }], extra);
  const progressIn = (parts) => parts.filter((part) => part.preliminary).map((part) => part.output);
  const fullProgress = mode === "streamText" ? ["started", "done"] : [];

  itGuardsTools(broker, async (...given) => (await drive(...given)).seen);

  it("keeps a generator streaming", async () => {
    const { seen, parts } = await once({}, progress);
    assert.deepEqual([seen, progressIn(parts)], [["done"], fullProgress]);
  });

  it("refuses a generator with the error itself in the tool-error part", async () => {
    const { parts } = await once({ deny: ["pay"] }, progress);
    assert.ok(parts.find((part) => part.type === "tool-error").error instanceof ToolDeniedError);
    assert.deepEqual(progressIn(parts), []);
  });

  it("gives the result of a function that returns a stream, and progress if marked", async () => {
    assert.deepEqual((await once({}, () => progress())).seen, ["done"]);
    const { seen, parts } = await once({ streaming: ["pay"] }, () => progress());
    assert.deepEqual([seen, progressIn(parts)], [["done"], fullProgress]);
  });

  it("adds no progress events to a tool that does not stream", async () => {
    assert.deepEqual(progressIn((await once({}, () => "done")).parts), []);
  });

  it("takes approved from the context", async () => {
    for (const context of [{ approved: true }, { aiShield: { approved: true } }]) {
      const extra =
        version < 7 ? { experimental_context: context } : { toolsContext: { pay: context } };
      assert.deepEqual((await once({ requireApproval: true }, () => "ran", extra)).seen, ["ran"]);
    }
  });
}

for (const sdk of sdks) {
  for (const [mode, run] of Object.entries(sdk.modes)) {
    describe(`AI SDK ${sdk.version}, ${mode}`, () => describeMode(sdk, mode, run));
  }
}
