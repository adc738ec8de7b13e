// Tools that a framework's own MCP client makes from a real server.
import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as StdioTransport } from "@ai-sdk/mcp/mcp-stdio";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";
import { getAllMcpTools, MCPServerStdio, RunContext, setTracingDisabled } from "@openai/agents";
import { guardTools, newRequestId } from "callwarden";
import { sharedBroker } from "./support/broker.js";

setTracingDisabled(true);

const broker = sharedBroker(`
rules:
  - {name: new, when: {tools: [send], args: {to: {not_from: ["tool:*read_mail#sender"]}}}, then: deny}
`);
const server = {
  command: process.execPath,
  args: [join(import.meta.dirname, "support/mcp-server.js")],
};

async function assertOnlySenderIsTrusted(requestId) {
  const send = async (to) =>
    (await broker.warden.check({ tool: "send", requestId, args: { to } })).decision;
  assert.deepEqual([await send("ana@team.test"), await send("far@away.test")], ["allow", "deny"]);
}

async function assertFailed(requestId) {
  const outcome = (await broker.trail(requestId)).find((row) => row.type === "tool.failed");
  assert.match(JSON.stringify(outcome), /no such mailbox/);
}

it("the AI SDK's are audited as failed on isError, and report their fields", async (t) => {
  const client = await createMCPClient({ transport: new StdioTransport(server) });
  t.after(() => client.close());
  const requestId = newRequestId();
  const tools = guardTools(await client.tools(), { requestId });
  const ctx = { toolCallId: "1", messages: [] };
  assert.equal((await tools.broken.execute({}, ctx)).isError, true);
  await tools.read_mail.execute({}, ctx);
  await assertFailed(requestId);
  await assertOnlySenderIsTrusted(requestId);
});

it("LangChain's are guarded in their record of servers", async (t) => {
  const client = new MultiServerMCPClient({ servers: { mail: { transport: "stdio", ...server } } });
  t.after(() => client.close());
  const toolsets = await client.listToolsets();
  const call = ({ mail }, name) => {
    const tool = mail.find((each) => each.name.endsWith(name));
    return tool.invoke({ type: "tool_call", id: "1", name: tool.name, args: {} });
  };
  assert.match((await call(guardTools(toolsets, { deny: ["*"] }), "read_mail")).content, /denied/);

  const requestId = newRequestId();
  const guarded = guardTools(toolsets, { requestId });
  assert.equal((await call(guarded, "broken")).status, "error");
  await call(guarded, "read_mail");
  await assertFailed(requestId);
  await assertOnlySenderIsTrusted(requestId);
});

it("OpenAI Agents' are guarded once listed, and the server itself is refused", async (t) => {
  const mail = new MCPServerStdio({ ...server, clientSessionTimeoutSeconds: 60 });
  await mail.connect();
  t.after(() => mail.close());
  assert.throws(() => guardTools([mail]), /cannot be guarded/);
  const requestId = newRequestId();
  const bare = await getAllMcpTools([mail]);
  const [read, broken] = guardTools(bare, { requestId });
  const invoke = (tool) => tool.invoke(new RunContext(), "{}");
  await invoke(read);
  assert.deepEqual(await invoke(broken), await invoke(bare[1]));
  const outcomes = (await broker.trail(requestId)).filter((row) => /compl|fail/.test(row.type));
  assert.deepEqual(
    outcomes.map((row) => row.type),
    ["tool.completed", "tool.failed"],
  );
  await assertFailed(requestId);
  await assertOnlySenderIsTrusted(requestId);
});
