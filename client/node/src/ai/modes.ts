// The presets that `mode` names. They are shieldkit's, so that its users get what they had.
import { rejectUnknownKeys } from "../errors.js";
import { NOMINAL_PRICING } from "./guessed-pricing.js";
import type { GuardAction, ShieldMode, ShieldOptions } from "./options.js";

interface Preset {
  injection: { action: GuardAction; threshold: number };
  pii: { enabled: boolean; action: GuardAction };
  keywords: { input: GuardAction; output: GuardAction };
  repair: { maxAttempts: number; includePartialInRetry: boolean };
  cost: { maxCostPerSession: number; trackOnly: boolean; warnAtPercent: number };
  audit: { console: boolean; logLevel: "basic" | "detailed" };
}

const balanced: Preset = {
  injection: { action: "block", threshold: 0.5 },
  pii: { enabled: true, action: "redact" },
  keywords: { input: "block", output: "warn" },
  repair: { maxAttempts: 2, includePartialInRetry: true },
  cost: { maxCostPerSession: 1, trackOnly: false, warnAtPercent: 80 },
  audit: { console: true, logLevel: "basic" },
};

const PRESETS: Record<ShieldMode, Preset> = {
  balanced,
  custom: balanced,
  strict: {
    injection: { action: "block", threshold: 0.4 },
    pii: { enabled: true, action: "block" },
    keywords: { input: "block", output: "block" },
    repair: { maxAttempts: 3, includePartialInRetry: false },
    cost: { maxCostPerSession: 0.5, trackOnly: false, warnAtPercent: 70 },
    audit: { console: true, logLevel: "detailed" },
  },
  cheap: {
    ...balanced,
    injection: { action: "warn", threshold: 0.5 },
    pii: { enabled: false, action: "redact" },
    repair: { maxAttempts: 1, includePartialInRetry: true },
    cost: { maxCostPerSession: 0.1, trackOnly: false, warnAtPercent: 90 },
    audit: { console: false, logLevel: "basic" },
  },
  local: {
    ...balanced,
    injection: { action: "warn", threshold: 0.6 },
    keywords: { input: "warn", output: "warn" },
    repair: { maxAttempts: 3, includePartialInRetry: true },
    cost: { maxCostPerSession: 1, trackOnly: true, warnAtPercent: 100 },
    audit: { console: true, logLevel: "detailed" },
  },
};

/** Whatever is given wins, key by key. What is no object is left for the checks to name. */
function over<Given>(preset: object, given: Given): NonNullable<Given> {
  if (given != null && typeof given !== "object") return given;
  const stated = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  return { ...preset, ...Object.fromEntries(stated) } as NonNullable<Given>;
}

/** To name a guardrail turns it on, even where the preset has it off. */
function guardOver<Given>(preset: object, given: Given): NonNullable<Given> {
  return over(given ? { ...preset, enabled: true } : { enabled: true, ...preset }, given);
}

/** The options with their mode's preset filled in. The mode is `balanced` unless they name one. */
export function resolveConfig(options: ShieldOptions = {}) {
  const { mode = "balanced", guardrails } = options;
  rejectUnknownKeys("mode", { [mode]: true }, Object.keys(PRESETS));
  const preset = PRESETS[mode];
  const { input = {}, output = {} } = guardrails ?? {};
  const shared = (stage: "input" | "output", { pii, keywords }: typeof input) => ({
    pii: guardOver(preset.pii, pii),
    keywords: guardOver({ enabled: false, deny: [], action: preset.keywords[stage] }, keywords),
  });
  const repair = typeof output.repair === "boolean" ? { enabled: output.repair } : output.repair;
  const injection = guardOver(preset.injection, input.injection);
  const cost = over({ ...preset.cost, pricing: {}, defaultPricing: NOMINAL_PRICING }, options.cost);
  return {
    ...options,
    mode,
    guardrails: {
      ...guardrails,
      input: { ...input, ...shared("input", input), injection },
      output: { ...output, ...shared("output", output), repair: guardOver(preset.repair, repair) },
    },
    cost: cost.trackOnly ? { ...cost, maxCostPerSession: Infinity } : cost,
    audit: guardOver(preset.audit, options.audit),
  };
}

export type ResolvedShieldConfig = ReturnType<typeof resolveConfig>;

/** `enabled` switches a part of a preset, so options that use it have a mode too. */
export function withPreset(options: ShieldOptions): ShieldOptions {
  const { input = {}, output = {} } = options.guardrails ?? {};
  const stages = [input, output].flatMap((stage) => Object.values(stage) as unknown[]);
  const parts = [...stages, options.audit] as ({ enabled?: unknown } | undefined)[];
  const switches = parts.some((part) => part?.enabled !== undefined);
  return options.mode !== undefined || switches ? resolveConfig(options) : options;
}
