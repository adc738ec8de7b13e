// The official clients, and a bare host that can send what they cannot.
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath, URL } from "node:url";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";

import { CALLWARDEN } from "./broker.js";

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const nodeServer = (file, ...args) => [process.execPath, here(file), ...args];
export const proxyArgs = (broker, flags, server) => [
  "mcp",
  "--socket",
  broker.socket,
  ...flags,
  "--",
  ...server,
];
export const codeOf = (result) => result._meta?.["callwarden/code"];

const INFO = { name: "test", version: "1.0.0" };

async function connect(t, client, Transport, args) {
  t.after(() => client.close());
  await client.connect(new Transport({ command: CALLWARDEN, args, cwd: here("."), stderr: "ignore" }));
  return client;
}

export const connectV1 = (t, args) => connect(t, new ClientV1(INFO), TransportV1, args);

export function connectV2(t, args, mode = "auto") {
  const options = { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } } };
  return connect(t, new Client(INFO, options), StdioClientTransport, args);
}

export function bareHost(t, args, env = {}) {
  const proxy = spawn(CALLWARDEN, args, { env: { PATH: process.env.PATH, ...env } });
  t.after(() => proxy.kill("SIGKILL"));
  const lines = createInterface(proxy.stdout)[Symbol.asyncIterator]();
  let lastId = 0;
  const host = {
    proxy,
    stderr: "",
    closed: once(proxy, "close"),
    line: async () => (await lines.next()).value,
    next: async () => JSON.parse(await host.line()),
    send: (message) => proxy.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
    request(method, params) {
      host.send({ id: ++lastId, method, params });
      return lastId;
    },
    async ask(method, params) {
      host.request(method, params);
      return (await host.next()).result;
    },
    call: (name, args, more) => host.ask("tools/call", { name, arguments: args, ...more }),
    /** Every line that the scripted server has been sent before this. */
    received: async () => (await host.ask("received")).lines,
  };
  proxy.stderr.on("data", (text) => (host.stderr += text));
  return host;
}
