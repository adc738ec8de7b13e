// History, a request's timeline and the overview.
import axe from "axe-core";
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { card, counts, eventRows, launch, press, shows, visit } from "./browser.js";
import { Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

test("history filters, pages, and offers new events without moving", async (t) => {
  const stage = await Stage.start(t);
  await stage.check("drop_table", {}, { agent_id: "cleaner" });
  for (let n = 0; n < 70; n++) await stage.check("search", { n });
  const page = await visit(t, browser, `${stage.url}#history`);
  await counts(eventRows(page), 50);
  await shows(eventRows(page).first(), /Allowed search · n: 69 billing · r1/);
  await press(page, "Show older events");
  await counts(eventRows(page), 72);

  await page.getByLabel("Show").selectOption("Denied");
  await shows(eventRows(page), /^[^·]* Denied drop_table · Tool is denied cleaner · r1$/);
  await stage.check("drop_table");
  await page.getByRole("button", { name: "Show new events" }).waitFor();
  await counts(eventRows(page), 1);
  await press(page, "Show new events");
  await counts(eventRows(page), 2);

  await page.getByLabel("Agent").fill(" cleaner ");
  await press(page, "Search");
  await counts(eventRows(page), 1);
  await page.getByLabel("Tool").fill("search");
  await press(page, "Search");
  await shows(page.getByRole("main"), /No event matches/);
  await page.goBack();
  await counts(eventRows(page), 1);
  await page.reload();
  await eventRows(page).click();
  await shows(eventRows(page), /Code TOOL_DENIED/);
});

test("a timeline joins model and tool events of several processes, and follows", async (t) => {
  const stage = await Stage.start(t);
  const model = {
    model: "small-model",
    request_id: "r1",
    agent_id: "planner",
    risk: { amount: 0.02, currency: "USD" },
  };
  const { event_id } = await stage.agent("check", model);
  await stage.agent("finish", { event_id, ok: true, amount: 0.015 });
  await stage.check("search", {}, { request_id: "another" });
  await stage.run("check", "read_file", "--request", "r1", "--agent", "reader").result;
  const page = await visit(t, browser, `${stage.url}#request?id=r1`);
  await shows(
    eventRows(page),
    /Model call small-model · 0\.02 USD planner .* Model cost .*0\.015 .* Allowed read_file reader/,
  );
  await counts(eventRows(page), 3);
  await stage.check("drop_table");
  await shows(page.getByRole("main"), /2 processes · 2 allowed · 1 denied/);

  await Promise.all(Array.from({ length: 200 }, () => stage.check("search")));
  await counts(eventRows(page), 200);
  await press(page, "Show later events");
  await counts(eventRows(page), 204);
});

test("the overview counts decisions, shows budgets, and revokes a grant", async (t) => {
  const stage = await Stage.start(t);
  await stage.admin("grant", { request_id: "r1", tiers: ["large"], uses: 3 });
  await stage.check("pay", { amount: 42_000.5 });
  await stage.check("send_email");
  for (let n = 0; n < 3; n++) await stage.check("drop_table");
  const page = await visit(t, browser, `${stage.url}#overview`);
  await shows(card(page, "Decisions"), /Allowed 1 Held 1 Denied 3/);
  await page.getByRole("img", { name: /1 allowed/ }).waitFor();
  await shows(card(page, "Most refused tools"), /drop_table 3 send_email 1$/);
  await shows(card(page, "Budgets"), /daily-spend per agent · in any 24 h billing 42,000\.50 of 50,000 USD/);
  await shows(card(page, "Live grants"), /r1 2 more calls to any tool by any agent, held for large/);

  await press(page, "Revoke…");
  await press(page, "Revoke");
  await shows(card(page, "Live grants"), /No request or session is marked approved/);
  assert.equal((await stage.check("pay", { amount: 1000 })).decision, "escalate");
  await shows(card(page, "Decisions"), /Allowed 1 Held 2 Denied 3/);
  await page.getByRole("link", { name: "drop_table" }).click();
  await counts(eventRows(page), 3);
});

test("the kill switch pauses everything, or one tool, and resumes", async (t) => {
  const stage = await Stage.start(t);
  const page = await visit(t, browser, `${stage.url}#overview`);
  const decisions = async () => [(await stage.check("search")).code, (await stage.check("read_file")).code];
  await press(page, "Pause…");
  await press(page, "Pause");
  await shows(page.locator("#banners"), /Everything is paused/);
  assert.deepEqual(await decisions(), ["PAUSED", "PAUSED"]);
  await press(page, "Resume…");
  await press(page, "Resume");
  await shows(page.locator("#banners"), /^$/);

  await press(page, "Pause…");
  await page.getByLabel("What to pause").selectOption("Tool");
  await page.getByLabel("Name or id").fill("search");
  await press(page, "Pause");
  await shows(card(page, "Kill switch"), /Tool search Since .* by approver/);
  assert.deepEqual(await decisions(), ["PAUSED", undefined]);
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 360],
]) {
  test(`every view passes axe and fits: ${colorScheme}, ${width} pixels wide`, async (t) => {
    const stage = await Stage.start(t);
    await stage.check("pay", { amount: 5 });
    await stage.check("drop_table", { table: "t".repeat(200) }, { agent_id: "a".repeat(200) });
    const { approval_id } = await stage.check("pay", {
      amount: 1000,
      password: "p",
      to: `\u200B${"x".repeat(200)}`,
    });
    const page = await visit(t, browser, stage.url, { colorScheme, width });
    await page.evaluate(axe.source);
    for (const [view, ready] of [
      [`inbox?id=${approval_id}`, ".approval:has(.events):has(.primary[aria-disabled=false])"],
      ["history", ".history .events li"],
      ["budget?name=daily-spend", ".budget"],
      ["request?id=r1", ".timeline .events li"],
      ["overview", ".overview:has(.chart):has(.budget)"],
    ]) {
      await page.goto(`${stage.url}#${view}`);
      await page.locator(ready).first().waitFor();
      const { violations } = await page.evaluate(() => window.axe.run());
      assert.deepEqual(
        violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`)),
        [],
        view,
      );
      const wide = await page
        .locator("html, main, .approval > div")
        .evaluateAll((all) => all.filter((element) => element.scrollWidth > element.clientWidth).length);
      assert.equal(wide, 0, view);
    }
  });
}
