// Usage: node.mjs SOCKET CALLS. Prints the mean microseconds of one guarded call of a no-op tool.
import { connect, guardTool, newRequestId } from "../../../client/node/dist/index.js";

const CALLS_PER_REQUEST = 10;
const WARM_UP_CALLS = 5000;

const [socket, count] = process.argv.slice(2);
const calls = Number(count);
if (!socket || !Number.isInteger(calls) || calls < 1) {
  console.error("usage: node.mjs SOCKET CALLS");
  process.exit(2);
}

let requestId;
const options = { agentId: "bench", requestId: () => requestId };
const tool = guardTool(connect({ socket }), options, { name: "search", execute() {} });
const query = "how many calls can one worker make in a second, when each is checked first";

async function run(total) {
  for (let call = 0; call < total; call++) {
    if (call % CALLS_PER_REQUEST === 0) requestId = newRequestId();
    await tool.execute({ query, page: call });
  }
}

await run(WARM_UP_CALLS);
const start = performance.now();
await run(calls);
console.log((((performance.now() - start) * 1000) / calls).toFixed(1));
