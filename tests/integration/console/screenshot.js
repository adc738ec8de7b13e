// Takes docs/console.png, of a real console: node tests/integration/console/screenshot.js
import { launch, selectedCall, shows } from "./browser.js";
import { Stage } from "./stage.js";

const POLICY = `
deny: [drop_table]
tools:
  pay: {amount_arg: amount, currency: USD, irreversible: true}
  fetch_page: {leaves: [web]}
rules:
  - {name: large-payment, when: {tools: [pay], min_amount: 1000}, then: approval, reason: Payments from 1000 USD need a person}
  - {name: mail-after-web, when: {tools: [send_email], labels: [web]}, then: approval}
  - {name: production, when: {tools: [deploy, run_sql]}, then: approval}
limits:
  - {name: daily-spend, when: {tools: [pay]}, per: [agent], max_amount: 10000, currency: USD, window: 24h}
approvals: {pending_for: 30m}
`;

const stage = await Stage.start({ after() {} }, POLICY);
const browser = await launch();
try {
  const billing = { request_id: "invoices-2041", agent_id: "billing", user_id: "accounts" };
  await stage.agent("check", { model: "planner-large", ...billing, risk: { amount: 0.04, currency: "USD" } });
  await stage.check("read_invoice", { number: "INV-2041" }, billing);
  await stage.check("find_supplier", { name: "Example Freight" }, billing);
  await stage.check("pay", { amount: 180, to: "Example Couriers" }, billing);
  const payment = {
    amount: 4820.5,
    to: "Example Freight",
    memo: "INV-2041, sea freight for March",
    bank_token: "t",
  };
  await stage.check("pay", payment, billing);

  const support = { request_id: "ticket-7730", agent_id: "support" };
  await stage.check("fetch_page", { url: "https://example.com/returns" }, support);
  await stage.check("send_email", { to: "customer@example.com", subject: "Your return" }, support);
  await stage.check(
    "deploy",
    { service: "checkout", version: "2.14.0" },
    { request_id: "release-214", agent_id: "release" },
  );
  await stage.check("pay", { amount: 1250, to: "Example Hosting" }, billing);
  const cleanup = { query: "DELETE FROM carts WHERE abandoned" };
  await stage.check("run_sql", cleanup, { request_id: "nightly-88", agent_id: "janitor" });

  const page = await browser.newPage({ viewport: { width: 1200, height: 850 }, deviceScaleFactor: 1.5 });
  await page.goto(stage.url);
  await shows(selectedCall(page), /find_supplier/);
  await page.getByRole("button", { name: "Approve once", disabled: false }).waitFor();
  await page.screenshot({ path: "docs/console.png" });
} finally {
  await browser.close();
  await stage.close();
}
