// Asks to make a payment, and prints the id of the approval that it is held for.
import { guardTools } from "../../../client/node/dist/index.js";

const { pay } = guardTools(
  { pay: { execute: () => console.log("paid without approval") } },
  { agentId: "billing", risk: ({ amount }) => ({ amount, currency: "EUR" }) },
);

const payee = { name: "Café 😀", accounts: [2 ** 40, 1e-7], since: new Date("2026-01-31T09:30Z"), seal: new Uint8Array([255]) };
try {
  await pay.execute({ payee, memo: null, amount: 1500 });
} catch (error) {
  console.log(error.approvalRequestId ?? error);
}
