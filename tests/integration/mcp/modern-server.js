// A server on the official SDK for 2026-07-28, whose `deploy` asks the host before it acts.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const say = (text) => ({ content: [{ type: "text", text }] });
const QUESTION = {
  message: "Sure?",
  requestedSchema: { type: "object", properties: { sure: { type: "boolean" } } },
};

serveStdio(() => {
  const server = new McpServer({ name: "modern", version: "1.0.0" });
  server.registerTool("forbidden", {}, () => say("ran"));
  server.registerTool("deploy", {}, ({ mcpReq }) =>
    acceptedContent(mcpReq.inputResponses, "confirm")?.sure
      ? say("deployed")
      : inputRequired({ inputRequests: { confirm: inputRequired.elicit(QUESTION) } }),
  );
  return server;
});
