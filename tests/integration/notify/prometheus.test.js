// A real Prometheus scrapes `callwarden metrics`, with the settings and the alerts of the manual.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { CALLWARDEN, eventually, startBroker } from "../mcp/broker.js";
import { freePort, hold, start } from "./stage.js";

const POLICY = `
rules: [{name: wire, when: {tools: [pay]}, then: approval}]
limits: [{name: daily, when: {tools: [buy]}, max_amount: 100, currency: USD, window: 24h, per: [agent]}]`;

const manual = readFileSync(join(import.meta.dirname, "../../../docs/monitoring.md"), "utf8");
const [settings, alerts] = [...manual.matchAll(/^```yaml\n(.*?)^```/gms)].map((block) => block[1]);

async function exporter(t, broker) {
  const socket = join(broker.dir, "audit.sock");
  const running = start(t, CALLWARDEN, ["metrics", "--admin-socket", socket, "--listen", "127.0.0.1:0"]);
  return new URL(await eventually(() => running.log.match(/http:\S+metrics/)?.[0]));
}

test("promtool finds nothing wrong, and the page follows the broker down and up", async (t) => {
  const broker = await startBroker(t, POLICY);
  const url = await exporter(t, broker);
  execFileSync("promtool", ["check", "metrics"], { input: await (await fetch(url)).text() });
  assert.equal((await fetch(new URL("/", url))).status, 404);
  await broker.kill();
  await eventually(async () => (await fetch(url)).status === 503);
  await broker.start();
  await eventually(async () => (await fetch(url)).ok);
});

test("an address that cannot be used is refused", async (t) => {
  const broker = await startBroker(t);
  const { host } = await exporter(t, broker);
  for (const [address, status] of Object.entries({ [host]: 4, 9469: 2, ":1": 2, "127.0.0.1:65536": 2 }))
    assert.equal(
      await start(t, CALLWARDEN, ["metrics", "--dir", broker.dir, "--listen", address]).status(),
      status,
    );
});

test("Prometheus stores the series, and the manual's alert on a budget starts", async (t) => {
  const broker = await startBroker(t, POLICY);
  await hold(broker);
  await broker.run("check", "buy", "--agent", "a", "--amount", "92.5", "--currency", "USD");
  const [{ host }, address] = [await exporter(t, broker), `127.0.0.1:${await freePort()}`];
  const config = join(broker.root, "prometheus.yml");
  const quickly = "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [alerts.yml]\n";
  writeFileSync(config, quickly + settings.replace("127.0.0.1:9469", host));
  writeFileSync(join(broker.root, "alerts.yml"), alerts);
  const prometheus = start(t, "prometheus", [
    `--config.file=${config}`,
    `--storage.tsdb.path=${broker.root}/series`,
    `--web.listen-address=${address}`,
  ]);
  const query = (series) =>
    eventually(async () => {
      const reply = await fetch(`http://${address}/api/v1/query?query=${series}`).catch(() => null);
      return reply?.ok && (await reply.json()).data.result[0]?.value[1];
    });
  assert.equal(await query('ALERTS{alertname="CallwardenBudgetNearlySpent",limit="daily"}'), "1");
  assert.equal(await query('callwarden_limit_used{limit="daily"}'), "92.5");
  assert.equal(await query('callwarden_rule_decisions_total{rule="wire",decision="escalate"}'), "1");
  assert.ok((await query("callwarden_oldest_pending_approval_age_seconds")) > 0);
  await prometheus.stop();
});
