// Compiled, not run: guarded tools must still fit their framework, and callbacks must be typed.
import { tool as langChainTool } from "@langchain/core/tools";
import { interrupt } from "@langchain/langgraph";
import { Agent, tool as openAITool } from "@openai/agents";
import { generateText, tool, type ModelMessage } from "ai";
import * as ai7 from "ai7";
import { answerApprovals, connect, connectAdmin, guardTool, guardTools } from "callwarden";
import { ProvenanceTracker, toolApproval } from "callwarden";
import { z } from "zod";

const warden = connect();
const schema = z.object({ amount: z.number() });
const pay = tool({ inputSchema: schema, execute: async ({ amount }) => ({ paid: amount }) });

const tools = guardTools({ pay }, { risk: ({ amount }) => ({ amount }) });
const { staticToolResults } = await generateText({ model: "any", prompt: "", tools });
staticToolResults[0]?.output.paid.toFixed();

guardTool(warden, { agentId: (ctx) => ctx.toolCallId, name: "pay" }, pay);
// @ts-expect-error the tool has no such argument
guardTool(warden, { risk: (args) => ({ amount: args.price }) }, pay);
// @ts-expect-error there is no such option
guardTools({ pay }, { maxCalls: 1 });

const search = tool({ inputSchema: z.object({ query: z.string() }), execute: () => "found" });
const ask = tool({ inputSchema: z.object({}), outputSchema: z.string() });
guardTools({ pay, search, ask }, { risk: (args) => ("amount" in args ? args : undefined) });

const named = { name: "pay", description: "" };
const built = openAITool({ ...named, parameters: schema, execute: () => "paid" });
const risk = (args: { amount: number }) => args;
new Agent({ name: "billing", tools: guardTools(warden, { agentId: "billing", risk }, [built]) });

const [chained] = guardTools([langChainTool(() => "paid", { ...named, schema })], { risk });
await chained?.invoke({ amount: 1 });

guardTools([built], { pauseForApproval: true, tracker: new ProvenanceTracker() });
guardTools([langChainTool(() => "paid", { ...named, schema })], { pauseForApproval: interrupt });
guardTools({ pay }, { provenance: ({ amount }) => (amount > 1 ? { amount: ["user"] } : {}) });

const history: ModelMessage[] = [];
const { messages } = await answerApprovals({ tools, messages: history });
await generateText({ model: "any", messages, tools });

const tools7 = guardTools({ pay: ai7.tool({ inputSchema: schema, execute: () => "paid" }) });
await ai7.generateText({
  model: "any",
  prompt: "",
  tools: tools7,
  toolApproval: toolApproval(tools7),
});

const terms = { requestId: "r", tiers: ["large"] };
const { releases } = await connectAdmin().grant({ ...terms, dryRun: true });
(await connectAdmin().grant({ ...terms, releases })).id.toUpperCase();
