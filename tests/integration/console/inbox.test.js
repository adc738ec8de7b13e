// Deciding, in a real browser, for real workers that wait.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { counts, launch, press, selectedCall, shows, titled, visit, waitingRows } from "./browser.js";
import { eventually, POLICY, Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

async function start(t, options, policy) {
  const stage = await Stage.start(t, policy);
  return { stage, page: await visit(t, browser, stage.url, options) };
}

test("approving releases a waiting worker, for that call alone", async (t) => {
  const { stage, page } = await start(t);
  await shows(page.getByRole("main"), /Nothing is waiting/);
  await stage.check("search", { query: "invoice 17" });
  const args = { to: "Acme", amount: 1200.5 };
  const worker = await stage.waitingWorker("pay", args);
  await titled(page, "(1) callwarden");
  await shows(
    selectedCall(page),
    /billing wants to run pay 1,200\.50 USD .*A large payment.* large irreversible/,
  );
  await shows(
    selectedCall(page),
    /amount 1200\.5 to Acme .* Allowed search · query: invoice 17 .* 23 h 5\d min left/,
  );
  assert.equal(worker.exitCode, null);

  await press(page, "Approve once");
  const { decision, approval_id } = await worker.answer;
  assert.equal(decision, "allow");
  const { status, decided_by } = await stage.approval(approval_id);
  assert.deepEqual([status, decided_by], ["used", "approver"]);
  await titled(page, "callwarden");
  await shows(page.getByRole("main"), /Nothing is waiting/);
  assert.equal((await stage.check("pay", args)).decision, "escalate");
});

test("on PostgreSQL it shows and releases a worker of another host", async (t) => {
  const host = (name) => Stage.start(t, POLICY, ["--store", process.env.TEST_STORE, "--host", name]);
  const [here, there] = [await host("here"), await host("there")];
  const page = await visit(t, browser, here.url);
  await shows(page.getByRole("main"), /Nothing is waiting/);
  await there.check("search", { query: "invoice 17" });
  const worker = await there.waitingWorker("pay", { amount: 1200 });
  await shows(selectedCall(page), /billing wants to run pay 1,200.* Allowed search · query: invoice 17/);
  await press(page, "Approve once");
  assert.equal((await worker.answer).decision, "allow");

  await page.getByRole("link", { name: "History" }).click();
  await shows(page.getByRole("main"), /invoice 17/);
  await page.getByRole("link", { name: "Overview" }).click();
  await shows(page.getByRole("main"), /daily-spend.*1,200/);
});

test("rejecting gives the note to the model", async (t) => {
  const { stage, page } = await start(t);
  const worker = await stage.waitingWorker("send_email", { to: "all@example.com" });
  await press(page, "Reject…");
  await page.getByLabel("Note for the model").fill("Write to the team <only>");
  await press(page, "Reject");
  const { decision, code, message } = await worker.answer;
  assert.deepEqual([decision, code], ["deny", "APPROVAL_REJECTED"]);
  assert.match(message, /Write to the team <only>/);
});

test("marking a request approved releases exactly what it showed", async (t) => {
  const { stage, page } = await start(t);
  const first = await stage.waitingWorker("pay", { amount: 1000 });
  const tooLarge = await stage.waitingWorker("pay", { amount: 9000 });
  const third = await stage.waitingWorker("pay", { amount: 2000 });
  const others = [
    await stage.check("send_email"),
    await stage.check("pay", { amount: 1000 }, { request_id: "r2" }),
  ];
  await titled(page, "(5) callwarden");

  await press(page, "Approve the request…");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Calls").fill("3");
  await dialog.getByLabel("Minutes").fill("10");
  await dialog.getByLabel("Total in USD").fill("6000");
  await shows(
    dialog,
    /For 10 min, this request may make 3 calls to pay by any agent, held for large, .*6,000 USD in all/,
  );
  await shows(
    dialog,
    /Releases 2 waiting calls now pay · 1,000 USD .* pay · 2,000 USD .* 2 calls of this request will go on/,
  );
  await press(dialog, "Approve the request");

  for (const worker of [first, third]) assert.match((await worker.answer).grant_id, /^gr_/);
  await counts(waitingRows(page), 3);
  assert.equal(tooLarge.exitCode, null);
  for (const { approval_id } of others) assert.equal((await stage.approval(approval_id)).status, "pending");
  const [grant] = (await stage.admin("grants")).grants;
  assert.equal(Date.parse(grant.expires_at) - Date.parse(grant.granted_at), 600_000);
  assert.equal((await stage.check("pay", { amount: 1001 })).decision, "allow");
  assert.equal((await stage.check("pay", { amount: 1002 })).decision, "escalate");
});

test("the filter finds an id by its start, and never by chance digits", async (t) => {
  const { stage, page } = await start(t);
  const { approval_id: id } = await stage.check("send_email", { n: "one" });
  await stage.check("send_email", { n: "two" });
  await counts(waitingRows(page), 2);
  for (const [typed, found] of [
    [id.slice(-8), 0],
    [id.slice(0, 12), 1],
    [" Billing  TWO ", 1],
  ]) {
    await page.getByRole("searchbox").fill(typed);
    assert.equal(await waitingRows(page).count(), found, typed);
  }
});

test("a decision made elsewhere shows, and no other call slips under the cursor", async (t) => {
  const { stage, page } = await start(t);
  const { approval_id: id } = await stage.check("send_email", { n: "one" });
  await stage.check("send_email", { n: "two" });
  await shows(selectedCall(page), /n one.*Approve once/);
  await stage.admin("reject", { id, by: "on-call", note: "Not now" });
  await shows(selectedCall(page), /n one.*Rejected Decided by on-call: Not now/);
  await counts(page.getByRole("button", { name: "Approve once" }), 0);
  await titled(page, "(1) callwarden");
  await press(page, "Next");
  await shows(selectedCall(page), /n two.*Approve once/);
});

test("an approval that is not yet spent can be revoked", async (t) => {
  const { stage, page } = await start(t);
  const { approval_id: id } = await stage.check("send_email");
  await stage.admin("approve", { id });
  await page.goto(`${stage.url}#inbox?id=${id}`);
  await press(page, "Revoke…");
  await press(page, "Revoke");
  await shows(page.locator(".decision"), /^Revoked by approver\. It had been approved by \w+/);
  assert.equal((await stage.check("send_email")).code, "APPROVAL_REJECTED");
});

test("a call that expires leaves the list", async (t) => {
  const { stage, page } = await start(t, {}, `${POLICY}approvals: {pending_for: 1s}`);
  const { approval_id } = await stage.check("send_email");
  await page.goto(`${stage.url}#inbox?id=${approval_id}`);
  await shows(page.locator(".decision"), /^Expired/);
  await counts(waitingRows(page), 0);
});

test("what agents wrote stays text, in every view", async (t) => {
  const { stage, page } = await start(t);
  const markup = `"><img src=x onerror="document.title='run'"><script>document.title='run'</script><marquee>`;
  const who = { request_id: markup, agent_id: markup, user_id: markup, session_id: markup, resource: markup };
  await stage.check(markup, markup, who);
  await stage.check("pay", { amount: 1, [markup]: markup }, who);
  await stage.check("send_email", { [markup]: [markup] }, who);
  await stage.admin("grant", { request_id: markup, tiers: ["large"], note: markup, by: markup });
  await stage.admin("pause", { agent_id: markup, note: markup });
  async function staysText(selector) {
    await page.locator(selector).filter({ hasText: markup }).first().waitFor();
    assert.equal(await page.locator("body :is(img, script, marquee):not(.brand *)").count(), 0);
    assert.equal(await page.title(), "(1) callwarden");
  }
  for (const part of [".tree dt", ".tree dd", ".queue", "h2", ".banner"]) await staysText(part);
  await press(page, "Approve the request…");
  await staysText(".forecast");
  await press(page, "Cancel");
  await page.getByRole("link", { name: "Whole timeline" }).click();
  await staysText("h1");
  await page.getByRole("link", { name: "History" }).click();
  await page.locator("summary", { hasText: "Held" }).click();
  await staysText(".everything");
  await page.getByRole("link", { name: "Overview" }).click();
  for (const part of [".budget", ".items"]) await staysText(part);
});

test("arguments are shown whole and exact, with nothing hidden", async (t) => {
  const { stage, page } = await start(t);
  await stage.check("send_email", {
    account: 12345678901234567891n,
    attach: "report\u202Efdp.exe",
    body: `${"🙂".repeat(1000)}x${"🙂".repeat(1500)}the end`,
    cc: Array.from({ length: 120 }, (_, n) => `reader${n}`),
    api_key: "hunter2",
    bcc: "a\u200B\u{E0041}\u00A0\u3164\0b",
  });
  const args = page.getByRole("region", { name: "Arguments" });
  await shows(args, /Holds invisible characters.* only the start is shown.* Masked values are not stored/);
  await shows(args, /account 12345678901234567891 api_key masked attach reportU\+202Efdp\.exe/);
  await shows(args, /bcc aU\+200BU\+E0041U\+00A0U\+3164U\+0000b /);
  const more = args.getByRole("button", { name: /not shown/ });
  while (await more.count()) await more.first().click();
  await shows(args, /body (🙂){1000}x(🙂){1500}the end .* reader119/u);
  const indent = (key) =>
    args
      .getByText(key, { exact: true })
      .boundingBox()
      .then(({ x }) => x);
  assert.ok((await indent("119")) > (await indent("cc")), "members stand to the right of their list");
  assert.doesNotMatch(await page.content(), /hunter2|\u202E/);
});

test("arguments near the protocol's limits can be read and decided", async (t) => {
  const { stage, page } = await start(t);
  await stage.check("send_email", { body: "x".repeat(3_500_000), cc: Array(90_000).fill(0) });
  await shows(selectedCall(page), /\(3,498,000 characters not shown\).*\(89,902 rows not shown\)/);
  await press(page, "Approve once");
  await shows(page.getByRole("main"), /Nothing is waiting/);
});

test("it says when the broker is away, and catches up", async (t) => {
  const { stage, page } = await start(t);
  const { approval_id: id } = await stage.check("send_email", { n: "before" });
  await shows(selectedCall(page), /n before/);
  await stage.killBroker();
  await shows(page.locator("#banners"), /The broker is away/);
  await titled(page, "(offline) callwarden");
  assert.ok(await page.getByRole("button", { name: "Approve once" }).isDisabled());

  stage.console.kill("SIGSTOP");
  try {
    await stage.startBroker();
    await stage.admin("approve", { id });
    await stage.check("send_email", { n: "meanwhile" });
  } finally {
    stage.console.kill("SIGCONT");
  }
  await shows(waitingRows(page), /^ ?send_email n: meanwhile [^:]*$/);
  await shows(page.locator(".decision"), /^Approved/);
  await shows(page.locator("#banners"), /^$/);

  await stage.stopConsole();
  await shows(page.locator("#banners"), /The console has stopped/);
  await stage.startConsole("--port", new URL(stage.url).port);
  await shows(page.locator("#banners"), /This link is no longer valid/);
});

test("notifications come once they are turned on, while the page is not in use", async (t) => {
  const { stage, page } = await start(t);
  await shows(page.getByRole("main"), /Nothing is waiting/);
  await page.evaluate(() => {
    document.hasFocus = () => false;
    window.made = [];
    window.Notification = class extends Notification {
      constructor(...given) {
        super(...given);
        window.made.push([this.title, this.body]);
      }
    };
  });
  await stage.check("send_email");
  await titled(page, "(1) callwarden");
  await press(page, "Notifications and shortcuts");
  await page.getByLabel("Notify me").check();
  await eventually(async () => assert.equal(await page.evaluate(() => localStorage.notify), "on"));
  await stage.check("pay", { amount: 1000 });
  await titled(page, "(2) callwarden");
  assert.deepEqual(await page.evaluate(() => window.made), [["pay needs approval", "billing · 1,000 USD"]]);
});

test("on a phone the list and the call take turns", async (t) => {
  const { stage, page } = await start(t, { width: 360 });
  const worker = await stage.waitingWorker("send_email", { to: "x".repeat(300) });
  await counts(waitingRows(page), 1);
  await counts(selectedCall(page), 0);
  await waitingRows(page).getByRole("button").click();
  await counts(waitingRows(page), 0);
  await press(page, "Approve once");
  assert.equal((await worker.answer).decision, "allow");
});
