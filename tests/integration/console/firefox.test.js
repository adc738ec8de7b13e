// One pass through every view in Debian's Firefox, which Playwright cannot drive. Puppeteer can, over WebDriver BiDi.
import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { programPath } from "./browser.js";
import { PASSWORD, startTeam } from "./proxy.js";
import { eventually, PATIENCE_MS } from "./stage.js";

test("in Firefox a person signs in, votes, rejects, reads the trail and pauses", async (t) => {
  const stage = await startTeam(t);
  const id = await stage.hold("wire", { amount: "999999999999.999999", account: 12345678901234567891n });
  const other = await stage.hold("wire", { amount: 7 });
  const executablePath = programPath("firefox-esr");
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 2 * PATIENCE_MS });
  t.after(() => browser.close());
  const [page] = await browser.pages();
  page.setDefaultTimeout(PATIENCE_MS);
  await page.setViewport({ width: 1280, height: 900 });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  const shows = (pattern) =>
    eventually(async () =>
      assert.match((await page.evaluate(() => document.body.innerText)).replace(/\s+/g, " "), pattern),
    );
  const click = async (selector) => (await page.waitForSelector(selector)).click();
  const confirm = "dialog [data-armed][aria-disabled=false]";

  await page.goto(`${stage.url}?approval=${id}`);
  await page.type("[name=username]", "ann@finance.test");
  await page.type("[name=password]", `${PASSWORD}\n`);
  await shows(/run wire 999,999,999,999\.999999 USD .* account 12345678901234567891 /);
  await (await page.waitForSelector(".decision .primary[aria-disabled=false]")).focus();
  await page.keyboard.type(" \n");
  assert.deepEqual((await stage.approval(id)).votes, []);
  await click(".decision .primary[aria-disabled=false]");
  await shows(/Yes ann@finance\.test .* You have approved/);

  await page.type(".queue [type=search]", "amount:7");
  await shows(/1 of 2 waiting .* run wire 7 USD .* Approve once/);
  await click(".decision button:nth-of-type(2)");
  await click(confirm);
  await eventually(async () => assert.deepEqual(await stage.statuses(id, other), ["pending", "rejected"]));

  await shows(/0 of 1 waiting/);
  await click("nav [href='#history']");
  await shows(/Rejected wire · 7 USD · by ann@finance\.test · amount: 7/);
  await click("nav [href='#overview']");
  await shows(/Allowed 0 Held 2 Denied 0/);
  await click("button.wary");
  await click(confirm);
  await shows(/Everything is paused/);
  assert.deepEqual(problems, []);
});
