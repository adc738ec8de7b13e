// Several people, signed in through a proxy.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { card, counts, launch, press, selectedCall, shows, waitingRows } from "./browser.js";
import { listenForProxy, PASSWORD, startTeam, TEAM_POLICY } from "./proxy.js";
import { PATIENCE_MS, Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

async function signIn(t, url, name, extraHTTPHeaders) {
  const page = await browser.newPage({ extraHTTPHeaders });
  t.after(() => page.close());
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(url);
  await page.locator("[name=username]").fill(name);
  await page.locator("[name=password]").fill(PASSWORD);
  await page.locator("[name=password]").press("Enter");
  await shows(page.locator("#person"), new RegExp(`^${name}$`));
  return page;
}

test("two signed-in approvers make a quorum, from a link that survives the sign-in", async (t) => {
  const stage = await startTeam(t);
  const earlier = await stage.hold("wire", { amount: 5 });
  const worker = await stage.waitingWorker("wire", { amount: 95_000 }, "r2");
  const { id } = (await stage.admin("approvals", { request_id: "r2" })).approvals[0];
  const link = `${stage.url}?approval=${id}`;
  const ann = await signIn(t, link, "ann@finance.test");
  await shows(selectedCall(ann), /run wire 95,000 USD.* 0 of 2 wire · Needs 2 from \*@finance\.test/);
  await counts(ann.getByRole("button", { name: "Approve the request…" }), 0);
  assert.deepEqual((await stage.approval(id)).votes, []);

  const sam = await signIn(t, link, "sam@sales.test", { "X-Forwarded-User": "bo@finance.test" });
  await press(sam, "Approve once");
  await shows(sam.locator(".decision"), /sam@sales\.test may not approve this call/);
  await press(ann, "Approve once");
  await shows(ann.locator(".decision"), /You have approved/);
  await shows(card(sam, "Approvers"), /1 of 2 wire · Needs 1 more from .* Yes ann@finance\.test/);
  await shows(waitingRows(sam), /0 of 2 approvals.* 1 of 2 approvals/);
  assert.equal(worker.exitCode, null);

  await press(await signIn(t, link, "bo@finance.test"), "Approve once");
  assert.equal((await worker.answer).decision, "allow");
  await shows(ann.locator(".decision"), /Decided by ann@finance\.test, bo@finance\.test/);
  assert.deepEqual(await stage.statuses(earlier), ["pending"]);

  await sam.context().clearCookies();
  await shows(sam.locator("#banners"), /You are signed out/);
});

test("a step-up is confirmed by the call's own user", async (t) => {
  const stage = await startTeam(t);
  const id = await stage.hold("close_account", {}, { user_id: "uma" });
  const uma = await signIn(t, stage.url, "uma");
  await shows(waitingRows(uma), /user must confirm/);
  await shows(card(uma, "Approvers"), /Step-up: only the call's own user, uma, can confirm it/);
  await press(uma, "Approve once");
  await shows(uma.getByRole("main"), /Nothing is waiting/);
  assert.deepEqual((await stage.approval(id)).approved_by, ["uma"]);
});

const FROM_PROXY = {
  host: "approvals.example",
  origin: "https://approvals.example",
  "x-forwarded-user": "ann@finance.test",
};

/** Sends what the proxy would, but for the changes. A header that is null is left out. */
async function open({ socket: socketPath }, path, params, changes) {
  const headers = Object.entries({ ...FROM_PROXY, ...changes }).filter(([, value]) => value !== null);
  const method = params ? "POST" : "GET";
  const sent = request({ socketPath, path, method, headers: Object.fromEntries(headers), agent: false });
  return (await once(sent.end(JSON.stringify(params)), "response"))[0].on("error", () => {});
}

test("on the socket, the person is the one configured header, and nothing else", async (t) => {
  const stage = await Stage.start(t, TEAM_POLICY);
  await listenForProxy(stage, "HTTPS://Approvals.example:443/team");
  assert.equal(stage.url, "https://approvals.example/team/");
  const id = await stage.hold("wire", { amount: 5 });
  for (const [changes, code] of [
    [{ "x-forwarded-user": null, "tailscale-user-login": "ann@finance.test" }, "NOT_SIGNED_IN"],
    [{ "x-forwarded-user": "" }, "NOT_SIGNED_IN"],
    [{ "x-forwarded-user": ["bo@finance.test", "ann@finance.test"] }, "NOT_SIGNED_IN"],
    [{ "x-forwarded-user": "again, ann@finance.test" }, "NOT_SIGNED_IN"],
    [{ "x-forwarded-user": "a".repeat(257) }, "NOT_SIGNED_IN"],
    [{ origin: null }, "BAD_ORIGIN"],
    [{ origin: "http://approvals.example" }, "BAD_ORIGIN"],
    [{ origin: "https://approvals.example.site.example" }, "BAD_ORIGIN"],
    [{ host: "site.example" }, "BAD_HOST"],
  ]) {
    const response = await open(stage, "/team/api/approve", { id }, changes);
    assert.deepEqual([response.statusCode, JSON.parse(await text(response)).code], [403, code]);
  }
  assert.equal((await open(stage, "/team/", undefined, { "x-forwarded-user": null })).statusCode, 403);
  assert.equal((await open(stage, `/team?approval=${id}`)).headers.location, `/team/?approval=${id}`);
  assert.equal((await open(stage, "/api/approve", { id, by: "bo@finance.test" })).statusCode, 200);
  assert.deepEqual(
    (await stage.approval(id)).votes.map(({ person }) => person),
    ["ann@finance.test"],
  );

  for (let tabs = 0; tabs < 5; tabs++) assert.equal((await open(stage, "/api/watch", {})).statusCode, 200);
  assert.equal((await open(stage, "/api/watch", {})).statusCode, 429);
  assert.equal((await open(stage, "/api/watch", {}, { "x-forwarded-user": "bo" })).statusCode, 200);
});

test("only its owner and its group can open the socket, and a guarded command cannot use it", async (t) => {
  const stage = await Stage.start(t, TEAM_POLICY);
  await listenForProxy(stage, FROM_PROXY.origin);
  assert.equal(statSync(stage.socket).mode & 0o777, 0o600);
  await listenForProxy(stage, FROM_PROXY.origin, "--listen-group", String(process.getgid()));
  assert.equal(statSync(stage.socket).mode & 0o777, 0o660);

  const options = JSON.stringify({ socketPath: stage.socket, path: "/", headers: FROM_PROXY });
  const script = `http.get(${options}, (response) => response.pipe(process.stdout))`;
  const { stdout } = await stage.run("run", "fetch", "--", process.execPath, "-e", script).result;
  assert.match(stdout, /is a worker, or descends from one/);
  await stage.stopConsole();
  assert.ok(!existsSync(stage.socket));
});

test("options that would leave the header open to anyone are refused", async (t) => {
  const stage = await Stage.start(t);
  const [listen, url, header] = [
    `--listen=${stage.dir}/c.sock`,
    "--public-url=https://a.example",
    "--user-header=X-User",
  ];
  for (const [words, problem] of [
    [[url, header], /give all of/],
    [[listen, url], /give all of/],
    [[listen, url, header, "--port=8080"], /--port does not go with/],
    [[listen, url, header, "--by=me"], /--by does not go with/],
    [[listen, header, "--public-url=a.example"], /--public-url must be/],
    [[listen, url, "--user-header=X-User:"], /--user-header must be/],
    [[listen, url, header, "--listen-group=no-such-group"], /there is no group/],
  ]) {
    const { status, stderr } = await stage.run("ui", ...words).result;
    assert.equal(status, 2);
    assert.match(stderr, problem);
  }
});
