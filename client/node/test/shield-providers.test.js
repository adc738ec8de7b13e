// What `shield` charges with the providers' own packages, which answer from a mock fetch.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, it } from "node:test";
import { z } from "zod";
import { loadSdk, VERSIONS } from "./support/ai-sdk.js";
import { sharedBroker } from "./support/broker.js";
import { setUpShield } from "./support/shield.js";

const broker = sharedBroker();
const defaultPricing = {
  inputPer1M: 3,
  outputPer1M: 15,
  cacheReadPer1M: 0.3,
  cacheWritePer1M: 3.75,
};
const options = { cost: { defaultPricing, maxCostPerSession: 1 } };
/** For the prompt "go" and 100 tokens of output. */
const RESERVED = 0.001503;

function claudeAnswer(usage) {
  const message = { type: "message", id: "m", model: "claude", role: "assistant", usage };
  return {
    whole: { ...message, content: [{ type: "text", text: "ok" }], stop_reason: "end_turn" },
    events: [
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "ok" } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
      { type: "message_stop" },
    ],
  };
}

function geminiAnswer(usageMetadata) {
  const content = { role: "model", parts: [{ text: "ok" }] };
  const whole = { candidates: [{ content, finishReason: "STOP" }], usageMetadata };
  return { whole, events: [whole] };
}

function gptAnswer(usage) {
  const message = { role: "assistant", content: "ok" };
  const whole = { choices: [{ index: 0, message, delta: message, finish_reason: "stop" }], usage };
  return { whole, events: [whole] };
}

function answering({ whole, events }) {
  return async (url, { body }) => {
    if (!JSON.parse(body).stream && !url.includes("alt=sse")) return Response.json(whole);
    const stream = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  };
}

const claude = (input, written, read) =>
  claudeAnswer({
    input_tokens: input,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: read,
    output_tokens: 100,
  });
const gemini = (answer, thoughts, cached) =>
  geminiAnswer({
    promptTokenCount: 1000,
    cachedContentTokenCount: cached,
    candidatesTokenCount: answer,
    thoughtsTokenCount: thoughts,
    totalTokenCount: 1000 + (answer ?? 0) + thoughts,
  });
const gpt = gptAnswer({
  ...{ prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 600 }, total_tokens: 1500 },
  ...{ completion_tokens: 500, completion_tokens_details: { reasoning_tokens: 400 } },
});

const BILLS = [
  ["Claude's cache writes", "claude", claude(10, 50_000, 0), 0.18903],
  [
    "Claude's cache reads, when fewer than the fresh tokens",
    "claude",
    claude(5000, 0, 2000),
    0.0171,
  ],
  ["Claude's cache reads and writes", "claude", claude(10, 1000, 50_000), 0.02028],
  ["Gemini's thinking", "gemini", gemini(10, 8000), 0.12315],
  ["Gemini's short thinking and its cache", "gemini", gemini(500, 100, 600), 0.01038],
  ["Gemini's thinking with no answer", "gemini", gemini(undefined, 100), 0.0045],
  ["GPT's reasoning and cache, once", "gpt", gpt, 0.00888],
];

async function loadProviders({ ai, version }) {
  const { createAnthropic } = await import(`anthropic${version}`);
  const { createGoogleGenerativeAI } = await import(`google${version}`);
  const { createOpenAI } = await import(`openai${version}`);
  return {
    claude: (settings) => createAnthropic({ apiKey: "test", ...settings })("claude-sonnet-4-5"),
    gemini: (settings, id = "gemini-2.5-pro") =>
      createGoogleGenerativeAI({ apiKey: "test", ...settings })(id),
    gateway: (settings) => ai.createGateway({ apiKey: "test", ...settings })("openai/gpt-5"),
    gpt: (settings, api = "chat") => createOpenAI({ apiKey: "test", ...settings })[api]("gpt-5"),
  };
}

function describeFailures(providers, shielded) {
  async function chargeForFailure(model) {
    const { ask, spent } = shielded(model);
    await assert.rejects(ask());
    return spent();
  }

  it("releases the reservation on an error status that is no timeout", async () => {
    for (const [status, charged] of [
      [500, 0],
      [503, 0],
      [529, 0],
      [408, RESERVED],
      [504, RESERVED],
    ]) {
      const fetch = async () => new Response("unavailable", { status });
      for (const [name, make] of Object.entries(providers)) {
        assert.equal(await chargeForFailure(make({ fetch })), charged, `${name} ${status}`);
      }
    }
  });

  it("keeps it when a connection was cut, and releases it when none was made", async () => {
    const server = createServer((request) => request.socket.destroy()).listen(0, "127.0.0.1");
    await once(server, "listening");
    const baseURL = `http://127.0.0.1:${server.address().port}`;
    const models = [providers.claude({ baseURL }), providers.gateway({ baseURL })];
    const charges = () => Promise.all(models.map(chargeForFailure));
    assert.deepEqual(await charges().finally(() => server.close()), [RESERVED, RESERVED]);
    assert.deepEqual(await charges(), [0, 0]);
  });
}

for (const sdk of await Promise.all(VERSIONS.map(loadSdk))) {
  const providers = await loadProviders(sdk);
  for (const [mode, run] of Object.entries(sdk.modes)) {
    describe(`real providers on AI SDK ${sdk.version}, ${mode}`, () => {
      const shielded = (model) => setUpShield(broker, sdk, run, options, model);
      for (const [what, provider, answer, dollars] of BILLS) {
        it(`charges for ${what}`, async () => {
          const { ask, spent } = shielded(providers[provider]({ fetch: answering(answer) }));
          assert.equal((await ask()).text, "ok");
          assert.equal(await spent(), dollars);
        });
      }
      describeFailures(providers, shielded);
    });
  }
}

const data = Buffer.alloc(2 ** 14, "image").toString("base64");
const mediaType = "image/png";
const url = `data:${mediaType};base64,${data}`;
const asContent = (part) => ({ type: "content", value: [part] });

/** The ways for a tool's result to carry an image, each with the SDK versions that have it. */
const CARRIERS = [
  ["a string", [5, 6, 7], { type: "text", value: url }],
  ["JSON", [5, 6, 7], { type: "json", value: { imageUrl: url } }],
  ["a raw MCP result", [5, 6, 7], { type: "json", value: { content: [{ type: "image", data }] } }],
  ["a text part", [5, 6, 7], asContent({ type: "text", text: url })],
  ["media", [5, 6], asContent({ type: "media", mediaType, data })],
  ["image-data", [6, 7], asContent({ type: "image-data", mediaType, data })],
  ["file-data", [6, 7], asContent({ type: "file-data", mediaType, data })],
  ["image-url", [6, 7], asContent({ type: "image-url", url })],
  ["file-url", [6, 7], asContent({ type: "file-url", mediaType, url })],
  [
    "a file, as from MCP",
    [7],
    asContent({ type: "file", mediaType, data: { type: "data", data } }),
  ],
  [
    "a file's URL",
    [7],
    asContent({ type: "file", mediaType, data: { type: "url", url: new URL(url) } }),
  ],
];

/** Whether a request has the bytes where its API takes a file. */
function sendsFile(value, key) {
  if (typeof value === "string") return value.includes(data) && FILE_KEYS.includes(key);
  if (key === "response") return false;
  return Object.entries(value ?? {}).some(([key, item]) => sendsFile(item, key));
}
const FILE_KEYS = ["data", "url", "image_url", "file_data", "file_url"];

for (const sdk of await Promise.all(VERSIONS.map(loadSdk))) {
  const { claude, gemini, gpt } = await loadProviders(sdk);
  const gemini3 = (settings) => gemini(settings, "gemini-3-pro-preview");
  const responses = (settings) => gpt(settings, "responses");
  const providers = { claude, gemini, gemini3, gpt, responses };
  async function stepAfter(make, output) {
    let body;
    const fetch = async (_, request) => {
      body = request.body;
      return new Response("unavailable", { status: 503 });
    };
    const { ask, id } = setUpShield(broker, sdk, sdk.modes.generateText, options, make({ fetch }));
    const call = { toolCallId: "1", toolName: "look" };
    const prompt = [
      { role: "assistant", content: [{ type: "tool-call", ...call, input: {} }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output }] },
    ];
    await assert.rejects(ask({ prompt }), { statusCode: 503 });
    const [{ amount }] = (await broker.admin.events({ requestId: id, types: ["model.allowed"] }))
      .events;
    return {
      sentAsText: body.includes(data) && !sendsFile(JSON.parse(body)),
      pricedAsText: amount > 0.007,
    };
  }

  describe(`an image in a tool's result on AI SDK ${sdk.version} is priced as it is sent`, () => {
    for (const [name, make] of Object.entries(providers)) {
      for (const [carrier, , output] of CARRIERS.filter(([, has]) => has.includes(sdk.version))) {
        it(`${name}: ${carrier}`, async () => {
          const { sentAsText, pricedAsText } = await stepAfter(make, output);
          assert.equal(pricedAsText, sentAsText);
        });
      }
    }
  });
}

describe("a data URL in a JSON result, with OpenAI's package", async () => {
  const sdk = await loadSdk(7);
  const { createOpenAI } = await import("openai7");
  const imageUrl = `data:image/png;base64,${Buffer.alloc(2 ** 20).toString("base64")}`;
  const output = { type: "json", value: { output: { type: "computer_screenshot", imageUrl } } };

  /** The estimate for the step after that result, and what the API is sent for the result. */
  async function stepAfter(makeTool) {
    let sent;
    const fetch = async (_, { body }) => {
      sent = JSON.parse(body).input.at(-1).output;
      return new Response("unavailable", { status: 503 });
    };
    const openai = createOpenAI({ apiKey: "test", fetch });
    const priced = { cost: { defaultPricing } };
    const { ask, trail } = setUpShield(
      broker,
      sdk,
      sdk.modes.generateText,
      priced,
      openai("gpt-5"),
    );
    const call = { toolCallId: "1", toolName: "look" };
    const input = {
      actions: [{ type: "screenshot" }],
      pendingSafetyChecks: [],
      status: "completed",
    };
    const prompt = [
      { role: "assistant", content: [{ type: "tool-call", ...call, input }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output }] },
    ];
    await assert.rejects(ask({ prompt, tools: { look: makeTool(openai) } }), { statusCode: 503 });
    return { sent, amount: (await trail()).find(({ type }) => type === "model.allowed").amount };
  }

  it("is one file where the provider is sent an image", async () => {
    const { sent, amount } = await stepAfter((openai) => openai.tools.computer());
    assert.equal(sent.image_url, imageUrl);
    assert.ok(amount > 0.006 && amount < 0.007, String(amount));
  });

  it("is text where the provider is sent text", async () => {
    const { sent, amount } = await stepAfter(() => sdk.ai.tool({ inputSchema: z.object({}) }));
    assert.equal(sent, JSON.stringify(output.value));
    assert.ok(amount > 1, String(amount));
  });
});
