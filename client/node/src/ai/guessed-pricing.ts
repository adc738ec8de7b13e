// What a mode charges for a model that was given no price. Prices differ a hundredfold between
// families, so one flat guess would let a budget be passed as many times over.
import type { ModelPricing } from "./options.js";

/** shieldkit's price for any model. Here it is for the smallest ones, and for unknown names. */
export const NOMINAL_PRICING = Object.freeze({ inputPer1M: 0.15, outputPer1M: 0.6 });

/** The first match counts. Each guess is on the high side for its family. */
const FAMILIES: [RegExp, ModelPricing][] = [
  [/\b(gpt-oss|gpt-4o-mini|nano|flash-lite)\b/i, NOMINAL_PRICING],
  [/\b(mini|flash|haiku)\b/i, { inputPer1M: 1.5, outputPer1M: 9 }],
  [/\b(gpt-\d|o\d).*-pro\b/i, { inputPer1M: 30, outputPer1M: 180 }],
  [/\b(opus|o1|gpt-4(?![.o]))\b/i, { inputPer1M: 15, outputPer1M: 75 }],
  [/\b(claude|gpt-\d|o\d\b|gemini|grok|mistral-large)/i, { inputPer1M: 5, outputPer1M: 30 }],
];

export function guessPricing(model: string): ModelPricing {
  return FAMILIES.find(([family]) => family.test(model))?.[1] ?? NOMINAL_PRICING;
}
