// The console behind the real oauth2-proxy. It signs people in from a password file, so it needs no provider.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { eventually, Stage } from "./stage.js";

export const PASSWORD = "for-this-test";
const PEOPLE = ["ann@finance.test", "bo@finance.test", "sam@sales.test", "uma"];

export const TEAM_POLICY = `
tools:
  wire: {amount_arg: amount, currency: USD}
rules:
  - {name: wire, when: {tools: [wire]}, then: approval, approvers: ["*@finance.test"], quorum: 2}
  - {name: confirm, when: {tools: [close_account]}, then: step_up}
approvals: {vouched_by: [${userInfo().username}]}
`;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Moves the stage's console to a socket, which is then `stage.socket`. */
export async function listenForProxy(stage, publicUrl, ...more) {
  await stage.stopConsole();
  stage.socket = join(stage.dir, "console.sock");
  const options = { listen: stage.socket, "public-url": publicUrl, "user-header": "X-Forwarded-User" };
  await stage.startConsole(
    ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]),
    ...more,
  );
}

export async function startTeam(t) {
  const stage = await Stage.start(t, TEAM_POLICY);
  const address = `127.0.0.1:${await freePort()}`;
  await listenForProxy(stage, `http://${address}`);
  const hash = createHash("sha1").update(PASSWORD).digest("base64");
  writeFileSync(join(stage.dir, "people"), PEOPLE.map((name) => `${name}:{SHA}${hash}\n`).join(""));
  const unused = `http://${address}/no-provider`;
  const options = {
    "http-address": address,
    upstream: `unix://${stage.socket}`,
    "htpasswd-file": join(stage.dir, "people"),
    "cookie-secret": randomBytes(16).toString("hex"),
    "cookie-secure": false,
    "email-domain": "*",
    provider: "oidc",
    "skip-oidc-discovery": true,
    ...Object.fromEntries(
      ["oidc-issuer", "oidc-jwks", "login", "redeem"].map((name) => [`${name}-url`, unused]),
    ),
    "client-id": "unused",
    "client-secret": "unused",
  };
  const words = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const proxy = spawn("oauth2-proxy", words, { stdio: "ignore" });
  await once(proxy, "spawn");
  t.after(() => proxy.kill("SIGKILL"));
  await eventually(async () => assert.ok((await fetch(`${stage.url}ping`)).ok));
  return stage;
}
