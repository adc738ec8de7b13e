// A full inbox over a long trail. CALLWARDEN_SOAK=1 makes the trail a million events. Times are only reported.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  card,
  counts,
  eventRows,
  launch,
  press,
  selectedCall,
  shows,
  titled,
  visit,
  waitingRows,
} from "./browser.js";
import { Stage } from "./stage.js";

const browser = await launch();
after(() => browser.close());

// The smaller size still takes `tally` more than one page.
const CALLS = process.env.CALLWARDEN_SOAK === "1" ? 1_000_000 : 25_000;
const PENDING = 1000;
const PIPELINED = 1000;

function pipeline(from, count, check) {
  return Promise.all(Array.from({ length: count }, (_, n) => check(from + n)));
}

async function fillStore(stage) {
  await stage.check("needle", {}, { request_id: "first" });
  const routine = (n) =>
    stage.check(n % 10 ? "search" : "drop_table", { n }, { request_id: `r${Math.floor(n / 20)}` });
  for (let from = 0; from < CALLS; from += PIPELINED) await pipeline(from, PIPELINED, routine);
}

test(`the page stays usable with ${PENDING} pending approvals and ${CALLS} events`, async (t) => {
  const stage = await Stage.start(t);
  await fillStore(stage);
  const page = await visit(t, browser, stage.url);
  async function step(name, action) {
    const start = performance.now();
    await action();
    t.diagnostic(`${name}: ${Math.round(performance.now() - start)} ms`);
  }
  await shows(page.getByRole("main"), /Nothing is waiting/);

  await step("all approvals arrive at once", async () => {
    await pipeline(1, PENDING - 1, (n) =>
      stage.check("send_email", { to: `reader${n}` }, { request_id: `m${n}` }),
    );
    await titled(page, "(999) callwarden");
  });
  const worker = await stage.waitingWorker("pay", { amount: 7777 });
  await step("the inbox loads", async () => {
    await page.reload();
    await titled(page, "(1,000) callwarden");
    await shows(selectedCall(page), /to reader1 /);
  });
  await counts(waitingRows(page), 100);
  await press(page, "Show more (900 not shown)");
  await counts(waitingRows(page), 200);
  await step("the next call opens", async () => {
    await page.keyboard.press("j");
    await shows(selectedCall(page), /to reader2 /);
  });
  await step("the last call is found", async () => {
    await page.keyboard.type("/7777\n");
    await shows(selectedCall(page), /7,777 USD/);
  });
  await press(page, "Approve once");
  assert.equal((await worker.answer).decision, "allow");
  await titled(page, "(999) callwarden");

  await step("history opens", async () => {
    await page.goto(`${stage.url}#history`);
    await counts(eventRows(page), 50);
  });
  await step("a search finds the oldest call", async () => {
    await page.goto(`${stage.url}#history?tool=needle`);
    await shows(eventRows(page), /^[^·]* Allowed needle billing · first$/);
  });
  await step("a timeline opens", async () => {
    await page.goto(`${stage.url}#request?id=r7`);
    await counts(eventRows(page), 20);
  });
  await step("the chart appears", async () => {
    await page.goto(`${stage.url}#overview?since=24h`);
    await page.getByRole("figure").waitFor();
  });
  const [allowed, denied] = [CALLS * 0.9 + 2, CALLS / 10].map((count) => count.toLocaleString("en"));
  await step("the chart has counted every event", () =>
    shows(card(page, "Decisions"), new RegExp(`Allowed ${allowed} Held 1,000 Denied ${denied} (?!Still)`)),
  );
});
