// Headless Chromium on a console's page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { eventually, PATIENCE_MS } from "./stage.js";

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  // Chromium's sandbox refuses to start as root.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0 });
}

/** Opens the page. The test fails if a script throws, or if the page's security policy has to block something. */
export async function visit(t, browser, url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

/** Waits until the text on show, with its white space collapsed, matches. */
export const shows = (locator, pattern) =>
  eventually(async () =>
    assert.match((await locator.allInnerTexts()).join(" ").replace(/\s+/g, " "), pattern),
  );

export const counts = (locator, count) => eventually(async () => assert.equal(await locator.count(), count));

export const titled = (page, title) => eventually(async () => assert.equal(await page.title(), title));

export const waitingRows = (page) => page.getByRole("list", { name: "Waiting calls" }).getByRole("listitem");
export const selectedCall = (page) => page.getByRole("article", { name: "Selected call" });
export const eventRows = (page) => page.locator(".events > li");
export const card = (page, name) => page.getByRole("region", { name });
