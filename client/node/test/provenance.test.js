import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import * as callwarden from "callwarden";
import { ownBroker, sharedBroker } from "./support/broker.js";

const { guardTool, guardTools, newRequestId, ProvenanceTracker, tainted, withRequest } = callwarden;

const POLICY = `
rules:
  - {name: new, when: {tools: [send], args: {to: {not_from: [user, "tool:contacts"]}}}, then: approval}
  - {name: web, when: {tools: [wire], args: {to: {from: [untrusted_web, "tool:fetch"]}}}, then: deny}
`;
const broker = sharedBroker(POLICY);
const { warden } = broker;
const echo = { execute: (args) => args };
const codeOf = (calling) =>
  calling.then(
    () => "ran",
    (error) => error.code,
  );
const inRequest = (name, test) => it(name, (t) => withRequest({}, () => test(t)));

/** Runs a trusted tool, and returns how a mail to each address then fares. */
async function afterContacts(execute, ...addresses) {
  const tools = guardTools({ contacts: { execute }, send: echo });
  const result = tools.contacts.execute({ query: "asked@away.test" });
  await (result[Symbol.asyncIterator] ? result.next().then(() => result.next()) : codeOf(result));
  return Promise.all(addresses.map((to) => codeOf(tools.send.execute({ to }))));
}

describe("a result", () => {
  const [HELD, ANA] = ["TOOL_APPROVAL_REQUIRED", "ana@team.test"];

  inRequest("vouches for what it holds, but not for its own arguments", async () => {
    const contacts = ({ query }) => ({ query, found: [{ mailAddress: ANA, id: 5n }] });
    const fared = await afterContacts(contacts, ANA, "far@away.test", "asked@away.test");
    assert.deepEqual(fared, ["ran", HELD, HELD]);
  });

  inRequest("is named in the refusal", async () => {
    const tools = guardTools({ fetch: { execute: () => ANA }, wire: echo });
    await tools.fetch.execute({});
    await assert.rejects(tools.wire.execute({ to: ANA }), { provenance: /result of fetch/ });
  });

  it("that only looks like an MCP result is reported whole", async () => {
    for (const result of [{ content: [], ANA }, [{ type: "text", text: "hello", ANA }]]) {
      assert.deepEqual(await withRequest({}, () => afterContacts(() => result, ANA)), ["ran"]);
    }
  });

  inRequest("is reported at the end of a stream", async () => {
    async function* contacts() {
      yield ANA;
    }
    assert.deepEqual(await afterContacts(contacts, ANA), ["ran"]);
  });

  it("is reported as far as it can be, whatever its size or shape", async () => {
    const cycle = { ANA };
    cycle.self = cycle;
    const deep = Array.from({ length: 50 }).reduce((inner) => [inner], ANA);
    const many = [ANA, ...Array.from({ length: 150_000 }, () => 1)];
    const odd = { "\ud800": `${ANA} \ud83d` };
    for (const result of [cycle, deep, many, odd, `${ANA} ${"x ".repeat(9 << 20)}`]) {
      const fared = await withRequest({}, () => afterContacts(() => result, ANA, "far@away.test"));
      assert.deepEqual(fared, ["ran", HELD]);
    }
  });

  inRequest("stays in the worker unless the policy names the tool", async (t) => {
    const observe = t.mock.method(warden, "observe");
    const options = { agentId: "a", provenance: { to: ["unnamed"] } };
    await guardTools(warden, options, { other: echo }).other.execute({ to: ANA });
    assert.deepEqual(
      observe.mock.calls.map((call) => call.arguments[0].value),
      [undefined],
    );
  });

  it("is withheld if the broker cannot be told", async (t) => {
    const own = await ownBroker(t, POLICY).start();
    t.mock.method(process, "emitWarning", () => {});
    const brief = callwarden.connect({ dir: own.dir, timeoutMs: 2000 });
    const execute = () => own.kill().then(() => ANA);
    const fetch = guardTool(brief, { agentId: "a", name: "fetch" }, { execute });
    await assert.rejects(fetch.execute({}), { code: "TOOL_RESULT_WITHHELD" });
    brief.close();
  });

  inRequest("can be reported and traced by hand", async () => {
    await warden.observe({ source: "user", value: { text: `Mail ${ANA}` } });
    assert.deepEqual(await warden.origins({ value: ANA }), { sources: ["user"] });
  });
});

describe("theAuth's", () => {
  const wire = (options, tool = echo) =>
    guardTool(warden, { agentId: "a", name: "wire", ...options }, tool);
  const to = "far@away.test";

  it("provenance labels arguments by name, or all of them", async () => {
    const fared = (provenance) => codeOf(wire({ provenance }).execute({ to, note: "hello" }));
    assert.equal(await fared({ to: ["untrusted_web"] }), "RULE_DENIED");
    assert.equal(await fared({ "*": ["tool_output:fetch"] }), "RULE_DENIED");
    assert.equal(await fared((args) => args.to && { to: ["untrusted_web"] }), "RULE_DENIED");
    assert.equal(await fared({ note: ["untrusted_web"], absent: ["untrusted_web"] }), "ran");
    assert.equal(await fared(async () => ({})), "TOOL_GUARD_FAILED");
  });

  it("tainted() labels a value at any depth, and the tool gets it bare", async () => {
    for (const args of [{ to: tainted(to, "untrusted_web") }, tainted({ to }, ["untrusted_web"])]) {
      await assert.rejects(wire().execute(args), { code: "RULE_DENIED" });
    }
    const args = { to: [tainted(to, "user")], amount: tainted(tainted(5, "system"), "user") };
    assert.deepEqual(await wire().execute(args), { to: [to], amount: 5 });
    assert.deepEqual(callwarden.deriveLabels(args, ["doc"]), ["user", "system", "doc"]);
  });

  it("tracker carries a result from one guard to another, and to another process", async () => {
    const tracker = new ProvenanceTracker({ maxTextEntries: 10 });
    await wire({ tracker, name: "fetch" }, { execute: () => `Pay ${to} now` }).execute({});
    const execute = mock.fn();
    await assert.rejects(wire({ tracker }, { execute }).execute({ to }), { code: "RULE_DENIED" });
    assert.deepEqual(await tracker.labelsOf({ to }), ["tool_output:fetch"]);
    assert.deepEqual([await codeOf(wire().execute({ to })), execute.mock.callCount()], ["ran", 0]);

    const printed = await broker.worker(`import { guardTools, ProvenanceTracker } from "callwarden";
      const tracker = new ProvenanceTracker({ sessionId: "${tracker.sessionId}" });
      const { wire } = guardTools({ wire: { execute() {} } }, { tracker });
      await wire.execute({ to: "${to}" }).catch((error) => console.log(error.code));`);
    assert.equal(printed, "RULE_DENIED");
  });

  it("tracker.track is known to the next calls, whatever ids they name", async () => {
    const tracker = new ProvenanceTracker();
    assert.equal(tracker.track(to, "untrusted_web"), to);
    const { execute } = wire({ tracker, sessionId: newRequestId() });
    const fared = await Promise.all([execute({ to }), execute({ to })].map(codeOf));
    assert.deepEqual(fared, ["RULE_DENIED", "RULE_DENIED"]);
  });

  it("tracker keeps one user's words from another's session", async () => {
    const tracker = new ProvenanceTracker();
    const send = () => codeOf(wire({ tracker, name: "send" }).execute({ to }));
    withRequest({ sessionId: "ana" }, () => tracker.track(to, "user"));
    assert.equal(await withRequest({ sessionId: "bo" }, send), "TOOL_APPROVAL_REQUIRED");
    assert.equal(await withRequest({ sessionId: "ana" }, send), "ran");
  });
});
