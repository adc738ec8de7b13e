// Headless Chromium on a console's page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { eventually, PATIENCE_MS } from "./stage.js";

export const programPath = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

export function launch() {
  // Chromium's sandbox refuses to start as root.
  return chromium.launch({
    executablePath: programPath("chromium"),
    chromiumSandbox: process.getuid() !== 0,
  });
}

/**
 * Opens the page, in the same tab each time: a new one costs more than most tests. The test fails if a script
 * throws, or if the page's security policy has to block something.
 */
export async function visit(t, browser, url, { width = 1280, colorScheme = "light" } = {}) {
  const page =
    browser.contexts()[0]?.pages()[0] ?? (await browser.newPage({ permissions: ["notifications"] }));
  page.setDefaultTimeout(PATIENCE_MS);
  await page.setViewportSize({ width, height: 720 });
  await page.emulateMedia({ colorScheme });
  const problems = [];
  const onError = (error) => problems.push(error.stack);
  const onLog = (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text());
  page.on("pageerror", onError).on("console", onLog);
  t.after(() => {
    page.off("pageerror", onError).off("console", onLog);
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
export const dialogOf = (page) => page.getByRole("dialog");
export const argumentsOf = (page) => selectedCall(page).getByRole("region", { name: "Arguments" });

/** Waits until the button would take a click. */
export async function armed(scope, name) {
  const button = scope.getByRole("button", { name, exact: true, disabled: false });
  await button.waitFor();
  return button;
}

/** Where a finger is aimed, whatever may be there by the time that it lands. */
export async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}
