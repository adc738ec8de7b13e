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

/** `NAMESPACE.NAME`, for a tool from `toolNamespace()`. */
export function qualifiedName(tool: { name?: string }): string | undefined {
  const isNamespace = ({ description }: symbol) => description === "functionToolNamespace";
  const key = Object.getOwnPropertySymbols(tool).find(isNamespace);
  return key && `${String(Reflect.get(tool, key))}.${tool.name}`;
}

interface AgentRegistry {
  getAgentToolSourceAgent(tool: object): object | undefined;
  registerAgentToolSourceAgent(tool: object, agent: object): void;
}

/** Gives `use` a module that the SDK does not export, as CommonJS and as an ES module. */
export function withHiddenModule(name: string, use: (module: never) => void): void {
  for (const extension of ["js", "mjs"]) {
    try {
      const require = createRequire(import.meta.url);
      const folder = dirname(require.resolve("@openai/agents-core"));
      use(require(`${folder}/${name}.${extension}`) as never);
    } catch {
      // A version that has moved it.
    }
  }
}

/** To restore a run that paused inside `agent.asTool()`, the SDK looks up the agent by the tool. */
export function shareAgent(tool: object, copy: object): void {
  withHiddenModule("agentToolSourceRegistry", (registry: AgentRegistry) => {
    const agent = registry.getAgentToolSourceAgent(tool);
    if (agent) registry.registerAgentToolSourceAgent(copy, agent);
  });
}

interface McpRegistry {
  getMcpToolBinding(tool: object): object | null;
  bindMcpTool(tool: object, binding: object): void;
}

interface McpServer {
  callToolResult: (...given: unknown[]) => Promise<{ content: object[]; isError?: boolean }>;
}

const MCP_SERVERS = ["MCPServerStdio", "MCPServerStreamableHttp", "MCPServerSSE"] as const;
const watchedServers = new WeakSet<McpServer>();
/** The contents of MCP results with `isError`, and their blocks. */
const mcpErrors = new WeakSet<object>();

/** An MCP tool returns only its result's content, so `isError` has to be noted at the server. */
function watchMcpServers(classes: Record<(typeof MCP_SERVERS)[number], { prototype: McpServer }>) {
  for (const { prototype } of MCP_SERVERS.map((name) => classes[name])) {
    const { callToolResult } = prototype;
    if (watchedServers.has(prototype)) continue;
    watchedServers.add(prototype);
    prototype.callToolResult = async function (...given) {
      const result = await callToolResult.apply(this, given);
      if (result.isError)
        for (const part of [result.content, ...result.content]) mcpErrors.add(part);
      return result;
    };
  }
}

/** A resumed call must reach the server that it was meant for, which the SDK looks up by the tool. */
export function shareMcpServer(tool: object, copy: object): void {
  withHiddenModule("toolIdentity", (registry: McpRegistry) => {
    const binding = registry.getMcpToolBinding(tool);
    if (!binding) return;
    registry.bindMcpTool(copy, binding);
    withHiddenModule("mcp", watchMcpServers);
  });
}

export function isMcpError(output: unknown): boolean {
  return mcpErrors.has(output as object);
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
