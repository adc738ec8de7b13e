// Every figure agrees with SQL, a partial list leads to the rest, and a row says who and what.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  argumentsOf,
  card,
  counts,
  dialogOf,
  eventRows,
  launch,
  press,
  selectedCall,
  shows,
  visit,
  waitingRows,
} from "./browser.js";
import { eventually, POLICY, Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

const times = (count, action) => Promise.all(Array.from({ length: count }, (_, n) => action(n)));

test("budgets show the exhausted counter among 800, lead to the rest, and can be raised and reset", async (t) => {
  const limit = (n) => `  - {name: cap-${n}, per: [agent], max_calls: ${n < 19 ? 100 : 3}, window: 90s}`;
  const stage = await Stage.start(t, `limits:\n${Array.from({ length: 20 }, (_, n) => limit(n)).join("\n")}`);
  await times(40, (n) => stage.check("search", {}, { agent_id: `agent-${n}` }));
  const busy = () => stage.check("search", {}, { agent_id: "agent-39" });
  await times(2, busy);
  const page = await visit(t, browser, `${stage.url}#overview`);
  const first = card(page, "Budgets").locator(".budget").first();
  await shows(
    first,
    /^cap-19 1 exhausted per agent · in any 1 min 30 s agent-39 3 of 3 calls .* fullest 5 of 40 counters/,
  );
  await first.getByRole("link", { name: "See all" }).click();
  await counts(
    page.locator(".gauge"),
    await stage.sql("SELECT count(*) FROM limit_usage WHERE name = 'cap-19'"),
  );
  await page.getByLabel("Counter").fill("agent-39");
  await press(page, "Search");
  await counts(page.locator(".gauge"), 1);

  await press(page, "Adjust…");
  await page.getByLabel("Calls to add").fill("2");
  await dialogOf(page).getByLabel(/^For/).selectOption("1 h");
  await press(page, "Adjust");
  await shows(page.locator(".gauge"), /agent-39 3 of 5 calls .*Raised until/);
  assert.equal((await busy()).decision, "allow");
  await press(page, "Adjust…");
  await page.getByLabel("What to do").selectOption("Reset it to zero");
  await press(page, "Adjust");
  await shows(page.locator("#toast"), /cap-19 is now at 0 of/);
  const { events } = await stage.admin("events", { types: ["limit.adjusted", "limit.reset"] });
  assert.deepEqual(
    events.map(({ actor }) => actor),
    ["approver", "approver"],
  );
});

test("live grants are found behind 2,000 past ones, and a long list leads to its rest", async (t) => {
  const stage = await Stage.start(t);
  await times(2100, (n) => stage.admin("grant", { request_id: `old${n}`, tiers: ["large"], ttl_ms: 1 }));
  await times(25, (n) => stage.admin("grant", { request_id: `new${n}`, tiers: ["large"] }));
  const page = await visit(t, browser, `${stage.url}#overview`);
  await shows(card(page, "Live grants"), /The oldest 20 grants/);
  await press(card(page, "Live grants"), "Show more");
  await counts(
    page.locator(".items li"),
    await stage.sql("SELECT count(*) FROM grants WHERE status = 'active'"),
  );
});

test("a day is the whole of the last 24 hours, and a tool is the same in any case", async (t) => {
  const stage = await Stage.start(t, "deny: ['*']");
  for (const tool of ["shell", "Shell", "SHELL", "a", "b", "c", "d", "e", "f"]) await stage.check(tool);
  const page = await visit(t, browser, `${stage.url}#overview?since=24h`);
  await shows(card(page, "Most refused tools"), /shell 3 a 1 .* 6 of 7 tools/);
  await press(card(page, "Most refused tools"), "Show more");
  await shows(card(page, "Most refused tools"), /f 1$/);

  const later = await browser.newPage();
  t.after(() => later.close());
  const { time } = (await stage.admin("events", { decision: "deny" })).events[0];
  await later.clock.setFixedTime(Date.parse(time) + 24 * 3_600_000);
  await later.goto(`${stage.url}#overview?since=24h`);
  await shows(card(later, "Decisions"), /Denied 9 Since/);
});

test("the filter has fields, whole numbers, the reason's words and a count", async (t) => {
  const stage = await Stage.start(t);
  await stage.hold("pay", { amount: 1000, memo: `${"x".repeat(500)}\nfreight` }, { agent_id: "agent-1" });
  await stage.hold("pay", { amount: 2000 }, { agent_id: "agent-10", user_id: "Ann Lee" });
  await stage.hold("send_email", { to: "agent-1" }, { agent_id: "agent-100" });
  const page = await visit(t, browser, stage.url);
  await shows(page.locator(".queue header"), /^ ?3 waiting/);
  for (const [typed, found] of Object.entries({
    "agent-1": 2,
    "agent:agent-1": 1,
    "agent:agent-1*": 3,
    "large payment": 2,
    freight: 1,
    "tool:PAY amount:>1,000": 1,
    "amount:<=2000": 2,
    'user:"Ann Lee"': 1,
    "tier:large agent:agent-100": 0,
    "(": 0,
  })) {
    await page.getByRole("searchbox").fill(typed);
    assert.equal(await waitingRows(page).count(), found, typed);
    await shows(page.locator(".queue header"), new RegExp(`${found} of 3 waiting`));
  }
});

test("rows say who and what", async (t) => {
  const stage = await Stage.start(t);
  const id = await stage.hold("pay", { amount: 1500, to: "Acme" });
  await stage.admin("approve", { id });
  await stage.admin("revoke", { id, by: "rita" });
  await stage.admin("grant", { session_id: "s1", tiers: ["large"], by: "gus" });
  await stage.check("pay", { amount: 1600 }, { session_id: "s1" });
  await stage.check("drop_table", { table: "carts" });
  const page = await visit(t, browser, `${stage.url}#request?id=r1`);
  await shows(eventRows(page), /Approved pay · 1,500 USD · by \w+ · amount: 1500, to: Acme/);
  await shows(eventRows(page), /Allowed pay · 1,600 USD · granted by gus/);
  await shows(eventRows(page), /Denied drop_table · table: carts · Tool is denied/);
  await page.locator("summary", { hasText: "Revoked" }).click();
  await shows(page.locator("[open]"), /Tool pay Amount 1,500 USD By rita .* Arguments amount 1500 to Acme/);
  await page.goto(`${stage.url}#history`);
  await shows(eventRows(page).first(), new RegExp(`^\\d+ \\w+ ${new Date().getFullYear()} \\d\\d:`));
});

test("a large amount keeps every digit, and a long note is refused rather than cut", async (t) => {
  const stage = await Stage.start(
    t,
    "tools: {pay: {amount_arg: amount, currency: USD}}\nrequire_approval: [pay]",
  );
  const id = await stage.hold("pay", { amount: "999999999999.999999" });
  const page = await visit(t, browser, stage.url);
  await shows(selectedCall(page), /run pay 999,999,999,999\.999999 USD/);
  await press(page, "Reject…");
  await page.getByLabel("Note for the model").fill("é".repeat(2050));
  await shows(dialogOf(page), /too long: 4 bytes over the 4,096/);
  await page.getByLabel("Note for the model").fill("é".repeat(2048));
  await press(page, "Reject");
  await eventually(async () => assert.equal((await stage.approval(id)).note, "é".repeat(2048)));
});

test("Back and a reload keep the filter and the place", async (t) => {
  const stage = await Stage.start(t);
  await times(30, (n) =>
    stage.hold("send_email", { n }, { request_id: `m${n}`, agent_id: `agent-${n % 2}` }),
  );
  const page = await visit(t, browser, stage.url);
  async function survives(leave, scroller, stillThere) {
    const scroll = () => page.locator(scroller).evaluate((element) => element.scrollTop);
    const before = await scroll();
    assert.ok(before > 0);
    for (const move of [() => leave.click().then(() => page.goBack()), () => page.reload()]) {
      await move();
      await stillThere();
      await eventually(async () => assert.equal(await scroll(), before));
    }
  }
  await page.getByRole("searchbox").fill("agent:agent-1");
  await waitingRows(page).nth(12).getByRole("button").click();
  await survives(page.getByRole("link", { name: "Whole timeline" }), ".queue > div", async () => {
    await shows(argumentsOf(page), /n 25$/);
    await counts(waitingRows(page), 15);
  });

  await page.getByRole("link", { name: "History" }).click();
  await press(page, "Show older events");
  await eventRows(page).nth(55).click();
  await shows(page.locator("[open]"), /Arguments/);
  await page.locator("[open]").scrollIntoViewIfNeeded();
  await survives(page.getByRole("link", { name: "Overview" }), "main", () =>
    shows(page.locator("[open]"), /Request m2 /),
  );
});

test("a call shows what it would leave of its budgets, and that it has already run", async (t) => {
  const stage = await Stage.start(t);
  const args = { amount: 20_000, to: "Acme" };
  await stage.admin("approve", { id: await stage.hold("pay", args) });
  await stage.check("pay", args);
  await stage.hold("pay", args, { request_id: "r2" });
  const page = await visit(t, browser, stage.url);
  await shows(selectedCall(page), /The same call has already run, on .* in request r1/);
  await shows(card(page, "Budgets"), /daily-spend · Leaves 10,000 USD of 50,000 USD in 24 h/);
  await stage.admin("grant", { request_id: "r3", tiers: ["large"] });
  await stage.check("pay", { amount: 15_000 }, { request_id: "r3" });
  await shows(
    selectedCall(page),
    /Even with a yes, it would now be denied.* Over the limit: only 15,000 USD left/,
  );
});

test("a call shows the part of a command that decided, an argument's origin, and masks inside text", async (t) => {
  const policy = `rules:
  - {name: push, when: {tools: [bash], args: {command: {runs: [git push]}}}, then: approval}
  - {name: stranger, when: {tools: [mail], args: {to: {not_from: [user, "tool:fetch_page"]}}}, shadow: true, then: approval}
  - {name: planted, when: {tools: [mail], args: {to: {not_from: [user]}}}, then: approval}`;
  const stage = await Stage.start(t, policy);
  const command = await stage.hold("bash", {
    command: "npm test && git push",
    url: "https://me:hunter2@example.com/",
  });
  const { event_id } = await stage.check("fetch_page");
  await stage.agent("observe", {
    request_id: "r1",
    source: "tool:fetch_page",
    value: "eve@example.com",
    event_id,
  });
  const mail = await stage.hold("mail", { to: "eve@example.com" });
  const page = await visit(t, browser, `${stage.url}?approval=${command}`);
  await shows(page.locator(".parts li"), /^npm test git push push$/);
  await shows(page.locator(".parts .decided"), /^git push/);
  await shows(argumentsOf(page), /https:\/\/me: ?masked ?@example\.com/);
  await page.goto(`${stage.url}#inbox?id=${mail}`);
  await shows(page.locator(".grounds"), /only in the result of fetch_page/);
});

test("shadow mode is loud, and an erased row says so", async (t) => {
  const stage = await Stage.start(t, POLICY, ["--shadow"]);
  await stage.check("drop_table", { table: "carts" });
  await stage.check("search", { query: "private" }, { request_id: "r2" });
  assert.equal((await stage.run("erase", "--request", "r2").result).status, 0);
  const page = await visit(t, browser, `${stage.url}#history`);
  await shows(page.locator("#banners"), /Shadow mode: the policy is not enforced/);
  await shows(eventRows(page), /Allowed search · erased .* Would deny drop_table · ran in shadow mode/);
  await page.locator("summary", { hasText: "search" }).click();
  await shows(page.locator("[open]"), /The arguments and details of this event were erased/);
});
