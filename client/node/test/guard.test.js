import assert from "node:assert/strict";
import { describe, it, mock } from "node:test";
import * as callwarden from "callwarden";
import { absentWarden, collect, sharedBroker } from "./support/broker.js";

const { guardTool, guardTools, newRequestId, withRequest } = callwarden;
const { ShieldToolError, ToolDeniedError, ToolGuardError, ToolGuardFailedError } = callwarden;

const broker = sharedBroker(`
rules:
  - {name: large, when: {min_amount: 1000}, then: approval}
  - {name: confirm, when: {tools: [close_account]}, then: step_up}
  - {name: no-web, when: {labels: [web]}, then: deny, reason: Not after the web}
limits:
  - {name: spend, when: {tools: [rent]}, per: [request], max_amount: 100, settle: true}
`);
const { warden, admin } = broker;

function guarded(options, body = (args) => args) {
  const requestId = newRequestId();
  const execute = mock.fn(body);
  const tool = guardTool(warden, { agentId: "a", requestId, ...options }, { name: "pay", execute });
  const trail = () => broker.trail(requestId);
  return { call: tool.execute, runs: () => execute.mock.callCount(), requestId, trail };
}

const caught = (promise) => promise.then(assert.fail, (error) => error);
const argumentsOf = (listener) => listener.mock.calls.map((call) => call.arguments);
const boom = () => {
  throw new Error("boom");
};

it("a tool that keeps its body under another name is not passed through", () => {
  const nested = { type: "function", function: { name: "pay", function: boom } };
  for (const pay of [{ fn: boom }, { function: boom }, { $callback: boom }, nested]) {
    assert.throws(() => guardTools({ pay }), /cannot be guarded/);
  }
  const declared = { type: "function", function: { name: "pay" } };
  assert.deepEqual(guardTools({ declared }), { declared });
});

it("a denial names its rule", async () => {
  await assert.rejects(guarded({ labels: ["web"] }).call({}), { rule: "no-web" });
});

describe("call shapes", () => {
  it("name a tool by key, by name or by option, and return the shape given", async () => {
    const tool = Object.freeze({ name: "own", description: "kept", execute: boom });
    const options = { agentId: "a", deny: ["*"] };
    const shapes = {
      key: guardTools({ key: tool }, options).key,
      own: guardTools(warden, options, [tool])[0],
      record: guardTools(warden, options, { record: tool }).record,
      option: guardTool(warden, { ...options, name: "option" }, tool),
    };
    for (const [toolName, copy] of Object.entries(shapes)) {
      assert.deepEqual({ ...copy, execute: boom }, tool);
      await assert.rejects(copy.execute({}), { toolName, code: "TOOL_DENIED" });
    }
  });

  it("keep the class, hidden properties, this and further arguments", async () => {
    const mark = Symbol();
    class Counter {
      #calls = 0;
      [mark] = 1;
      get name() {
        return `counter${this.#calls}`;
      }
      execute(...given) {
        return [++this.#calls, ...given];
      }
    }
    const [copy] = guardTools([new Counter()]);
    assert.deepEqual(await copy.execute(1, 2, 3), [1, 1, 2, 3]);
    assert.deepEqual([copy instanceof Counter, copy[mark], copy.name], [true, 1, "counter1"]);
  });

  it("let other methods read private fields, without opening a way round the guard", async () => {
    class Pay {
      name = "pay";
      #unit = "EUR";
      execute = boom;
      toModelOutput(amount) {
        return `${amount} ${this.#unit}`;
      }
      inUnit(unit) {
        this.#unit = unit;
        return this;
      }
      twice() {
        return this.execute();
      }
    }
    const [copy] = guardTools([new Pay()], { deny: ["*"] });
    assert.equal(copy.inUnit("USD"), copy);
    assert.equal(copy.toModelOutput(5), "5 USD");
    await assert.rejects(copy.twice(), { code: "TOOL_DENIED" });

    class Retrying extends Pay {
      #tries = 0;
      retry() {
        return this.execute(this.#tries++);
      }
    }
    assert.throws(() => guardTools([new Retrying()]), /cannot be guarded: retry/);
  });

  it("reach tools in nested records and lists", async () => {
    const tool = { name: "own", execute: boom };
    const { a, b, c } = guardTools(
      { a: [[tool]], b: { run: tool }, c: { d: { schema: tool } } },
      { deny: ["*"] },
    );
    for (const [toolName, copy] of Object.entries({
      own: a[0][0],
      run: b.run,
      schema: c.d.schema,
    })) {
      await assert.rejects(copy.execute({}), { toolName, code: "TOOL_DENIED" });
    }
  });

  it("pass on a tool that runs nothing", () => {
    const ask = { description: "answered by the user" };
    assert.equal(guardTools({ ask }).ask, ask);
  });

  it("refuse what would leave a tool unguarded", () => {
    const tool = { execute() {} };
    const mistakes = [
      [() => guardTools([tool]), /no name/],
      [() => guardTool(warden, {}, tool), /no name/],
      [() => guardTools({ pay() {} }), /not a tool/],
      [() => guardTools({ pay: { run() {} } }), /cannot be guarded/],
      [() => guardTools({ pay: { anyName() {} } }), /cannot be guarded/],
      [() => guardTools({ kit: { name: "kit", tools: [tool] } }), /cannot be guarded/],
      [() => guardTools({ kit: new Map([["pay", tool]]) }), /cannot be guarded/],
      [() => guardTools({ kit: Promise.resolve(tool) }), /cannot be guarded/],
      [() => guardTools({ tool }, { tracker: {} }), /ProvenanceTracker/],
      [() => guardTools({ tool }, { pauseForApproval: "yes" }), /pauseForApproval/],
      [() => guardTools(new Map([["pay", tool]])), /array or a record/],
      [() => guardTools({ tool }, { maxCalls: 1 }), /no "maxCalls"/],
      [() => guardTools({ tool }, { risk: { amount: 1 } }), /risk must be a function/],
      [() => guardTools({ tool }, { waitForApproval: "5s" }), /milliseconds/],
      [() => guardTools({}, {}, { tool }), /connect\(\)/],
    ];
    for (const [make, message] of mistakes) assert.throws(make, { name: "TypeError", message });
  });
});

describe("request ids", () => {
  const tools = { a: { execute() {} }, b: { execute() {} } };

  it("are made once for each guardTools call", async () => {
    const ids = [];
    const options = { auditSink: (log) => ids.push(log.requestId) };
    const [one, two] = [guardTools(tools, options), guardTools(tools, options)];
    for (const tool of [one.a, one.b, two.a]) await tool.execute();
    assert.match(ids[0], /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    assert.deepEqual([ids[1] === ids[0], ids[2] === ids[0]], [true, false]);
  });

  it("are ambient, so tools guarded once count for each request", async () => {
    const { a } = guardTools(tools, { maxCallsPerRequest: 2 });
    const request = () => withRequest({}, () => Promise.allSettled([1, 2, 3].map(a.execute)));
    for (const outcomes of await Promise.all([request(), request()])) {
      assert.deepEqual(
        outcomes.map(({ status }) => status),
        ["fulfilled", "fulfilled", "rejected"],
      );
    }
  });

  it("come from the option, then the ambient request, then the environment", async () => {
    const printed = await broker.worker(
      `import { guardTools, withRequest } from "callwarden";
       const auditSink = (log) => console.log(log.requestId, log.userId);
       const { a } = guardTools({ a: { execute() {} } }, { requestId: (ctx) => ctx, auditSink });
       await withRequest({ requestId: "ambient", userId: "u" }, async () => {
         await a.execute({}, "option");
         await withRequest({ sessionId: "inner" }, a.execute);
       });
       await a.execute();`,
      { CALLWARDEN_REQUEST_ID: "environment" },
    );
    assert.equal(printed, "option u\nambient u\nenvironment undefined");
  });

  it("share a limit between processes", async () => {
    const worker = `import { guardTools } from "callwarden";
      const options = { requestId: "shared", maxCallsPerRequest: 25 };
      const { a } = guardTools({ a: { execute: () => console.log("ran") } }, options);
      await Promise.allSettled(Array.from({ length: 20 }, a.execute));`;
    const printed = await Promise.all([1, 2, 3].map(() => broker.worker(worker)));
    assert.equal(printed.join().match(/ran/g).length, 25);
  });
});

describe("a call", () => {
  it("is described to the broker in full", async () => {
    const { call, trail } = guarded({
      agentId: (ctx) => ctx.agent,
      sessionId: "s",
      userId: (ctx, args) => args.user,
      action: "send",
      resource: (args) => `account:${args.user}`,
      risk: () => ({ amount: 12.5, currency: "USD", dataClass: "pii", irreversible: true }),
      labels: ["mail"],
    });
    await call({ user: "u", camelCase: 5n }, { agent: "b", toolCallId: "é".repeat(200) });
    const [row] = await trail();
    assert.deepEqual(
      [row.agent_id, row.session_id, row.user_id, row.action, row.resource, row.amount],
      ["b", "s", "u", "send", "account:u", 12.5],
    );
    assert.deepEqual(JSON.parse(row.args), { user: "u", camelCase: { $bigint: "5" } });
    assert.equal(JSON.parse(row.details).risk.data_class, "pii");
    assert.deepEqual(JSON.parse(row.details).labels, ["mail"]);
  });

  it("runs with the arguments that were checked, whatever is done to them meanwhile", async () => {
    const { call } = guarded({ onDecision: ({ args }) => args.to.push("listener") });
    const args = { to: ["a"], when: new Date(0) };
    const running = call(args);
    args.when.setTime(1);
    assert.deepEqual(await running, { to: ["a"], when: new Date(0) });
  });

  it("that is refused throws the broker's answer and tells the listeners", async () => {
    const [onBlocked, auditSink] = [mock.fn(), mock.fn()];
    const { call, runs, requestId } = guarded({
      labels: ["web"],
      userId: "u",
      onBlocked,
      auditSink,
    });
    const error = await caught(call({}));
    for (const type of [ToolDeniedError, ShieldToolError, ToolGuardError]) {
      assert.ok(error instanceof type);
    }
    const reason = "Not after the web";
    assert.deepEqual([error.agentId, error.code, error.reason], ["a", "RULE_DENIED", reason]);
    assert.deepEqual([runs(), argumentsOf(onBlocked)], [0, [["pay", reason]]]);
    const [[{ timestamp, ...log }]] = argumentsOf(auditSink);
    assert.equal(new Date(timestamp).toISOString(), timestamp);
    const ids = { requestId, sessionId: undefined, userId: "u" };
    assert.deepEqual(log, { type: "tool.blocked", ...ids, details: { toolName: "pay", reason } });
  });

  it("is not changed by listeners that throw or reject", async () => {
    for (const listener of [boom, async () => boom()]) {
      const listeners = { onDecision: listener, auditSink: listener, onBlocked: listener };
      const { call } = guarded({ maxCallsPerRequest: 1, ...listeners });
      assert.equal(await call(1), 1);
      await assert.rejects(call(1), { reason: "Max calls exceeded (1)" });
    }
  });

  it("fails closed when the check cannot be made", async () => {
    const cases = [
      [{ agentId: undefined }, {}, /no agentId/],
      [{ agentId: () => "" }, {}, /no agentId/],
      [{ risk: boom }, {}, /boom/],
      [{ resource: boom }, {}, /boom/],
      [{ approvalId: boom }, {}, /boom/],
      [{ resource: ({ path }) => path }, {}, /resource function returned undefined/],
      [{ risk: async () => ({ amount: 5000 }) }, {}, /risk .* Promise/],
      [{ risk: () => ({ ammount: 5000 }) }, {}, /ammount/],
      [{ maxCallsPerRequest: NaN }, {}, /NaN/],
      [{}, { "\ud800": 1 }, /lone surrogate/],
      [{}, { text: "x".repeat(16 << 20) }, /16 MiB/],
    ];
    for (const [options, args, reason] of cases) {
      const { call, runs } = guarded(options);
      const error = await caught(call(args));
      assert.ok(error instanceof ToolGuardFailedError && !(error instanceof ShieldToolError));
      assert.match(error.cause.message, reason);
      assert.deepEqual([error.code, runs()], ["TOOL_GUARD_FAILED", 0]);
    }
    const away = guardTool(absentWarden(broker), { agentId: "a", name: "a" }, { execute: boom });
    await assert.rejects(away.execute(), { code: "TOOL_GUARD_FAILED", reason: /absent\.sock/ });
  });

  it("passes on the tool's own error and logs it, however odd its text", async () => {
    const own = new Error("\0\ud800" + "😀".repeat(5000));
    const { call, trail } = guarded({}, () => Promise.reject(own));
    assert.equal(await caught(call({})), own);
    assert.deepEqual(
      (await trail()).map((row) => row.type),
      ["tool.executed", "tool.failed"],
    );
  });

  it("tells the model what is wrong with arguments that cannot be sent", async () => {
    const cases = [
      [{ text: "😀"[0] }, /half an emoji/],
      [{ ["😀"[0]]: 1 }, /half an emoji/],
      [{ text: "x".repeat(16 << 20) }, /16 MiB/],
      [Array.from({ length: 40 }).reduce((inner) => [inner], 1), /nested/],
    ];
    for (const [args, message] of cases) await assert.rejects(guarded().call(args), { message });
  });

  it("does not store a masked argument that comes back in its error", async () => {
    const password = "correct-horse-battery";
    for (const padding of [0, 4080, 16_370]) {
      const fail = () => Promise.reject(new Error(`${"x".repeat(padding)} ${password} failed`));
      const { call, trail } = guarded({}, fail);
      await assert.rejects(call({ password }), { message: /correct-horse/ });
      const rows = await trail();
      assert.equal(rows[1].type, "tool.failed");
      assert.doesNotMatch(JSON.stringify(rows), /correct/);
    }
  });

  it("does not run once aborted, before or during the check", async () => {
    const controller = new AbortController();
    const { call, runs, trail } = guarded({ onDecision: () => controller.abort() });
    const abortable = () => call({}, { abortSignal: controller.signal });
    await assert.rejects(abortable(), { name: "AbortError" });
    await assert.rejects(abortable(), { name: "AbortError" });
    assert.deepEqual(
      (await trail()).map((row) => row.type),
      ["tool.executed", "tool.failed"],
    );
    assert.equal(runs(), 0);
  });

  it("settles to what was spent, and keeps the estimate if that is unknown", async (t) => {
    const warn = t.mock.method(process, "emitWarning", () => {});
    const { call } = guarded({ name: "rent", risk: () => ({ amount: 60 }), spent: Number });
    for (const cost of ["10", "10", "unknown"]) assert.equal(await call(cost), cost);
    await assert.rejects(call("10"), { code: "LIMIT_EXCEEDED" });
    assert.equal(warn.mock.callCount(), 1);
  });

  it("that streams is logged at its end, and closed when the reader leaves", async () => {
    const closed = mock.fn();
    async function* count() {
      try {
        yield* [1, 2];
      } finally {
        closed();
      }
    }
    const options = { agentId: "a", name: "count", requestId: "stream" };
    const tool = guardTool(warden, options, { execute: count.bind(null) });
    assert.deepEqual(await collect(tool.execute()), [1, 2]);
    for await (const first of tool.execute()) if (first) break;
    const types = (await broker.trail("stream")).map((row) => row.type);
    assert.deepEqual(types, ["tool.executed", "tool.completed", "tool.executed", "tool.failed"]);
    assert.equal(closed.mock.callCount(), 2);
  });
});

describe("approval", () => {
  const risk = (args) => args;
  const large = { amount: 5000 };

  it("is announced, and spent once by id from another request", async () => {
    const onEscalate = mock.fn();
    const error = await caught(guarded({ risk, onEscalate }).call(large, "ctx"));
    const { approvalRequestId } = error;
    assert.ok(error instanceof callwarden.ToolApprovalRequiredError);
    assert.deepEqual([error.code, error.tier], ["TOOL_APPROVAL_REQUIRED", "large"]);
    const [[{ decision, ...info }]] = argumentsOf(onEscalate);
    const escalation = { tier: "large", requirement: "approval", approvalRequestId };
    assert.deepEqual(info, {
      toolName: "pay",
      agentId: "a",
      args: large,
      ctx: "ctx",
      ...escalation,
    });
    assert.equal(decision.decision, "escalate");

    const { call } = guarded({ risk, approvalId: () => approvalRequestId });
    await assert.rejects(call(large), { code: "APPROVAL_PENDING" });
    await admin.approve(approvalRequestId);
    await assert.rejects(call({ amount: 5001 }), { code: "APPROVAL_MISMATCH" });
    assert.deepEqual(await call(large), large);
    await assert.rejects(call(large), { code: "APPROVAL_ALREADY_USED" });
  });

  it("is waited for when a call names it while it is pending", async () => {
    const { approvalRequestId: approvalId } = await caught(guarded({ risk }).call(large));
    const impatient = guarded({ risk, approvalId, waitForApproval: 20 });
    await assert.rejects(impatient.call(large), { code: "APPROVAL_PENDING" });
    const onDecision = ({ decision }) => decision.code && admin.approve(approvalId);
    const { call } = guarded({ risk, approvalId, waitForApproval: 60_000, onDecision });
    assert.deepEqual(await call(large), large);
  });

  it("is named in the message of a held call, as a denial says that it is one", async () => {
    const held = await caught(guarded({ risk }).call(large));
    assert.ok(held.message.includes(held.approvalRequestId), held.message);
    await assert.rejects(guarded({ labels: ["web"] }).call({}), { message: /was denied/ });
  });

  it("may be the user's own to give", async () => {
    const { call } = guarded({ name: "close_account", userId: "ana" });
    await assert.rejects(call({}), { requirement: "step_up", tier: "confirm" });
  });

  it("goes to one of two calls that wait for it, and nobody is asked again", async () => {
    let asked = 0;
    const onEscalate = (info) => void (++asked === 2 && admin.approve(info.approvalRequestId));
    const { call, runs, requestId } = guarded({ risk, waitForApproval: 60_000, onEscalate });
    const outcomes = await Promise.allSettled([call(large), call(large)]);
    const codes = outcomes.map(({ reason }) => reason?.code ?? "ran");
    assert.deepEqual([codes.sort(), runs()], [["APPROVAL_ALREADY_USED", "ran"], 1]);
    assert.equal((await admin.approvals({ requestId })).approvals.length, 1);
  });

  it("is not opened, nor waited for, with openApproval off", async () => {
    const { call } = guarded({ risk, openApproval: false, waitForApproval: Infinity });
    await assert.rejects(call(large), { tier: "large", approvalRequestId: undefined });
  });

  it("lets an error of onEscalate through", async () => {
    await assert.rejects(guarded({ risk, onEscalate: boom }).call(large), { message: "boom" });
  });

  it("can be asserted for the worker's own requirement only, and only by true", async () => {
    const { call } = guarded({ risk, requireApproval: ["p*"] });
    await call({ amount: 1 }, { context: { approved: true } });
    await assert.rejects(call({}, { context: { approved: "yes" } }), { tier: "require_approval" });
    await assert.rejects(call(large, { context: { approved: true } }), { tier: "large" });
  });

  it("is waited for until a rejection, a grant, the time limit or an abort", async () => {
    const waiting = (onEscalate, ctx, waitForApproval = Infinity) =>
      guarded({ risk, waitForApproval, onEscalate, sessionId: newRequestId() }).call(large, ctx);

    const reject = (info) => void admin.reject(info.approvalRequestId, { note: "Too much" });
    await assert.rejects(waiting(reject), { code: "APPROVAL_REJECTED", message: /Too much/ });

    const grant = async ({ approvalRequestId: id }) => {
      const { approvals } = await admin.approvals({ id });
      void admin.grant({ sessionId: approvals[0].sessionId, tiers: ["large"] });
    };
    assert.deepEqual(await waiting(grant), large);

    await assert.rejects(waiting(undefined, undefined, 20), { code: "TOOL_APPROVAL_REQUIRED" });

    const controller = new AbortController();
    const abort = () => void setTimeout(() => controller.abort(), 20);
    await assert.rejects(waiting(abort, { abortSignal: controller.signal }), {
      name: "AbortError",
    });
  });
});
