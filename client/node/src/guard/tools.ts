import { mapValues } from "../arguments.js";
import { newRequestId } from "../request.js";
import { defaultWarden, Warden } from "../warden.js";
import type { Fields } from "../wire.js";
import { guardExecute, type ExecutableTool } from "./execute.js";
import { Admission, type Gate, type Guard } from "./gate.js";
import { guardLangChain, type LangChainTool } from "./langchain.js";
import { guardOpenAI, type OpenAITool } from "./openai.js";
import { checkOptions, type GuardOptions, type Untyped } from "./options.js";

/** An array of named tools, or a record whose keys are the names. */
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

/** Signs of a tool that runs in a way that the guard cannot get in front of. */
const OTHER_ENTRY_POINTS = [
  ...["execute", "invoke", "call", "run", "func", "fn"],
  ...["handler", "callback", "$callback"],
];
const OTHER_OPENAI_TYPES = ["computer", "shell", "apply_patch", "hosted_tool"];

function isExecutable(tool: Fields): tool is Fields & ExecutableTool {
  return typeof tool.execute === "function";
}

function isOpenAI(tool: Fields): tool is Fields & OpenAITool {
  return tool.type === "function" && typeof tool.invoke === "function";
}

function definitionsOf(key: string, object: object | null): number {
  if (!object) return 0;
  return Number(Object.hasOwn(object, key)) + definitionsOf(key, Reflect.getPrototypeOf(object));
}

/** Only LangChain's own `invoke` is known to lead through the guard. */
function isLangChain(tool: Fields): tool is Fields & LangChainTool {
  const hasMethods = typeof tool._call === "function" && typeof tool.call === "function";
  return hasMethods && !Object.hasOwn(tool, "invoke") && definitionsOf("invoke", tool) <= 1;
}

function runsNothing(tool: Fields): boolean {
  const bodies = [tool.function, (tool.function as Fields | undefined)?.function];
  if (bodies.some((body) => typeof body === "function")) return false;
  const hasEntryPoint = OTHER_ENTRY_POINTS.some((key) => tool[key] != null);
  return !hasEntryPoint && !OTHER_OPENAI_TYPES.includes(tool.type as string);
}

function wrap(guard: Guard, candidate: unknown, name: unknown): object {
  if (typeof name !== "string" || name === "") {
    throw new TypeError("a tool has no name: give it one, or pass the tools as a record");
  }
  if (typeof candidate !== "object" || candidate === null) {
    throw new TypeError(`"${name}" is not a tool; a function goes in { execute }`);
  }
  const tool = candidate as Fields;
  const gate: Gate = (invocation) => new Admission(guard, name, invocation).seek();
  const { streaming = false } = guard.options;
  const streams = typeof streaming === "boolean" ? streaming : streaming.includes(name);
  if (isLangChain(tool)) return guardLangChain(tool, gate);
  if (isOpenAI(tool)) return guardOpenAI(tool, gate);
  if (isExecutable(tool)) return guardExecute(tool, gate, streams);
  if (runsNothing(tool)) return tool;
  throw new TypeError(
    `tool "${name}" is of a kind that cannot be guarded; wrap it in a function tool`,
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
  return (tool as { name?: unknown } | undefined)?.name;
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
