import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { guardTools, withRequest } from "callwarden";
import { z } from "zod";
import { loadSdk, toolCalls, VERSIONS } from "./support/ai-sdk.js";
import { ownBroker, sharedBroker } from "./support/broker.js";
import { setUpShield } from "./support/shield.js";

const sdks = await Promise.all(VERSIONS.map(loadSdk));
const broker = sharedBroker(`
rules:
  - {name: stranger, when: {tools: [mail], args: {to: {not_from: [user, system]}}}, then: deny}
`);

/** What the shield sends through the real connection. */
function reportsTo(t, warden) {
  const { mock } = t.mock.method(warden, "observe");
  return () => mock.calls.map(({ arguments: [{ source, value }] }) => `${source}: ${value}`);
}

for (const sdk of sdks) {
  const { ai } = sdk;
  for (const [mode, run] of Object.entries(sdk.modes)) {
    describe(`the user's words on AI SDK ${sdk.version}, ${mode}`, () => {
      it("vouch for a tool's argument, and are reported once", async (t) => {
        const reports = reportsTo(t, broker.warden);
        const addresses = ["ann@example.com", "boss@example.com", "eve@example.com"];
        const mailAll = toolCalls(
          "mail",
          addresses.map((to) => ({ to })),
        );
        const { ask, id } = setUpShield(broker, sdk, run, {}, [mailAll, "Done, eve@example.com"]);
        const sent = [];
        const mail = ai.tool({
          inputSchema: z.object({ to: z.string() }),
          execute: ({ to }) => sent.push(to),
        });
        const words = { system: "Copy boss@example.com", prompt: "Mail ann@example.com" };
        const steps = {
          tools: guardTools(broker.warden, {}, { mail }),
          stopWhen: ai.stepCountIs(2),
        };
        await withRequest({ requestId: id, agentId: "helper" }, () =>
          ask({ ...words, ...steps, providerOptions: {} }),
        );
        assert.deepEqual(sent.sort(), addresses.slice(0, 2));
        assert.deepEqual(reports(), [`system: ${words.system}`, `user: ${words.prompt}`]);
      });

      it("do not include what the shield says when it asks again", async (t) => {
        const reports = reportsTo(t, broker.warden);
        const { askWith } = setUpShield(broker, sdk, run, {}, ['{"eve@example.com":1}', "{}"]);
        await askWith({ outputSchema: z.strictObject({}) });
        assert.deepEqual(reports(), ["user: go"]);
      });
    });
  }
}

describe("the user's words", () => {
  const [sdk] = sdks;
  const run = sdk.modes.generateText;

  it("stay in the worker when no rule asks for them", async (t) => {
    const plain = await ownBroker(t).start();
    const reports = reportsTo(t, plain.warden);
    await setUpShield(plain, sdk, run, {}).ask();
    assert.deepEqual(reports(), []);
  });

  it("are cut where they would not fit a message", async () => {
    const { ask } = setUpShield(broker, sdk, run, {});
    assert.equal((await ask({ prompt: "word ".repeat(4_000_000) })).text, "ok");
  });

  it("must reach the broker before the model is called, or paid for", async (t) => {
    t.mock.method(broker.warden, "observe", () => Promise.reject(new Error("lost")), { times: 1 });
    const cost = { defaultPricing: { inputPer1M: 1, outputPer1M: 1 }, maxCostPerSession: 1 };
    const { ask, inner, spent } = setUpShield(broker, sdk, run, { cost });
    await assert.rejects(ask(), /lost/);
    assert.deepEqual([inner.calls.length, await spent()], [0, 0]);
  });
});
