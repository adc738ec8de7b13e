// Every allowed call that ends gets exactly one outcome row.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, guardTools, newRequestId } from "callwarden";
import { ownBroker } from "./support/broker.js";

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
