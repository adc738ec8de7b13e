// A real broker in a folder of its own, which ends with the test.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const CALLWARDEN = process.env.CALLWARDEN;

export async function eventually(probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`never came true: ${probe}`);
}

// Removed last of all: a test's other programs write in its folder until their own `after` has ended them.
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "callwarden-mcp-")));
process.on("exit", () => rmSync(scratch, { recursive: true, maxRetries: 5 }));

class Broker {
  root = mkdtempSync(join(scratch, "t"));
  dir = join(this.root, "state");
  socket = join(this.dir, "agent/agent.sock");
  policy = join(this.root, "policy.yaml");

  async start() {
    this.process = spawn(CALLWARDEN, ["serve", "--dir", this.dir, "--policy", this.policy], {
      stdio: "ignore",
    });
    this.exited = once(this.process, "exit");
    await eventually(() => {
      if (this.process.exitCode !== null) throw new Error("the broker did not start");
      return this.run("status").catch(() => false);
    });
  }

  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async run(command, ...args) {
    return (await promisify(execFile)(CALLWARDEN, [command, "--dir", this.dir, ...args])).stdout;
  }

  async sql(query) {
    return JSON.parse(await this.run("sql", "--json", query));
  }

  /** The id of the pending approval, once there is one. */
  pending() {
    return eventually(
      async () => (await this.sql("SELECT id FROM approvals WHERE status = 'pending'"))[0]?.id,
    );
  }

  /** The rows about tools, once there are that many: outcomes are reported after the host has its answer. */
  trail(count) {
    return eventually(async () => {
      const rows = await this.sql("SELECT * FROM audit WHERE type LIKE 'tool.%' ORDER BY id");
      return rows.length >= count && rows;
    });
  }

  async types(count) {
    return (await this.trail(count)).map((row) => row.type.replace("tool.", ""));
  }
}

/** In the policy, /srv stands for the test's folder. */
export async function startBroker(t, policy = "deny: [forbidden]") {
  const broker = new Broker();
  writeFileSync(broker.policy, policy.replaceAll("/srv", broker.root));
  t.after(() => broker.kill());
  await broker.start();
  return broker;
}
