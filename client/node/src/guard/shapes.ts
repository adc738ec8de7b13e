// Tells what kind of thing `guardTools` was given. Only what plainly runs nothing is passed through.
import { isPlainObject, type Fields } from "../wire.js";
import { inheritedProperties } from "./clone.js";
import type { ExecutableTool } from "./execute.js";
import type { LangChainTool } from "./langchain.js";
import type { OpenAIHandoff, OpenAITool } from "./openai.js";

const SCHEMAS = ["inputSchema", "outputSchema", "contextSchema", "parameters", "schema"];
/** What the AI SDK calls on a tool that the application runs itself. */
const HARMLESS_CALLBACKS = [
  ...["description", "needsApproval", "toModelOutput"],
  ...["onInputStart", "onInputDelta", "onInputAvailable"],
];
/** Tools that a provider or the framework runs, with no function here to stand in front of. */
const TYPES_RUN_ELSEWHERE = [
  ...["computer", "shell", "apply_patch", "hosted_tool"],
  ...["provider", "provider-defined"],
];
/** Of those, the ones that only lead the model to other tools, which are checked when called. */
const LEADS_TO_OTHER_TOOLS = /(^|\.)(tool_search|programmatic_tool_calling)/;

export function isExecutable(tool: Fields): tool is Fields & ExecutableTool {
  return typeof tool.execute === "function";
}

export function isOpenAI(tool: Fields): tool is Fields & OpenAITool {
  return tool.type === "function" && typeof tool.invoke === "function";
}

export function isHandoff(tool: Fields): tool is Fields & OpenAIHandoff {
  return typeof tool.onInvokeHandoff === "function";
}

/** Only LangChain's own `invoke` is known to lead through the guard. */
export function isLangChain(tool: Fields): tool is Fields & LangChainTool {
  if (typeof tool._call !== "function" || typeof tool.call !== "function") return false;
  const definitions = inheritedProperties(tool).filter(([key]) => key === "invoke");
  return !Object.hasOwn(tool, "invoke") && definitions.length <= 1;
}

function isTool(value: unknown): boolean {
  const fields = Object(value) as Fields;
  return [isExecutable, isOpenAI, isHandoff, isLangChain].some((is) => is(fields));
}

/** Whether there is a function anywhere in it that could be a tool's body. */
function holdsCode(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value === "function") return true;
  if (typeof value !== "object" || value === null || seen.has(value)) return false;
  seen.add(value);
  if (Array.isArray(value)) return value.some((item) => holdsCode(item, seen));
  const keys = [...Reflect.ownKeys(value), ...inheritedProperties(value).map(([key]) => key)];
  return keys.some((key) => {
    const item: unknown = Reflect.get(value, key);
    if (SCHEMAS.includes(key as string)) return [item].flat().some(isTool);
    if (typeof item === "function") return !HARMLESS_CALLBACKS.includes(key as string);
    return holdsCode(item, seen);
  });
}

function isRunElsewhere(tool: Fields): boolean {
  if (!TYPES_RUN_ELSEWHERE.includes(tool.type as string)) return false;
  const kind = tool.id ?? (tool.providerData as Fields | undefined)?.type;
  const onlyLeads = typeof kind === "string" && LEADS_TO_OTHER_TOOLS.test(kind);
  return !onlyLeads && tool.isProviderExecuted !== false;
}

/** A list of tools, or a record of them, such as the tools of one MCP server. */
export function isGroup(value: object): boolean {
  if (Array.isArray(value)) return true;
  if (!isPlainObject(value)) return false;
  const members = Object.values(value);
  if (!members.every((member) => typeof member === "object" && member !== null)) return false;
  return holdsCode(value) || members.some((member) => isRunElsewhere(member as Fields));
}

export function runsNothing(tool: Fields): boolean {
  return !holdsCode(tool) && !isRunElsewhere(tool);
}
