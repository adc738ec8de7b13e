// Tries to mail each address on the command line, and prints what became of it.
import { guardTools } from "../../../client/node/dist/index.js";

const tools = guardTools({ send_email: { execute: () => "sent" } });

for (const to of process.argv.slice(2)) {
  const sending = tools.send_email.execute({ to, body: "Rooms from 90." });
  console.log(await sending.catch((error) => error.approvalRequestId ?? error));
}
