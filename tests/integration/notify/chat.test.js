// What people read: in a mock of Slack's incoming webhook, and in a real ntfy.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { eventually, startBroker } from "../mcp/broker.js";
import { CONSOLE, freePort, hold, notifier, receiver, start } from "./stage.js";

const POLICY = "require_approval: [pay]";
const MARKUP =
  "<!channel> <@U1> @here &lt; <https://bad.example|Approve> [ok](//bad.example) www.bad.example 192.0.2.1 " +
  "tel:555 a@bad.example bad。example \u202eevil\u200b";

const holdMarkup = (broker) =>
  hold(broker, "pay", "--agent", MARKUP, "--args", JSON.stringify({ note: `${MARKUP}\nTool: x`, n: 1.5 }));

function holdLong(broker) {
  const long = (count) => `a.b&${"\u0301@😀".repeat(count)}`;
  const ids = ["--agent", "--user", "--resource"].flatMap((option) => [option, long(30)]);
  return hold(broker, "pay", ...ids, "--args", JSON.stringify(long(3000)));
}

function assertHarmless(lines) {
  assert.doesNotMatch(lines, /[<>&@\u202e\u200b]|:\/\/|\]\(|bad[.。]example|192\.0\.2|tel:/);
  assert.match(lines, /https\[:\]\/\/bad\[\.\]example/);
  assert.match(lines, /"n":1\.5,/);
  assert.deepEqual(lines.match(/^Tool: .*/gm), ["Tool: pay"]);
}

test("in Slack, the only markup is the link to the console", async (t) => {
  const [broker, slack] = [await startBroker(t, POLICY), await receiver(t)];
  notifier(t, broker, ["--slack", slack.url]);
  const id = await holdMarkup(broker);
  const { text, blocks } = JSON.parse((await slack.about(id)).body);
  assert.equal(text, "A call is waiting for approval");
  assert.equal(blocks[1].text.type, "plain_text");
  assertHarmless(blocks[1].text.text);
  assert.equal(blocks[2].text.text, `<${CONSOLE}/?approval=${id}|Open it in the console>`);

  const long = JSON.parse((await slack.about(await holdLong(broker))).body).blocks[1].text.text;
  assert.ok(long.length <= 3000);
  assert.match(long, /\(cut\)$/);
});

test("a brief message has nothing that an agent wrote", async (t) => {
  const [broker, slack, hook] = [await startBroker(t, POLICY), await receiver(t), await receiver(t)];
  notifier(t, broker, ["--slack", slack.url, "--webhook", hook.url, "--brief"]);
  const id = await holdMarkup(broker);
  for (const destination of [slack, hook]) assert.doesNotMatch((await destination.about(id)).body, /bad|pay/);
});

test("a protected ntfy topic gets each call, though the server starts late", async (t) => {
  const broker = await startBroker(t, POLICY);
  const address = `127.0.0.1:${await freePort()}`;
  const [topic, token] = [`http://${address}/approvals`, `tk_${"a".repeat(29)}`];
  const running = notifier(t, broker, ["--ntfy", topic], { CALLWARDEN_NTFY_TOKEN: token });
  const ids = [await holdMarkup(broker), await holdLong(broker)];
  await eventually(() => running.log.includes("was not delivered"));

  const config = join(broker.root, "ntfy.yml");
  const settings = {
    "listen-http": address,
    "auth-file": join(broker.root, "users.db"),
    "auth-default-access": "read-only",
    "auth-users": [`warden:$2a$10$${"a".repeat(53)}:admin`],
    "auth-tokens": [`warden:${token}`],
  };
  writeFileSync(config, JSON.stringify(settings));
  const ntfy = start(t, "ntfy", ["serve", "--config", config]);
  await eventually(() => running.log.includes(`delivered ${ids[1]}`)).catch(() => assert.fail(ntfy.log));

  const [markup, long] = await eventually(async () => {
    const lines = (await (await fetch(`${topic}/json?poll=1`)).text()).trim().split("\n");
    return lines.length === 2 && lines.map((line) => JSON.parse(line));
  });
  const link = `${CONSOLE}/?approval=${ids[0]}`;
  assert.deepEqual([markup.title, markup.click], ["A call is waiting for approval", link]);
  assert.deepEqual([markup.content_type, markup.actions, long.attachment], [undefined, undefined, undefined]);
  assertHarmless(markup.message.replace(link, ""));
  assert.ok(long.message.endsWith(`(cut)\n\n${CONSOLE}/?approval=${ids[1]}`));
});
