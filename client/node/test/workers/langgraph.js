// One turn of a LangGraph run, which starts from the saved checkpoints if there are any.
import { deserialize, serialize } from "node:v8";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { guardTools } from "callwarden";
import { createAgent, FakeToolCallingModel, tool } from "langchain";

export async function turn({ warden, saved, fields, execute, options, input, resume }) {
  const { requestId: thread, ...rest } = options;
  const pay = tool(execute, { name: "pay", description: "Pays", schema: fields.schema });
  const tools = guardTools(warden, { ...rest, pauseForApproval: interrupt }, [pay]);
  const toolCalls = saved ? [[]] : [[{ id: "call-0", name: "pay", args: input }], []];
  const checkpointer = new MemorySaver();
  if (saved) Object.assign(checkpointer, deserialize(Buffer.from(saved, "base64")));
  const agent = createAgent({
    model: new FakeToolCallingModel({ toolCalls }),
    tools,
    checkpointer,
  });

  const resumption = resume ? new Command({ resume }) : null;
  const config = { configurable: { thread_id: thread } };
  const result = await agent.invoke(saved ? resumption : { messages: "Pay" }, config);
  const { storage, writes } = checkpointer;
  if (result.__interrupt__) return { saved: serialize({ storage, writes }).toString("base64") };
  return { seen: result.messages.find((message) => message.type === "tool").content };
}
