// Notifiers, mock receivers and other servers on loopback, each of which ends with its test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { CALLWARDEN, eventually } from "../mcp/broker.js";

export const SECRET = `whsec_${Buffer.alloc(32, "k").toString("base64")}`;
export const CONSOLE = "https://approvals.example.com";

/** With no proxy or other setting of this machine's. */
export function start(t, program, args, env = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
  const exited = once(child, "close");
  const running = {
    log: "",
    status: async () => (await exited)[0],
    stop: (signal = "SIGTERM") => (child.kill(signal), running.status()),
  };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (running.log += data));
  t.after(() => running.stop("SIGKILL"));
  return running;
}

export function notifier(t, broker, args, env = {}) {
  const settings = { CALLWARDEN_WEBHOOK_SECRET: SECRET, CALLWARDEN_PUBLIC_URL: `${CONSOLE}/`, ...env };
  return start(t, CALLWARDEN, ["notify", "--dir", broker.dir, ...args], settings);
}

/** `answer` gives each request's [status, headers], "drop" to hang up, or nothing to leave it hanging. */
export async function receiver(t, answer = () => [204]) {
  const [tried, accepted] = [[], []];
  const server = createServer(async (request, response) => {
    const message = {
      headers: request.headers,
      path: request.url,
      body: await text(request),
      at: Date.now(),
    };
    tried.push(message);
    const reply = answer(message, tried.length);
    if (reply?.[0] < 300) accepted.push(message);
    if (reply === "drop") request.socket.destroy();
    else if (reply) response.writeHead(...reply).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const ids = () => accepted.map(({ body }) => body.match(/ap_\w+/)[0]);
  return {
    url: `http://127.0.0.1:${server.address().port}/hook/hunter2`,
    tried,
    ids,
    about: (id) => eventually(() => accepted[ids().indexOf(id)]),
  };
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

let requests = 0;

/** The id of the approval that the call opens. */
export async function hold(broker, tool = "pay", ...args) {
  const held = await broker
    .run("check", tool, "--json", "--request", `r${++requests}`, ...args)
    .catch((e) => e);
  return JSON.parse(held.stdout).approval_id;
}
