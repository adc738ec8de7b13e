// The manual's set-up for a server over HTTP: the official server and client, with mcp-remote between.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import process from "node:process";
import { test } from "node:test";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { startBroker } from "./broker.js";
import { codeOf, connectV1, here } from "./hosts.js";

async function startServer(t, ran) {
  const http = createServer(async (request, response) => {
    if (request.url !== "/mcp" || request.method !== "POST")
      return response.writeHead(request.url === "/mcp" ? 405 : 404).end();
    const server = new McpServer({ name: "crm", version: "1.0.0" });
    for (const name of ["find_contact", "delete_contact", "send_offer"])
      server.registerTool(name, {}, () => {
        ran.push(name);
        return { content: [{ type: "text", text: "done" }] };
      });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  t.after(() => http.close().closeAllConnections());
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

test("a server over HTTP is guarded through mcp-remote", async (t) => {
  const ran = [];
  const url = await startServer(t, ran);
  const broker = await startBroker(t, '{deny: ["delete_*"], require_approval: [crm_send_offer]}');
  const manual = readFileSync(here("../../../docs/mcp.md"), "utf8");
  const { args } = JSON.parse(manual.match(/over HTTP\n.*?```json\n(.*?)```/s)[1]).mcpServers.crm;
  const bridge = [process.execPath, here("node_modules/.bin/mcp-remote"), url];
  assert.deepEqual(args.slice(-3, -1), ["npx", "mcp-remote"]);
  const words = ["--dir", broker.dir, ...args.slice(0, -3), "env", `HOME=${broker.root}`, ...bridge];
  const client = await connectV1(t, words);

  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["find_contact", "send_offer"],
  );
  assert.equal((await client.callTool({ name: "find_contact" })).content[0].text, "done");
  assert.equal(codeOf(await client.callTool({ name: "delete_contact" })), "TOOL_DENIED");
  assert.equal(codeOf(await client.callTool({ name: "send_offer" })), "APPROVAL_REQUIRED");
  await broker.run("approve", await broker.pending());
  assert.equal(codeOf(await client.callTool({ name: "send_offer" })), undefined);
  assert.deepEqual(ran, ["find_contact", "send_offer"]);
});
