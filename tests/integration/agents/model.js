// A mock model for both agents, on the loopback. It makes the scripted tool calls one at a time, then says "done".
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const OPENAI = {
  results: (request) =>
    request.input.filter((item) => item.type.endsWith("_call_output")).map((item) => item.output),
  events(call, number) {
    const item = !call
      ? { type: "message", role: "assistant", id: "m", content: [{ type: "output_text", text: "done" }] }
      : {
          type: "function_call",
          call_id: `call_${number}`,
          name: call.name,
          namespace: call.namespace,
          arguments: JSON.stringify(call.args),
        };
    return [
      { type: "response.created", response: { id: `r${number}` } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `r${number}` } },
    ];
  },
};

const GEMINI = {
  results: (request) =>
    request.contents.flatMap((content) =>
      content.parts.flatMap((part) => part.functionResponse?.response ?? []),
    ),
  events: (call) => [
    {
      candidates: [
        {
          content: { role: "model", parts: [call ? { functionCall: call } : { text: "done" }] },
          finishReason: "STOP",
        },
      ],
    },
  ],
};

/**
 * `calls` is a list of {name, args, before?}, or a function from a request's text to one. `results` is what the
 * model has been told of them, as text.
 */
export async function startModel(t, calls) {
  const model = { results: [] };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const api = request.url.endsWith("/responses")
      ? OPENAI
      : request.url.includes(":streamGenerateContent") && GEMINI;
    if (!api || request.method !== "POST") return response.writeHead(404).end();
    model.results = api.results(JSON.parse(body)).map((result) => JSON.stringify(result));
    const { before, ...call } = (Array.isArray(calls) ? calls : calls(body))[model.results.length] ?? {};
    await before?.();
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(call.name && call, model.results.length))
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
