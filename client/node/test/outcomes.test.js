// Every allowed call that ends gets exactly one outcome row.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, guardTools, newRequestId } from "callwarden";
import { loadSdk } from "./support/ai-sdk.js";
import { ownBroker } from "./support/broker.js";
import { failingStore, relay } from "./support/relay.js";
import { setUpShield } from "./support/shield.js";

const countOf = (broker, type) =>
  broker.sql(`SELECT count(*) AS n FROM audit WHERE type = '${type}'`)[0].n;

it("with 2,000 calls in flight over clean restarts and a crash", async (t) => {
  const broker = await ownBroker(t).start();
  let runs = 0;
  let isOver = false;
  const options = { agentId: "a", requestId: newRequestId };
  const { work } = guardTools(broker.warden, options, { work: { execute: () => runs++ } });
  const tasks = Array.from({ length: 2000 }, async () => {
    while (!isOver) await work.execute({});
  });
  for (const signal of ["SIGTERM", "SIGKILL", "SIGTERM"]) {
    for (const goal = runs + 2500; runs < goal;) await sleep(5);
    await broker.kill(signal);
    await broker.start();
  }
  isOver = true;
  await Promise.all(tasks);
  await broker.warden.hello();
  assert.deepEqual(
    [countOf(broker, "tool.executed"), countOf(broker, "tool.completed")],
    [runs, runs],
  );
});

it("when the broker is away for longer than the timeout", async (t) => {
  const broker = await ownBroker(t).start();
  const warden = connect({ dir: broker.dir, timeoutMs: 2000 });
  const tools = { work: { execute: () => broker.kill("SIGTERM") } };
  await guardTools(warden, { agentId: "a" }, tools).work.execute();
  await sleep(2200);
  await broker.start();
  await warden.hello();
  assert.equal(countOf(broker, "tool.completed"), 1);
});

it("when the worker closes its connection, after the call or during it", async (t) => {
  const broker = await ownBroker(t).start();
  const program = (during, after) => `import { connect, guardTools } from "callwarden";
    const warden = connect();
    const { work } = guardTools(warden, { agentId: "a" }, { work: { execute() { ${during} } } });
    await work.execute(); ${after}`;
  await broker.worker(program("", "warden.close()"));
  await broker.worker(program("warden.close()", ""));
  await broker.warden.hello();
  assert.equal(countOf(broker, "tool.completed"), 2);
});

/** The real cost is $0.03, and the estimate more. */
async function shieldedCall(broker, warden, whileAnswering) {
  const sdk = await loadSdk(6);
  const scripted = sdk.model(["ok"]);
  const doGenerate = async (params) => (await whileAnswering(), scripted.doGenerate(params));
  const cost = { maxCostPerSession: 1, defaultPricing: { inputPer1M: 1000, outputPer1M: 1000 } };
  const model = { ...scripted, doGenerate };
  const call = setUpShield(broker, sdk, sdk.modes.generateText, { warden, cost }, model);
  assert.equal((await call.ask()).text, "ok");
  return call;
}

it("when the broker is away as a model's cost is settled", async (t) => {
  const broker = await ownBroker(t).start();
  const warden = connect({ dir: broker.dir, timeoutMs: 500 });
  t.mock.method(process, "emitWarning", () => {});
  const { spent } = await shieldedCall(broker, warden, () => broker.kill());
  await broker.start();
  await warden.hello();
  assert.deepEqual([await spent(), countOf(broker, "cost.recorded")], [0.03, 1]);
});

it("when a settlement that was stored is answered with STORE_FAILED", async (t) => {
  const broker = await ownBroker(t).start();
  let failed = 0;
  const isFirstToSettle = () => countOf(broker, "cost.recorded") > 0 && failed++ === 0;
  const warden = await relay(t, broker.socket, failingStore(isFirstToSettle));
  const { spent } = await shieldedCall(broker, warden, () => {});
  assert.deepEqual([failed, await spent(), countOf(broker, "cost.recorded")], [2, 0.03, 1]);
});
