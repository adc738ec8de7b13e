// Decides, for each call, whether its answer is mended as JSON, and whether it is then judged.
import { rejectUnknownKeys } from "../errors.js";
import { checkFlag } from "./detectors.js";
import { isJson } from "./json-repair.js";
import type { OutputSchema, RepairConfig, ShieldProviderOptions } from "./options.js";
import { wantsJson, type Params } from "./sdk.js";

/** Resolves to what is wrong with an answer, if anything. */
export type FindFlaw = (text: string) => Promise<string | undefined>;

export interface Repair {
  maxAttempts: number;
  includePartialInRetry: boolean;
  /** Absent when the answer is only mended, and the SDK is left to judge it. */
  findFlaw: FindFlaw | undefined;
}

/** `shieldGenerateText` and `shieldStreamText` add the judge of the call's `output`. */
export type CallRepair = RepairConfig & { findFlaw?: FindFlaw };

const KEYS = ["enabled", "maxAttempts", "includePartialInRetry"];
const MAX_ISSUES = 10;

function checkRepair(repair: RepairConfig, keys: string[]): void {
  if (typeof repair !== "object") throw new TypeError("repair must be true, false or an object");
  rejectUnknownKeys("repair", repair, keys);
  checkFlag("repair.enabled", repair.enabled);
  checkFlag("repair.includePartialInRetry", repair.includePartialInRetry);
  const { maxAttempts = 0 } = repair;
  if (!Number.isInteger(maxAttempts) || maxAttempts < 0) {
    throw new TypeError("repair.maxAttempts must be a whole number, 0 or more");
  }
}

async function flawAgainst(schema: OutputSchema, text: string): Promise<string | undefined> {
  const { issues } = await schema["~standard"].validate(JSON.parse(text));
  const described = issues?.slice(0, MAX_ISSUES).map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  return described?.join("; ");
}

function judgeBy(schema: OutputSchema | undefined, alsoBy: FindFlaw | undefined): FindFlaw {
  if (schema && !("~standard" in Object(schema))) {
    throw new TypeError("outputSchema must be a Standard Schema, such as one of Zod 3.24 or later");
  }
  return async (text) => {
    if (!isJson(text)) return "it is not valid JSON";
    return (schema && (await flawAgainst(schema, text))) ?? alsoBy?.(text);
  };
}

export function compileRepair(option: boolean | RepairConfig = true) {
  const own = typeof option === "boolean" ? { enabled: option } : option;
  checkRepair(own, KEYS);
  let warned = false;
  return (params: Params, given: ShieldProviderOptions): Repair | undefined => {
    const { outputSchema } = given;
    const call: CallRepair = given.repair ?? {};
    checkRepair(call, [...KEYS, "findFlaw"]);
    if (!outputSchema && !wantsJson(params)) return undefined;
    if ((call.enabled ?? own.enabled) === false) {
      if (outputSchema && !warned)
        process.emitWarning("repair is off, so outputSchema is not checked");
      warned ||= !!outputSchema;
      return undefined;
    }
    const judges = outputSchema || given.repair || typeof option === "object";
    return {
      maxAttempts: call.maxAttempts ?? own.maxAttempts ?? 2,
      includePartialInRetry: call.includePartialInRetry ?? own.includePartialInRetry ?? true,
      findFlaw: judges ? judgeBy(outputSchema, call.findFlaw) : undefined,
    };
  };
}
