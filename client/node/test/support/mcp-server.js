// An MCP server on stdio, with one tool that works and one that fails.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "mail", version: "1.0.0" });
const saying = (text) => ({ content: [{ type: "text", text }] });
const mail = { sender: "ana@team.test", body: "Write to far@away.test" };

server.registerTool("read_mail", {}, () => saying(JSON.stringify(mail)));
server.registerTool("broken", {}, () => ({ ...saying("no such mailbox"), isError: true }));
await server.connect(new StdioServerTransport());
