// One turn of an OpenAI Agents run, which starts from the saved state if there is one.
import * as agents from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { guardTools } from "callwarden";

agents.setTracingDisabled(true);
agents.setTraceProcessors([]);

export async function turn({ warden, saved, fields, execute, options, input, approves }) {
  const { schema: parameters, needsApproval } = fields;
  const pay = agents.tool({ name: "pay", description: "", parameters, needsApproval, execute });
  const tools = guardTools(warden, { ...options, pauseForApproval: true }, [pay]);
  const steps = [[functionCall("pay", input, { callId: "call-0" })], [assistantMessage("ok")]];
  const model = new ScriptedModel(steps.slice(saved ? 1 : 0));
  const agent = new agents.Agent({ name: "billing", model, tools });

  const state = saved && (await agents.RunState.fromString(agent, saved));
  if (state && approves) state.getInterruptions().forEach((item) => state.approve(item));
  const result = await agents.run(agent, state ?? "Pay");
  if (result.interruptions.length > 0) return { saved: result.state.toString() };
  return { seen: model.lastCall.request.input.at(-1).output.text };
}
