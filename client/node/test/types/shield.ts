// Compiled, not run: a shielded model must fit wherever the model did.
import { gateway, Output, streamText } from "ai";
import { resolveConfig, shield, shieldGenerateText, shieldStreamText } from "callwarden/ai";
import type { AuditLog, ShieldConfig } from "callwarden/ai";
import { z } from "zod";

const model = shield(gateway("any"), {
  guardrails: {
    input: { pii: { kinds: ["card"] }, custom: (text) => (text ? undefined : { action: "block" }) },
  },
  cost: { maxCostPerSession: 1, defaultPricing: { inputPer1M: 1, outputPer1M: 2 } },
});
streamText({ model, prompt: "", providerOptions: { aiShield: { sessionId: "s" } } });

// @ts-expect-error there is no such action
shield(model, { guardrails: { output: { pii: { action: "drop" } } } });

const config: ShieldConfig = { mode: "strict", audit: { sink: (log: AuditLog) => log.modelId } };
const outputSchema = z.object({ name: z.string() });
const strict = shield(gateway("any"), resolveConfig(config));
const typed = await shieldGenerateText({
  model: strict,
  prompt: "",
  output: Output.object({ schema: outputSchema }),
});
typed.output.name.toUpperCase();
await shieldStreamText({ model: strict, prompt: "", outputSchema, maxRepairAttempts: 1 }).text;
