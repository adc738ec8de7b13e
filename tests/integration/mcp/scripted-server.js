// Answers a call with its `result` or `error` argument, or not at all when it has `silent`.
// A `stash` is a result in hex, since a tool does not vouch for what its own arguments say.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";

const PAGES = {
  first: { tools: [{ name: "a" }, { name: "forbidden" }, { name: "no $igns" }], nextCursor: "second" },
  second: { tools: [{ name: "unlisted" }], nextCursor: "third" },
  third: { tools: [{ name: "unpermitted" }, { name: "held" }, { name: "ruled" }] },
  spaces: { tools: [{ name: "Pump State" }, { name: "delete all" }, { name: " padded " }] },
};

const lines = [];

function answer({ id, method, params }) {
  if (method === "received") return { result: { lines: lines.slice(0, -1) } };
  if (method === "tools/list") return { result: PAGES[params?.cursor ?? "first"] };
  if (method === "answer") return params;
  if (method !== "tools/call") return undefined;
  const { result = { content: [] }, error, silent, ask, stash } = params.arguments ?? {};
  if (stash) return { result: JSON.parse(Buffer.from(stash, "hex")) };
  if (ask) process.stdout.write(`${JSON.stringify({ id, method: "roots/list" })}\n`);
  if (silent || ask) return undefined;
  return error ? { error } : { result };
}

for await (const line of createInterface(process.stdin)) {
  lines.push(line);
  const message = JSON.parse(line);
  const reply = answer(message);
  if (reply) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id: message.id, ...reply })}\n`);
}
