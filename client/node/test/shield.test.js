import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { guardTools, withRequest } from "callwarden";
import { ShieldBlockedError, ShieldBudgetError } from "callwarden/ai";
import { z } from "zod";
import { loadSdk, toolCalls, VERSIONS } from "./support/ai-sdk.js";
import { absentWarden, collect, sharedBroker } from "./support/broker.js";
import { setUpShield } from "./support/shield.js";

const sdks = await Promise.all(VERSIONS.map(loadSdk));
const broker = sharedBroker(`
limits:
  - {name: premium, when: {models: [premium]}, per: [session], max_amount: 0.11, currency: USD}
  - {name: rationed, when: {models: [rationed]}, per: [session], max_calls: 0}
`);

// Input is free, so a call reserves $0.10 for 100 output tokens and settles to $0.02 for 20.
const defaultPricing = { inputPer1M: 0, outputPer1M: 1000 };
const budget = (maxCostPerSession) => ({ cost: { defaultPricing, maxCostPerSession } });
const SECRET = "ann@example.com";

const setUp = (...given) => setUpShield(broker, ...given);

function describeInput({ ai }, shielded) {
  it("blocks a prompt before any cost, and logs none of it", async () => {
    const guardrails = { input: { pii: { action: "block" } } };
    const { ask, inner, trail, spent } = shielded({ guardrails, ...budget(1) });
    const error = await ask({ prompt: `mail ${SECRET}` }).catch((error) => error);
    assert.ok(error instanceof ShieldBlockedError);
    assert.deepEqual([error.guard, error.summary], ["pii", "the text matches email"]);
    const rows = await trail();
    assert.deepEqual(
      rows.map((row) => row.type),
      ["guard.triggered", "request.blocked"],
    );
    assert.doesNotMatch(JSON.stringify(rows), /example|mail /);
    assert.deepEqual([inner.calls.length, await spent()], [0, 0]);
  });

  it("redacts system, user and tool text, and keeps the ids from the provider", async () => {
    const replies = [toolCalls("find", [{ who: SECRET }]), "ok"];
    const { ask, inner } = shielded({ guardrails: { input: { pii: {} } } }, replies);
    const execute = () => ({ [SECRET]: { note: `x\n${SECRET}`, card: 4111111111111111, age: 7 } });
    const tools = { find: ai.tool({ inputSchema: z.object({ who: z.string() }), execute }) };
    await ask({ system: SECRET, prompt: `mail ${SECRET}!`, tools, stopWhen: ai.stepCountIs(2) });
    const { prompt } = inner.calls[1];
    assert.equal(prompt[1].content[0].text, "mail [redacted]!");
    const found = { "[redacted]": { note: "x\n[redacted]", card: "[redacted]", age: 7 } };
    assert.deepEqual(prompt.at(-1).content[0].output.value, found);
    assert.doesNotMatch(JSON.stringify(inner.calls), /example|aiShield/);
  });

  it("applies keywords, patterns and the caller's function to the chosen roles", async () => {
    const input = {
      roles: ["user"],
      keywords: { deny: ["Merger"] },
      patterns: [{ name: "ticket", pattern: /T-\d+/, action: "warn" }],
      async custom(text) {
        if (text === "crash") throw new Error("classifier is down");
        if (text === "rude") return { action: "block", summary: "impolite" };
        return { action: "redact", text: text.toLowerCase() };
      },
    };
    const { ask, inner, trail } = shielded({ guardrails: { input } });
    await ask({ system: "Never discuss the merger", prompt: "T-1 T-2" });
    await assert.rejects(ask({ prompt: "the MERGER" }), { guard: "keywords" });
    await assert.rejects(ask({ prompt: "rude" }), { guard: "custom", summary: "impolite" });
    await assert.rejects(ask({ prompt: "crash" }), /classifier is down/);
    assert.deepEqual(
      inner.calls.map(({ prompt }) => prompt[1].content[0].text),
      ["t-1 t-2"],
    );
    const finding = { model: "test", stage: "input", guard: "ticket", action: "warn", matches: 2 };
    assert.deepEqual(JSON.parse((await trail())[0].details), finding);
  });
}

function describeCost(shielded) {
  it("settles to real usage, and refuses what would pass the session's budget", async () => {
    const { ask, id, inner } = shielded(budget(0.13));
    await ask();
    await ask();
    const error = await ask().catch((error) => error);
    assert.ok(error instanceof ShieldBudgetError);
    assert.deepEqual([error.sessionId, error.totalCostUsd, error.maxCostUsd], [id, 0.04, 0.13]);
    assert.equal(inner.calls.length, 2);
  });

  it("prices input and cached tokens from the table", async () => {
    const pricing = { test: { inputPer1M: 3, outputPer1M: 15, cacheReadPer1M: 0.3 } };
    const cost = { pricing, defaultPricing, maxCostPerSession: 1 };
    const { ask, spent } = shielded({ cost }, ["ok"], { usage: [1000, 100, 600] });
    await ask();
    assert.equal(await spent(), 0.00288);
  });

  it("keeps the reservation unless the cost is known", async () => {
    const failing = (statusCode) => [Object.assign(new Error(SECRET), { statusCode })];
    const cases = [
      [["ok"], { usage: [] }, 0.1, "request.complete"],
      [failing(504), {}, 0.1, "request.failed"],
      [failing(undefined), {}, 0.1, "request.failed"],
      [failing(500), {}, 0, "request.failed"],
      [failing(429), {}, 0, "request.failed"],
    ];
    for (const [replies, script, charged, type] of cases) {
      const { ask, spent, trail } = shielded(budget(1), replies, script);
      await ask().catch((error) => assert.equal(error, replies[0]));
      const rows = await trail();
      assert.deepEqual([await spent(), rows[2].type], [charged, type]);
      assert.doesNotMatch(JSON.stringify(rows), /example/);
    }
  });

  it("obeys the operator's limits and pauses", async () => {
    const named = (modelId, options) => shielded(options, ["ok"], { modelId });
    const premium = named("premium", budget());
    await premium.ask();
    await assert.rejects(premium.ask(), { limit: "premium", totalCostUsd: 0.02, maxCostUsd: 0.11 });
    await assert.rejects(named("premium").ask(), { guard: "policy", summary: /has no pricing/ });
    await assert.rejects(named("rationed").ask(), { guard: "policy", summary: /rationed/ });
    const paused = named("claude@2026");
    await paused.ask();
    await broker.admin.pause({ sessionId: paused.id });
    await assert.rejects(paused.ask(), { guard: "policy" });
  });

  it("fails closed without a broker or a session", async () => {
    const away = shielded({ warden: absentWarden(broker) });
    await assert.rejects(away.ask(), { code: "UNAVAILABLE" });
    const anonymous = shielded(budget(1));
    await assert.rejects(anonymous.ask({ providerOptions: {} }), /needs a sessionId/);
    assert.deepEqual([away.inner.calls, anonymous.inner.calls], [[], []]);
  });
}

function describeOutput({ ai, version }, shielded, mode) {
  const output = ai.Output.object({
    schema: z.object({ name: z.string(), tags: z.array(z.any()) }),
  });
  async function askForObject({ ask }) {
    const { result, text } = await ask(
      version === 5 ? { experimental_output: output } : { output },
    );
    if (version > 5) return result.output;
    // Version 5 streams partial objects only; the whole one is its text.
    return mode === "streamText" ? JSON.parse(text) : result.experimental_output;
  }

  it("gets fenced or slightly broken JSON to Output.object whole", async () => {
    for (const reply of [
      '```json\n{"name": "Ann", "tags": [1, "two"]}\n```',
      '```json\n{"name": "Ann", "tags": [1, "two",],}\n```\nAnything else?',
      "Sure! {name: 'Ann', tags: [1, 'two']",
    ]) {
      assert.deepEqual(await askForObject(shielded({}, [reply])), {
        name: "Ann",
        tags: [1, "two"],
      });
    }
  });

  it("leaves prose, JSON that was cut short, and all JSON when told to", async () => {
    const prose = "```json\n{a: 1}\n```";
    assert.equal((await shielded({}, [prose]).ask()).text, prose);
    const cut = ['{"name": "Ann", "tags": [12'];
    await assert.rejects(askForObject(shielded({}, cut, { stop: "length" })));
    await assert.rejects(
      askForObject(shielded({ guardrails: { output: { repair: false } } }, cut)),
    );
  });

  it("redacts an answer and its reasoning, also across chunks", async () => {
    const text = `${"Well. ".repeat(60)}Mail ${SECRET} or call (415) 555-0132`;
    const reply = [
      { type: "reasoning", text: SECRET },
      { type: "text", text },
    ];
    const { ask, types } = shielded({ guardrails: { output: { pii: {} } } }, [reply]);
    const answer = await ask();
    assert.equal(answer.text, `${"Well. ".repeat(60)}Mail [redacted] or call [redacted]`);
    assert.equal(await answer.result.reasoningText, "[redacted]");
    assert.equal((await types()).filter((type) => type === "guard.triggered").length, 2);
  });

  it("redacts inside JSON and keeps it valid", async () => {
    const reply = '{"name": "ann\\u0040example.com", "tags": [4111111111111111,]}';
    const object = await askForObject(shielded({ guardrails: { output: { pii: {} } } }, [reply]));
    assert.deepEqual(object, { name: "[redacted]", tags: ["[redacted]"] });
  });

  it("blocks an answer and its tool calls, and charges for it", async () => {
    const guardrails = { output: { keywords: { deny: ["merger"] } } };
    const reply = [{ type: "text", text: "The merger is on" }, ...toolCalls("mail", [{}])];
    const { ask, spent, types } = shielded({ guardrails, ...budget(1) }, [reply]);
    let mails = 0;
    const tools = { mail: ai.tool({ inputSchema: z.object({}), execute: () => ++mails }) };
    await assert.rejects(ask({ tools }), { name: "ShieldBlockedError", guard: "keywords" });
    const expected = ["guard.triggered", "request.blocked", "cost.recorded"];
    assert.deepEqual([(await types()).slice(2), await spent(), mails], [expected, 0.02, 0]);
  });
}

function describeTrail({ ai }, shielded) {
  it("puts a request's model and tool events in one trail, in order", async () => {
    const { ask, id } = shielded(budget(1), [toolCalls("search", [{}]), "ok"]);
    const search = ai.tool({ inputSchema: z.object({}), execute: () => "found" });
    const tools = guardTools(broker.warden, {}, { search });
    const ids = { requestId: id, sessionId: id, agentId: "helper" };
    await withRequest(ids, () => ask({ providerOptions: {}, tools, stopWhen: ai.stepCountIs(2) }));
    const rows = broker.sql(
      `SELECT type, agent_id FROM audit WHERE request_id = '${id}' ORDER BY id`,
    );
    assert.ok(rows.every((row) => row.agent_id === "helper"));
    const types = rows.map((row) => row.type);
    const step = ["model.allowed", "request.start", "request.complete", "cost.recorded"];
    assert.deepEqual(types, [...step, "tool.executed", "tool.completed", ...step]);
  });
}

function describeStreams(sdk) {
  const { ai, version } = sdk;

  it("keeps the reservation of a stream that is aborted or cancelled", async () => {
    for (const how of ["abort", "cancel"]) {
      const { id, inner, settings, spent } = setUp(sdk, undefined, budget(1));
      const controller = new AbortController();
      const start = (stream) => {
        stream.enqueue({ type: "text-start", id: "1" });
        stream.enqueue({ type: "text-delta", id: "1", delta: "Once" });
        controller.signal.onabort = () => stream.error(controller.signal.reason);
      };
      inner.doStream = async () => ({ stream: new ReadableStream({ start }) });
      if (how === "abort") {
        const result = ai.streamText({ ...settings, prompt: "go", abortSignal: controller.signal });
        for await (const text of result.textStream) if (text) controller.abort();
      } else {
        await (await settings.model.doStream({ ...settings, prompt: [] })).stream.cancel();
      }
      const ends = broker.admin.watch({ requestId: id, types: ["cost.recorded"], after: 0 });
      await ends.next().finally(() => ends.return());
      assert.equal(await spent(), 0.1);
    }
  });

  it("lets out nothing of a blocked match, not even in raw chunks", async () => {
    const guardrails = { output: { keywords: { deny: ["merger"] } } };
    const text = "It is said that the merger is on";
    const reply = [
      { type: "raw", rawValue: text },
      { type: "text", text },
    ];
    const { settings } = setUp(sdk, undefined, { guardrails }, [reply], { chunk: 1 });
    const result = ai.streamText({
      ...settings,
      prompt: "go",
      includeRawChunks: true,
      onError() {},
    });
    const parts = await collect(result.fullStream);
    assert.equal(
      parts.map((part) => part.text ?? part.rawValue ?? "").join(""),
      "It is said that the ",
    );
  });

  it("rejects the text of a blocked stream, and still tells onError", async () => {
    const classify = () => Promise.reject(new RangeError("classifier is down"));
    for (const [output, name] of [
      [{ keywords: { deny: ["merger"] } }, "ShieldBlockedError"],
      [{ custom: classify }, "RangeError"],
    ]) {
      const reply = `${"Well. ".repeat(20)}The merger is on`;
      const { settings, spent } = setUp(sdk, undefined, { guardrails: { output }, ...budget(1) }, [
        reply,
      ]);
      const heard = [];
      const result = ai.streamText({
        ...settings,
        prompt: "go",
        onError: ({ error }) => heard.push(error.name),
      });
      await assert.rejects(result.text, { name });
      assert.deepEqual([heard, await spent()], [[name], 0.02]);
    }
  });

  it("runs no tool that was called before the blocked text had ended", async () => {
    const guardrails = { output: { keywords: { deny: ["merger"] } } };
    for (const [delta, expected] of [
      ["merger", 0],
      ["hello", 1],
    ]) {
      const text = [
        { type: "text-start", id: "1" },
        { type: "text-delta", id: "1", delta },
      ];
      const reply = [...text, ...toolCalls("mail", [{}]), { type: "text-end", id: "1" }];
      let mails = 0;
      const tools = { mail: ai.tool({ inputSchema: z.object({}), execute: () => ++mails }) };
      const { settings } = setUp(sdk, undefined, { guardrails }, [reply]);
      await collect(ai.streamText({ ...settings, prompt: "go", tools, onError() {} }).fullStream);
      assert.equal(mails, expected);
    }
  });

  it("rejects the text when a later step is refused or blocked, and only then", async () => {
    const replies = [[{ type: "text", text: "Let me see" }, ...toolCalls("find", [{}])], "merger"];
    const tools = { find: ai.tool({ inputSchema: z.object({}), execute: () => "found" }) };
    const textWith = (options) => {
      const { settings } = setUp(sdk, undefined, options, replies);
      const steps = { tools, stopWhen: ai.stepCountIs(2), onError() {} };
      return ai.streamText({ ...settings, ...steps, prompt: "go" }).text;
    };
    const denying = (word) => ({ keywords: { deny: [word] } });
    const custom = (text) => (text === "found" ? Promise.reject(new RangeError()) : undefined);
    await assert.rejects(textWith(budget(0.11)), ShieldBudgetError);
    await assert.rejects(
      textWith({ guardrails: { output: denying("merger") } }),
      ShieldBlockedError,
    );
    await assert.rejects(textWith({ guardrails: { input: denying("found") } }), ShieldBlockedError);
    await assert.rejects(textWith({ guardrails: { input: { custom } } }), RangeError);
    assert.equal(await textWith({ guardrails: { output: denying("owl") } }), "merger");
  });

  it("lets onFinish wait for the text", async () => {
    const { settings } = setUp(sdk, undefined, {});
    let text;
    const onFinish = async () => (text = await result.text);
    const result = ai.streamText({ ...settings, prompt: "go", onFinish });
    await result.consumeStream();
    assert.equal(text, "ok");
  });

  it("still streams partial objects while it repairs", async () => {
    const { settings } = setUp(sdk, undefined, {}, ['```json\n{"a": 1, "b": 2,}\n```']);
    const output = ai.Output.object({ schema: z.object({ a: z.number(), b: z.number() }) });
    const prefix = version === 5 ? "experimental_" : "";
    const result = ai.streamText({ ...settings, prompt: "go", [`${prefix}output`]: output });
    assert.deepEqual(await collect(result[`${prefix}partialOutputStream`]), [
      { a: 1 },
      { a: 1, b: 2 },
    ]);
  });

  it("never reserves past one budget from four processes", async () => {
    // The model tells no usage, so every reservation stands.
    const worker = `import { loadSdk } from "./test/support/ai-sdk.js";
      const { shield, model, modes } = await loadSdk(${version});
      const shielded = shield(model(["ok"], { usage: [] }), ${JSON.stringify(budget(1.55))});
      const providerOptions = { aiShield: { sessionId: "four-${version}" } };
      const calls = Array(5).fill(Object.values(modes)).flat().map((run) =>
        run({ model: shielded, providerOptions, maxOutputTokens: 100 }).then(({ text }) => text, (e) => e.name));
      console.log((await Promise.all(calls)).join(" "));`;
    const printed = (await Promise.all([1, 2, 3, 4].map(() => broker.worker(worker)))).join(" ");
    const count = (word) => printed.split(" ").filter((each) => each === word).length;
    assert.deepEqual([count("ok"), count("ShieldBudgetError")], [15, 25]);
  });
}

for (const sdk of sdks) {
  for (const [mode, run] of Object.entries(sdk.modes)) {
    describe(`shield on AI SDK ${sdk.version}, ${mode}`, () => {
      const shielded = (...given) => setUp(sdk, run, ...given);
      describeInput(sdk, shielded);
      describeCost(shielded);
      describeOutput(sdk, shielded, mode);
      describeTrail(sdk, shielded);
    });
  }
  describe(`shield on AI SDK ${sdk.version}`, () => describeStreams(sdk));
}

it("shield names a mistake in its options when it wraps", () => {
  const [{ shield, model }] = sdks;
  const mistakes = [
    [{ cost: { maxCostPerSession: 1, pricing: { other: defaultPricing } } }, /pricing for "test"/],
    [{ cost: { defaultPricing: { inputPer1M: 1 } } }, /outputPer1M/],
    [budget("1"), /maxCostPerSession must be a number/],
    [{ maxCostPerSession: 1 }, /no "maxCostPerSession"/],
    [{ guardrails: { output: { injection: {} } } }, /no "injection"/],
    [{ guardrails: { input: { injection: { threshold: "high" } } } }, /threshold must be/],
    [{ guardrails: { input: { pii: { enabled: "no" } } } }, /pii.enabled must be/],
    [{ guardrails: { output: { repair: { maxAttempts: -1 } } } }, /maxAttempts must be/],
    [{ guardrails: { output: { repair: "yes" } } }, /repair must be/],
    [{ mode: "paranoid" }, /no "paranoid"; it takes balanced/],
    [{ mode: "cheap", cost: { budget: 1 } }, /no "budget"/],
    [{ audit: { logLevel: "all" } }, /no "all"/],
    [{ audit: { sink: "stdout" } }, /sink must be/],
    [{ cost: { warnAtPercent: "80%" } }, /warnAtPercent must be/],
    [{ guardrails: { input: { roles: ["human"] } } }, /no "human"/],
    [{ guardrails: { input: { pii: { kinds: ["iban"] } } } }, /no "iban"/],
    [{ guardrails: { input: { pii: { action: "drop" } } } }, /action must be/],
    [{ guardrails: { input: { keywords: ["a"] } } }, /it takes deny/],
    [{ guardrails: { output: { keywords: { deny: [""] } } } }, /list of words/],
    [{ guardrails: { output: { patterns: [/a/] } } }, /name, pattern/],
  ];
  for (const [options, message] of mistakes)
    assert.throws(() => shield(model([]), options), message);
  assert.throws(() => shield("openai/gpt-5"), /model object/);
});
