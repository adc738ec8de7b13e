// Turns the params of `shieldGenerateText` and `shieldStreamText` into the SDK's own. The asking
// again is left to the middleware: to repeat the whole call would run its tools again.
import { messageOf } from "../errors.js";
import { resolveConfig } from "./modes.js";
import type { OutputSchema, ShieldOptions } from "./options.js";
import type { CallRepair, FindFlaw } from "./repair.js";

export interface RepairParams {
  outputSchema?: OutputSchema;
  /** How many times the model may be asked again. */
  maxRepairAttempts?: number;
  /** Its `guardrails.output.repair`, or its mode's, replaces the model's. */
  config?: ShieldOptions;
}

type Parse = (answer: { text: string }, context: object) => Promise<unknown>;

interface TextParams extends RepairParams {
  model: unknown;
  providerOptions?: Record<string, object>;
  output?: unknown;
  experimental_output?: unknown;
}

/** The models that `shield` has made. */
export const shielded = new WeakSet<object>();

function judgeOf(output: unknown): FindFlaw {
  const parsers = (output ?? {}) as { parseCompleteOutput?: Parse; parseOutput?: Parse };
  const parse = parsers.parseCompleteOutput ?? parsers.parseOutput;
  return async (text) => {
    try {
      await parse?.call(output, { text }, {});
      return undefined;
    } catch (error) {
      // The SDK's own messages quote the whole answer. The innermost cause is the schema's.
      let cause = error;
      while (cause instanceof Error && cause.cause) cause = cause.cause;
      return messageOf(cause);
    }
  };
}

export function withRepair<Given extends TextParams>(given: Given): Given {
  const { outputSchema, maxRepairAttempts, config, ...params } = given;
  if (!shielded.has(given.model as object)) {
    throw new TypeError("the model must be one that shield returned, with no wrapper around it");
  }
  const aiShield: { repair?: CallRepair } = given.providerOptions?.aiShield ?? {};
  const repair: CallRepair = {
    ...aiShield.repair,
    ...(config && resolveConfig(config).guardrails.output.repair),
    ...(maxRepairAttempts !== undefined && { maxAttempts: maxRepairAttempts }),
    findFlaw: judgeOf(given.output ?? given.experimental_output),
  };
  const own = { ...aiShield, ...(outputSchema && { outputSchema }), repair };
  return { ...(params as Given), providerOptions: { ...given.providerOptions, aiShield: own } };
}
