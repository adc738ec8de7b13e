import { mapValues } from "../arguments.js";
import { newRequestId } from "../request.js";
import { defaultWarden, Warden } from "../warden.js";
import type { Fields } from "../wire.js";
import type { Guard } from "./admission.js";
import { guardExecute } from "./execute.js";
import { Gate } from "./gate.js";
import { guardLangChain } from "./langchain.js";
import { guardHandoff, guardOpenAI } from "./openai.js";
import { checkOptions, type GuardOptions, type Untyped } from "./options.js";
import { isExecutable, isGroup, isHandoff, isLangChain, isOpenAI, runsNothing } from "./shapes.js";

/** An array of named tools, or a record whose keys are the names. Either may hold more of both. */
export type Tools = readonly object[] | Readonly<Record<string, object>>;

type ParametersOf<Tool> = Tool extends { execute?: (...given: infer Given) => unknown }
  ? "execute" extends keyof Tool
    ? Given
    : Untyped[]
  : Untyped[];
type Nth<Given, N extends string> = Given extends Record<N, infer Value> ? Value : Untyped;
type ToolOf<T> = T extends readonly (infer Tool)[] ? Tool : T[keyof T];

/** Options whose callbacks are typed from the tool's `execute`. */
export type OptionsFor<Tool> = GuardOptions<
  Nth<ParametersOf<Tool>, "0">,
  Nth<ParametersOf<Tool>, "1">
>;

function wrap(guard: Guard, candidate: unknown, name: unknown): object {
  const isObject = typeof candidate === "object" && candidate !== null;
  if (isObject && isGroup(candidate)) return wrapAll(guard, candidate);
  if (typeof name !== "string" || name === "") {
    throw new TypeError("a tool has no name: give it one, or pass the tools as a record");
  }
  if (!isObject) throw new TypeError(`"${name}" is not a tool; a function goes in { execute }`);
  const tool = candidate as Fields;
  const gate = new Gate(guard, name);
  if (isLangChain(tool)) return guardLangChain(tool, gate);
  if (isOpenAI(tool)) return guardOpenAI(tool, gate);
  if (isHandoff(tool)) return guardHandoff(tool, gate);
  if (isExecutable(tool)) return guardExecute(tool, gate);
  if (runsNothing(tool)) return tool;
  throw new TypeError(
    `tool "${name}" is of a kind that cannot be guarded; wrap it in a function tool, ` +
      "or hand it to the framework separately to let it run unchecked",
  );
}

function newGuard(warden: Warden | undefined, options: unknown): Guard {
  let requestId: string | undefined;
  return {
    warden: warden ? () => warden : defaultWarden,
    options: checkOptions(options),
    needsAgent: warden !== undefined,
    ownRequestId: () => (requestId ??= newRequestId()),
  };
}

function nameOf(tool: unknown): unknown {
  const { name, toolName } = Object(tool) as Fields;
  return name ?? toolName;
}

function wrapAll(guard: Guard, tools: unknown): Tools {
  if (Array.isArray(tools)) {
    return tools.map((tool) => wrap(guard, tool, nameOf(tool) ?? guard.options.name));
  }
  if (Object.prototype.toString.call(tools).match(/ (Object|Module)]$/)) {
    return mapValues(tools as Fields, (tool, name) => wrap(guard, tool, name));
  }
  throw new TypeError("guardTools takes an array or a record of tools");
}

function checkWarden(warden: unknown): Warden {
  if (warden instanceof Warden) return warden;
  throw new TypeError("the first argument must be a connection made by connect()");
}

/** Returns a copy of the tool that runs only when the broker allows the call. */
export function guardTool<Tool extends object>(
  warden: Warden,
  options: OptionsFor<NoInfer<Tool>>,
  tool: Tool,
): Tool {
  const guard = newGuard(checkWarden(warden), options);
  return wrap(guard, tool, guard.options.name ?? nameOf(tool)) as Tool;
}

/** Guards tools on the default connection. They share one request id. */
export function guardTools<T extends Tools>(tools: T, options?: OptionsFor<ToolOf<NoInfer<T>>>): T;
/** Guards tools on the given connection. Each call needs an agent id. */
export function guardTools<T extends Tools>(
  warden: Warden,
  options: OptionsFor<ToolOf<NoInfer<T>>>,
  tools: T,
): T;
export function guardTools(first: unknown, options: unknown = {}, tools?: unknown): Tools {
  if (tools === undefined && !(first instanceof Warden)) {
    return wrapAll(newGuard(undefined, options), first);
  }
  return wrapAll(newGuard(checkWarden(first), options), tools);
}
