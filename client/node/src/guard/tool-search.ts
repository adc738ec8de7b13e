// The AI SDK's `toolSearch()`. The SDK puts its own `execute` on that tool at every step, and all
// that it then takes from the tool is an optional search function. So the guard goes there.
import type { Method } from "./clone.js";
import type { Gate } from "./gate.js";
import { CONTEXT_OPTIONS } from "./options.js";

const IS_TOOL_SEARCH = Symbol.for("vercel.ai.toolSearch");
const SEARCH = Symbol.for("vercel.ai.toolSearch.search");

interface Search {
  query: string;
  tools: { name: string; description?: string }[];
}

function keywordsOf(text = ""): Set<string> {
  const words = text.split(/[^\p{L}\p{N}]+|(?<=[a-z\d])(?=[A-Z])/u);
  return new Set(words.filter(Boolean).map((word) => word.toLowerCase()));
}

/** Ranks as the SDK does when it has no search function: a word in the name counts double. */
function searchByKeywords({ query, tools }: Search): string[] {
  const wanted = [...keywordsOf(query)];
  const hits = (text?: string) => {
    const found = keywordsOf(text);
    return wanted.filter((word) => found.has(word)).length;
  };
  const scores = new Map(tools.map((t) => [t.name, 2 * hits(t.name) + hits(t.description)]));
  const ranked = [...scores].filter(([, score]) => score > 0).sort(([, a], [, b]) => b - a);
  return ranked.map(([name]) => name);
}

export function searchHooks(tool: object, gate: Gate, guard: (execute: Method) => Method) {
  if (!(IS_TOOL_SEARCH in tool)) return {};
  for (const key of CONTEXT_OPTIONS) {
    const option = gate.options[key];
    if (typeof option === "function" && option.length > 0) {
      throw new TypeError(
        `tool "${gate.toolName}" cannot be guarded with ${key}(ctx), since the AI SDK gives ` +
          "toolSearch() no context; guard it separately, or use withRequest",
      );
    }
  }
  const search = (Reflect.get(tool, SEARCH) ?? searchByKeywords) as (search: Search) => unknown;
  return {
    [SEARCH]: ({ query, tools }: Search) => guard(() => search({ query, tools }))({ query }),
  };
}
