// What @openai/agents keeps to itself, and a guard needs. Nothing here can make a tool run: if a
// later version moves these things, the guard asks more often or records less, and still checks.
import { createRequire } from "node:module";
import { dirname } from "node:path";

interface PreparedInput {
  result: { success: true; value: unknown } | { success: false };
}

interface Internals {
  prepareFunctionToolInput?(tool: object, input: string): PreparedInput | undefined;
  setFunctionToolPreparedInput(details: object, input: PreparedInput): void;
}

export interface ParsedInput {
  isValid: boolean;
  value: unknown;
  /** Has the call with these details use this very value, and not parse its input again. */
  useFor(details: object): void;
}

let copies: Promise<Internals[]> | undefined;

/** A program has the SDK as an ES module or as CommonJS, and each knows only its own tools. */
async function loadCopies(): Promise<Internals[]> {
  const found: Internals[] = [];
  try {
    found.push(await import("@openai/agents-core/utils/internal"));
    const require = createRequire(import.meta.url);
    if (require.resolve("@openai/agents-core") in require.cache)
      found.push(require("@openai/agents-core/utils/internal") as Internals);
  } catch {
    // An older version, which leaves parsing to the tool.
  }
  return found;
}

/** The SDK finds a tool's schema by its `invoke`, so for a guarded copy it finds none. */
export async function parseWithSchema(tool: object, input: string) {
  for (const sdk of await (copies ??= loadCopies())) {
    const prepared = sdk.prepareFunctionToolInput?.(tool, input);
    if (!prepared) continue;
    const { result } = prepared;
    return {
      isValid: result.success,
      value: result.success ? result.value : undefined,
      useFor: (details) => sdk.setFunctionToolPreparedInput(details, prepared),
    } satisfies ParsedInput;
  }
  return undefined;
}

/** Whether `tool()` built it, in a version that parses arguments before it asks about approval. */
export function hasHiddenSchema(tool: object): boolean {
  return "customDataExtractor" in tool;
}

interface AgentRegistry {
  getAgentToolSourceAgent(tool: object): object | undefined;
  registerAgentToolSourceAgent(tool: object, agent: object): void;
}

/** To restore a run that paused inside `agent.asTool()`, the SDK looks up the agent by the tool. */
export function shareAgent(tool: object, copy: object): void {
  for (const extension of ["js", "mjs"]) {
    try {
      const require = createRequire(import.meta.url);
      const folder = dirname(require.resolve("@openai/agents-core"));
      const registry = require(`${folder}/agentToolSourceRegistry.${extension}`) as AgentRegistry;
      const agent = registry.getAgentToolSourceAgent(tool);
      if (agent) registry.registerAgentToolSourceAgent(copy, agent);
    } catch {
      // The SDK then refuses to restore such a run, and says so.
    }
  }
}

const DEFAULT_ERROR_OUTPUT = "An error occurred while running the tool. Please try again.";

/**
 * The SDK turns a tool's error into ordinary output. That is its default text, or else comes from an
 * `errorFunction`, and only on the way there does it read the call's tracing setting.
 */
export function watchForError<Details extends object>(details: Details) {
  let reachedErrorFunction = false;
  const get = (target: Details, key: string | symbol): unknown => {
    if (typeof key === "symbol" && /sensitive/i.test(key.toString())) reachedErrorFunction = true;
    return Reflect.get(target, key);
  };
  return {
    details: new Proxy(details, { get }),
    isError: (output: unknown) => reachedErrorFunction || output === DEFAULT_ERROR_OUTPUT,
  };
}
