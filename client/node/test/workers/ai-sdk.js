// One turn of an AI SDK run, which starts from the saved messages if there are any.
import { answerApprovals, guardTools, toolApproval } from "callwarden";
import { loadSdk, toolCalls } from "../support/ai-sdk.js";

export async function turn({ warden, saved, fields, execute, options, input, version, mode }) {
  const { ai, model: scripted, modes } = await loadSdk(version);
  const pay = ai.tool({ inputSchema: fields.schema, needsApproval: fields.needsApproval, execute });
  const tools = guardTools(warden, { ...options, pauseForApproval: version === 6 }, { pay });
  const history = saved ? JSON.parse(saved) : [{ role: "user", content: "Pay" }];
  const { messages, waiting } = await answerApprovals({ tools, messages: history });
  if (waiting.length > 0) return { saved };

  const model = scripted(saved ? ["ok"] : [toolCalls("pay", [input]), "ok"]);
  const { parts, result } = await modes[mode]({
    ...{ model, tools, messages, prompt: undefined, stopWhen: ai.stepCountIs(2) },
    ...(version === 7 && { toolApproval: toolApproval(tools) }),
  });
  if (parts.some((part) => part.type === "tool-approval-request" && !part.isAutomatic)) {
    return { saved: JSON.stringify([...messages, ...(await result.response).messages]) };
  }
  const { output } = model.calls.at(-1).prompt.at(-1).content.at(-1);
  return { seen: output.value ?? output.reason };
}
