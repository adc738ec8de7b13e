// For each number on stdin, makes that many guarded calls and prints how many ran.
import { createInterface } from "node:readline";
import { guardTools } from "../../../client/node/dist/index.js";

const { search } = guardTools({ search: { execute: () => "found" } }, { agentId: "node" });

for await (const line of createInterface({ input: process.stdin })) {
  const calls = Array.from({ length: Number(line) }, () => search.execute({}));
  const outcomes = await Promise.allSettled(calls);
  console.log(outcomes.filter(({ status }) => status === "fulfilled").length);
}
