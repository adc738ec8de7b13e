import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before } from "node:test";
import { promisify } from "node:util";
import { connect, connectAdmin } from "callwarden";

export const PACKAGE = resolve(import.meta.dirname, "../..");
export const CALLWARDEN = process.env.CALLWARDEN ?? join(PACKAGE, "../../build/bin/callwarden");
/** Generous, so that a loaded machine does not fail a test. */
export const timeoutMs = 30_000;
const AMBIENT = /^(CALLWARDEN_(SOCKET|ADMIN|REQUEST)|LANGSMITH_|LANGCHAIN_)/;

/** A real broker in a directory of its own, with a client on each socket. */
export class Broker {
  dir = mkdtempSync(join(tmpdir(), "callwarden-"));
  socket = join(this.dir, "agent/agent.sock");
  warden = connect({ dir: this.dir, timeoutMs });
  admin = connectAdmin({ dir: this.dir, timeoutMs });
  #process;

  constructor(policy) {
    // No test may find another broker, or trace to a service.
    for (const name of Object.keys(process.env).filter((name) => AMBIENT.test(name))) {
      delete process.env[name];
    }
    if (policy) writeFileSync(join(this.dir, "policy.yaml"), policy);
  }

  async start() {
    let log = "";
    const child = spawn(CALLWARDEN, ["serve", "--dir", this.dir], { stdio: "pipe" });
    child.stderr.on("data", (text) => (log += text));
    this.#process = { child, ended: once(child, "close") };
    const died = this.#process.ended.then(() => Promise.reject(new Error(`no broker: ${log}`)));
    await Promise.race([Promise.all([this.warden.hello(), this.admin.hello()]), died]);
    return this;
  }

  signal(name) {
    this.#process.child.kill(name);
  }

  async kill(signal = "SIGKILL") {
    this.signal(signal);
    await this.#process.ended;
  }

  async dispose() {
    // A report that is not yet answered would keep the process alive.
    const { exitCode, signalCode } = this.#process?.child ?? {};
    if (exitCode === null && signalCode === null) {
      this.signal("SIGCONT");
      await this.warden.hello();
    }
    this.warden.close();
    this.admin.close();
    if (this.#process) await this.kill();
    rmSync(this.dir, { recursive: true });
  }

  sql(query) {
    const flags = ["-readonly", "-json", "-cmd", ".timeout 10000"];
    const rows = execFileSync("sqlite3", [...flags, join(this.dir, "state.db"), query]);
    return rows.length > 0 ? JSON.parse(rows) : [];
  }

  /** A request's audit rows, once what `warden` has sent so far is committed. */
  async trail(requestId) {
    await this.warden.hello();
    return this.sql(`SELECT * FROM audit WHERE request_id = '${requestId}' ORDER BY id`);
  }

  /** Runs a module in a worker process that finds this broker, and returns what it printed. */
  async worker(source, env = {}) {
    const options = { cwd: PACKAGE, env: { ...process.env, CALLWARDEN_DIR: this.dir, ...env } };
    const argv = ["--input-type=module", "--eval", source];
    const run = promisify(execFile)(process.execPath, argv, { ...options, timeout: 120_000 });
    return (await run).stdout.trim();
  }
}

/** One broker for a whole file. The default connection finds it too. */
export function sharedBroker(policy) {
  const broker = new Broker(policy);
  process.env.CALLWARDEN_DIR = broker.dir;
  before(() => broker.start());
  after(() => broker.dispose());
  return broker;
}

export function ownBroker(t, policy) {
  const broker = new Broker(policy);
  t.after(() => broker.dispose());
  return broker;
}

/** A connection to where no broker listens. */
export function absentWarden(broker) {
  return connect({ socket: join(broker.dir, "absent.sock"), timeoutMs: 50 });
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Numbers in [0, 1) from a seed, and a pick from a list. */
export function seeded(seed) {
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return { random, pick: (items) => items[Math.floor(random() * items.length)] };
}
