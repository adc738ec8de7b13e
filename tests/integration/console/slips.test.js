// No action may land on something that the person did not read.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  argumentsOf,
  armed,
  card,
  centreOf,
  counts,
  dialogOf,
  launch,
  press,
  selectedCall,
  shows,
  titled,
  visit,
  waitingRows,
} from "./browser.js";
import { eventually, Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

async function start(t, options) {
  const stage = await Stage.start(t);
  return { stage, page: await visit(t, browser, stage.url, options) };
}

test("when a colleague approves the only call and the next arrives, a late click pays nothing", async (t) => {
  const { stage, page } = await start(t);
  const first = await stage.hold("pay", { amount: 1000 });
  const aim = await centreOf(await armed(page, "Approve once"));
  await stage.admin("approve", { id: first });
  await titled(page, "callwarden");
  const second = await stage.hold("pay", { amount: 45_000 });
  await titled(page, "(1) callwarden");
  await armed(page, "Next");
  await page.mouse.click(...aim);
  await shows(selectedCall(page), /run pay 1,000 USD.* Approved Decided by/);
  assert.deepEqual(await stage.statuses(second), ["pending"]);
});

test("a burst of clicks approves only the call that was on show", async (t) => {
  const { stage, page } = await start(t);
  const ids = [await stage.hold("send_email", { n: "one" }), await stage.hold("send_email", { n: "two" })];
  await counts(waitingRows(page), 2);
  await armed(page, "Approve once");
  await page.evaluate(async () => {
    for (let clicks = 0; clicks < 15; await new Promise((resolve) => setTimeout(resolve, 100))) {
      document.querySelector(".decision .primary")?.click();
      clicks += Number(document.querySelector(".approval .tree")?.textContent.includes("two") ?? 0);
    }
  });
  await armed(page, "Approve once");
  assert.deepEqual(await stage.statuses(...ids), ["approved", "pending"]);
});

test("a call that the filter hides leaves the pane, and loses its tick", async (t) => {
  const { stage, page } = await start(t);
  await stage.hold("pay", { amount: 9000 });
  await stage.hold("send_email", { n: "mail" });
  await shows(selectedCall(page), /9,000 USD/);
  await counts(waitingRows(page), 2);
  await page.getByLabel("Tick all").check();
  await page.getByRole("searchbox").fill("tool:send_email");
  await shows(argumentsOf(page), /n mail/);
  await shows(page.locator(".queue header"), /1 ticked/);
  await page.getByRole("searchbox").fill("nothing-like-it");
  await counts(page.getByRole("button", { name: /Approve/ }), 0);
});

test("a double click on Resume or Revoke changes nothing, and one on the answer takes one row", async (t) => {
  const stage = await Stage.start(t);
  for (const name of ["one", "two"]) {
    await stage.admin("pause", { agent_id: name });
    await stage.admin("grant", { request_id: name, tiers: ["large"] });
  }
  const page = await visit(t, browser, `${stage.url}#overview`);
  for (const [title, verb] of [
    ["Kill switch", "Resume"],
    ["Live grants", "Revoke"],
  ]) {
    const rows = card(page, title).getByRole("listitem");
    await rows.first().getByRole("button").dblclick();
    await shows(dialogOf(page), /\bone\b/);
    await (await armed(page, verb)).dblclick();
    await shows(rows, /^(Agent )?two\b/);
  }
  assert.equal((await stage.admin("status")).pauses.length, 1);
  assert.equal((await stage.admin("grants", { status: "active" })).grants.length, 1);
});

test("a pause that a colleague has renewed is not lifted unread", async (t) => {
  const stage = await Stage.start(t);
  await stage.admin("pause", { tool: "pay", note: "a drill" });
  const page = await visit(t, browser, `${stage.url}#overview`);
  await press(page, "Resume…");
  await stage.admin("resume", { tool: "pay" });
  await stage.admin("pause", { tool: "pay", note: "fraud" });
  await press(page, "Resume");
  await shows(dialogOf(page), /Nothing was changed/);
  assert.equal((await stage.check("pay", { amount: 1 })).code, "PAUSED");
});

test("on a phone no button comes up under a finger that is aimed at another", async (t) => {
  const { stage, page } = await start(t, { width: 360 });
  const id = await stage.hold("pay", { amount: 1000 });
  await waitingRows(page).getByRole("button").click();
  await armed(page, "Approve once");
  const aims = await Promise.all((await page.locator(".decision button").all()).map(centreOf));
  await stage.admin("approve", { id });
  await page.getByRole("button", { name: "Revoke…" }).waitFor();
  for (const aim of aims)
    assert.ok(await page.evaluate(([x, y]) => !document.elementFromPoint(x, y).closest("button"), aim));
  await page.goBack();
  await shows(page.getByRole("main"), /Nothing is waiting/);
});

test("a sentence typed into the wrong window decides nothing, wherever the focus is", async (t) => {
  const { stage, page } = await start(t);
  const id = await stage.hold("pay", { amount: 1000 });
  const sentences = ["run the tests\n", "a\n", "go on\n", "ok, plan a\n", " \n"];
  for (const sentence of sentences) {
    await page.reload();
    const approve = await armed(page, "Approve once");
    if (sentence.startsWith(" ")) await approve.focus();
    await page.keyboard.type(sentence);
    // Enter comes again once the dialog that the first letter opened is ready, and then on its very button.
    if (await page.locator("dialog[open]").count()) {
      const confirm = page.locator("dialog [data-armed][aria-disabled=false]");
      await confirm.waitFor();
      await page.keyboard.press("Control+Enter");
      await confirm.press("Enter");
    }
    assert.deepEqual(await stage.statuses(id), ["pending"], sentence);
  }
  assert.deepEqual((await stage.admin("grants")).grants, []);
});

test("the keyboard moves, and decides with Tab and Enter", async (t) => {
  const { stage, page } = await start(t);
  const ids = [];
  for (const n of ["one", "two", "three"]) ids.push(await stage.hold("send_email", { n }));
  async function confirm(verb, note) {
    await armed(dialogOf(page), verb);
    await page.getByLabel(/^Note/).fill(note);
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  }
  await counts(waitingRows(page), 3);
  await page.keyboard.type("jjk");
  await shows(selectedCall(page), /n two.*Approve once/);
  await page.keyboard.press("a");
  await confirm("Approve", "");
  await shows(selectedCall(page), /n three.*Approve once/);
  await page.keyboard.press("r");
  await confirm("Reject", "just a guess");
  await shows(argumentsOf(page), /n one/);
  assert.deepEqual(await stage.statuses(...ids), ["pending", "approved", "rejected"]);
  assert.equal((await stage.approval(ids[2])).note, "just a guess");
  await page.keyboard.press("?");
  await shows(dialogOf(page), /Next and previous call/);
});

test("an open grant dialog keeps what it showed when a colleague acts", async (t) => {
  const { stage, page } = await start(t);
  const [small, large] = [
    await stage.hold("pay", { amount: 1000 }),
    await stage.hold("pay", { amount: 45_000 }),
  ];
  await press(page, "Approve the request…");
  await dialogOf(page).getByLabel("Calls").fill("1");
  await shows(dialogOf(page), /Releases 1 waiting call now pay · 1,000 USD/);
  await stage.admin("reject", { id: small });
  await shows(dialogOf(page), /now pay · 1,000 USD.* The waiting calls have changed/);
  await dialogOf(page).getByRole("button", { name: "Approve the request" }).click({ force: true });
  await press(page, "Show what it releases now");
  await shows(dialogOf(page), /Releases 1 waiting call now pay · 45,000 USD/);
  assert.deepEqual(await stage.statuses(large), ["pending"]);
});

test("the grant forecast knows the limits, and takes no impossible terms", async (t) => {
  const { stage, page } = await start(t);
  for (const amount of [30_000, 30_001]) await stage.hold("pay", { amount });
  await counts(waitingRows(page), 2);
  await press(page, "Approve the request…");
  await shows(dialogOf(page), /2 waiting calls now, of which 1 will not run .* 30,001 USD.* Then denied/);
  for (const calls of ["0", "-1", "1.5"]) {
    await dialogOf(page).getByLabel("Calls").fill(calls);
    await shows(page.locator(".forecast"), /^Calls must be a whole number from 1/);
    assert.ok(await dialogOf(page).getByRole("button", { name: "Approve the request" }).isDisabled());
  }
});

test("with a frozen broker, Cancel cancels and the header does not say Live", async (t) => {
  const { stage, page } = await start(t);
  const id = await stage.hold("pay", { amount: 1000 });
  await press(page, "Approve the request…");
  const confirm = await armed(dialogOf(page), "Approve the request");
  await stage.whileFrozen(async () => {
    await confirm.click();
    await press(page, "Cancel");
    await shows(page.locator("#link"), /Offline/);
  });
  await shows(page.locator("#link"), /Live/);
  assert.deepEqual([await stage.statuses(id), (await stage.admin("grants")).grants], [["pending"], []]);
});

test("an approval that times out says that it may yet happen, and then shows that it did", async (t) => {
  const { stage, page } = await start(t);
  await stage.hold("pay", { amount: 1000 });
  const approve = await armed(page, "Approve once");
  await stage.whileFrozen(async () => {
    await approve.click();
    await shows(page.locator(".decision"), /it may yet happen/);
  });
  await shows(page.locator(".decision"), /^Approved Decided by approver/);
});

test("several ticked calls are decided at once: those that the dialog showed, and no others", async (t) => {
  const { stage, page } = await start(t);
  const ids = [];
  for (const amount of [1000.1, 2000.2, 3000]) ids.push(await stage.hold("pay", { amount }));
  await counts(waitingRows(page), 3);
  await page.getByLabel("Tick all").check();
  await press(page, "Approve the ticked calls…");
  await shows(
    dialogOf(page),
    /amount 1000\.1 .* amount 2000\.2 .* amount 3000 .* 3 calls, worth 6,000\.30 USD/,
  );
  ids.push(await stage.hold("pay", { amount: 45_000 }));
  await stage.admin("reject", { id: ids[2] });
  await press(page, "Approve");
  await shows(dialogOf(page), /is already rejected .* Approved 2 calls\. For 1 call, see the message above/);
  assert.deepEqual(await stage.statuses(...ids), ["approved", "approved", "rejected", "pending"]);
  await press(page, "Close");

  ids.push(await stage.hold("send_email"));
  await shows(page.locator(".queue header"), /2 waiting/);
  await page.getByLabel("Tick all").check();
  await press(page, "Reject the ticked calls…");
  await press(page, "Reject");
  await eventually(async () =>
    assert.deepEqual(await stage.statuses(...ids.slice(3)), ["rejected", "rejected"]),
  );
});
