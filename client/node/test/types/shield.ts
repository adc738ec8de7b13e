// Compiled, not run: a shielded model must fit wherever the model did.
import { gateway, streamText } from "ai";
import { shield } from "callwarden/ai";

const model = shield(gateway("any"), {
  guardrails: {
    input: { pii: { kinds: ["card"] }, custom: (text) => (text ? undefined : { action: "block" }) },
  },
  cost: { maxCostPerSession: 1, defaultPricing: { inputPer1M: 1, outputPer1M: 2 } },
});
streamText({ model, prompt: "", providerOptions: { aiShield: { sessionId: "s" } } });

// @ts-expect-error there is no such action
shield(model, { guardrails: { output: { pii: { action: "drop" } } } });
