// A real broker, a real console and real workers, in a directory of their own.
import { decodeMultiStream, encode } from "@msgpack/msgpack";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const CALLWARDEN = resolve(process.env.CALLWARDEN ?? "build/bin/callwarden");
export const PATIENCE_MS = 60_000;

export const POLICY = `
deny: [drop_table]
require_approval: [send_email]
tools:
  pay: {amount_arg: amount, currency: USD, irreversible: true}
rules:
  - {name: large, when: {tools: [pay], min_amount: 1000}, then: approval, reason: A large payment}
limits:
  - {name: daily-spend, when: {tools: [pay]}, per: [agent], max_amount: 50000, currency: USD, window: 24h}
`;

/** Retries until the assertions hold. */
export async function eventually(attempt) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

/** Calls may be pipelined. */
function caller(socket) {
  const waiting = new Map();
  let last = 0;
  (async () => {
    for await (const [, id, error, result] of decodeMultiStream(socket)) {
      if (error) waiting.get(id).reject(new Error(error.message));
      else waiting.get(id).resolve(result);
      waiting.delete(id);
    }
    throw new Error("the broker has gone");
  })().catch((error) => waiting.forEach(({ reject }) => reject(error)));
  return (method, params = {}) =>
    new Promise((resolve, reject) => {
      waiting.set(++last, { resolve, reject });
      if (!socket.writableCorked) {
        socket.cork();
        process.nextTick(() => socket.uncork());
      }
      socket.write(encode([0, last, method, [params]], { ignoreUndefined: true, useBigInt64: true }));
    });
}

async function connectTo(path) {
  const socket = connect(path);
  await once(socket, "connect");
  return caller(socket);
}

/** The console descends from the test, so it could not decide what the test had asked for itself. */
async function connectFromAnotherProcess(path) {
  const relay = `const socket = net.connect(process.argv[1], () => process.stdin.pipe(socket).pipe(process.stdout));
    socket.on("error", () => {}).on("close", () => process.stdin.destroy());`;
  const child = spawn(process.execPath, ["-e", relay, path], { stdio: ["pipe", "pipe", "inherit"] });
  const call = caller(Duplex.from({ readable: child.stdout, writable: child.stdin }));
  await call("hello");
  return call;
}

export class Stage {
  dir = mkdtempSync(join(tmpdir(), "callwarden-console-"));
  #children = [];

  static async start(t, policy = POLICY, serveOptions = []) {
    const stage = new Stage();
    stage.serveOptions = serveOptions;
    t.after(() => stage.close());
    writeFileSync(join(stage.dir, "policy.yaml"), policy);
    await stage.startBroker();
    await stage.startConsole();
    return stage;
  }

  /** Runs a subcommand. Its `result` is {status, stdout, stderr}. */
  run(command, ...words) {
    const child = this.#spawn(command, words);
    child.result = Promise.all([child.ended, text(child.stdout), text(child.stderr)]).then(
      ([status, stdout, stderr]) => ({ status, stdout, stderr }),
    );
    return child;
  }

  #spawn(command, words) {
    const child = spawn(CALLWARDEN, [command, "--dir", this.dir, ...words], {
      stdio: ["ignore", "pipe", "pipe"],
    });
    child.ended = once(child, "exit").then(([status]) => status);
    this.#children.push(child);
    return child;
  }

  async startBroker() {
    this.broker = this.run("serve", ...this.serveOptions);
    const gone = () => this.broker.exitCode !== null;
    this.admin = await eventually(() => gone() || connectTo(join(this.dir, "admin.sock")));
    this.agent = await eventually(
      () => gone() || connectFromAnotherProcess(join(this.dir, "agent/agent.sock")),
    );
    if (gone()) assert.fail((await this.broker.result).stderr);
  }

  async startConsole(...words) {
    this.console = this.#spawn("ui", words.includes("--listen") ? words : ["--by", "approver", ...words]);
    this.console.log = text(this.console.stderr);
    for await (const line of createInterface(this.console.stdout)) return (this.url = line);
    assert.fail(await this.console.log);
  }

  /** A sanitizer's finding shows in the exit status. */
  async stopConsole() {
    this.console.kill();
    assert.equal(await this.console.ended, 0, await this.console.log);
  }

  async killBroker() {
    this.broker.kill("SIGKILL");
    await this.broker.ended;
  }

  check(tool, args, more) {
    return this.agent("check", { tool, args, request_id: "r1", agent_id: "billing", ...more });
  }

  async statuses(...ids) {
    return Promise.all(ids.map(async (id) => (await this.approval(id)).status));
  }

  /** The id of the approval that the call opens. */
  async hold(tool, args, more) {
    const { approval_id, reason } = await this.check(tool, args, more);
    return approval_id ?? assert.fail(`not held: ${reason}`);
  }

  /** The broker stands still while the action runs. */
  async whileFrozen(action) {
    this.broker.kill("SIGSTOP");
    await action().finally(() => this.broker.kill("SIGCONT"));
  }

  /** The first value of the first row. */
  async sql(query) {
    const { stdout, stderr } = await this.run("sql", query, "--json").result;
    return Object.values(JSON.parse(stdout || assert.fail(stderr))[0])[0];
  }

  async approval(id) {
    return (await this.admin("approvals", { id })).approvals[0];
  }

  /** A process that blocks until a person decides. Resolves once it waits; `answer` is what it is told then. */
  async waitingWorker(tool, args, request = "r1") {
    const pending = async () => (await this.admin("status")).pending;
    const before = await pending();
    const words = ["--request", request, "--agent", "billing", "--args", JSON.stringify(args)];
    const worker = this.run("check", tool, ...words, "--wait", "10m", "--json");
    await eventually(async () => assert.equal(await pending(), before + 1));
    worker.answer = worker.result.then(({ stdout }) => stdout && JSON.parse(stdout));
    return worker;
  }

  async close() {
    try {
      if (this.console) await this.stopConsole();
    } finally {
      for (const child of this.#children) child.kill("SIGKILL");
      await Promise.all(this.#children.map((child) => child.ended));
      rmSync(this.dir, { recursive: true });
    }
  }
}
