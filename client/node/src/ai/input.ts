import { rejectUnknownKeys } from "../errors.js";
import { completeIds } from "../request.js";
import { defaultWarden } from "../warden.js";
import type { Json } from "../wire.js";
import { ModelCall } from "./call.js";
import { compileListener } from "./listeners.js";
import type { Role, ShieldOptions, ShieldProviderOptions } from "./options.js";
import { compileRepair } from "./repair.js";
import { compileRails, Screen } from "./screen.js";
import type { Message, Middleware, Params, Part } from "./sdk.js";
import { DEFAULT_SESSION } from "./sessions.js";
import { noteGuardrailError } from "./stopped-stream.js";

type ToolOutput = Extract<Part, { type: "tool-result" }>["output"];

const ROLES: Role[] = ["system", "user", "assistant", "tool"];

/** One at a time, so that a block is the last thing found. */
async function mapInTurn<Item>(items: Item[], convert: (item: Item) => Promise<Item>) {
  const converted: Item[] = [];
  for (const item of items) converted.push(await convert(item));
  return converted;
}

async function screenToolOutput(screen: Screen, output: ToolOutput): Promise<ToolOutput> {
  if (output.type === "execution-denied")
    return { ...output, reason: await screen.value(output.reason) };
  if (output.type !== "content")
    return { ...output, value: await screen.value(output.value) } as ToolOutput;
  const value = await mapInTurn(output.value, async (item) =>
    item.type === "text" ? { ...item, text: await screen.text(item.text) } : item,
  );
  return { ...output, value };
}

/** Files are not read. Reasoning is the model's own, and providers sign it. */
async function screenPart(screen: Screen, part: Part): Promise<Part> {
  switch (part.type) {
    case "text":
      return { ...part, text: await screen.text(part.text) };
    case "tool-call":
      return { ...part, input: await screen.value(part.input) };
    case "tool-result":
      return { ...part, output: await screenToolOutput(screen, part.output) };
    default:
      return part;
  }
}

async function screenMessage(screen: Screen, message: Message): Promise<Message> {
  if (message.role === "system") return { ...message, content: await screen.text(message.content) };
  const content = await mapInTurn<Part>(message.content, (part) => screenPart(screen, part));
  return { ...message, content } as Message;
}

async function screenPrompt(
  call: ModelCall,
  screen: Screen,
  prompt: Message[],
  roles: readonly Role[],
) {
  try {
    return await mapInTurn(prompt, async (message) =>
      roles.includes(message.role) ? screenMessage(screen, message) : message,
    ).finally(() => call.noteFindings("input", screen.takeFindings()));
  } catch (error) {
    noteGuardrailError(error);
    await call.noteFailure("input", error);
    throw error;
  }
}

const PER_CALL = [
  ...["requestId", "sessionId", "userId", "agentId"],
  ...["metadata", "outputSchema", "repair", "approved"],
];

function callMaker(model: string, options: ShieldOptions) {
  const listener = compileListener(options.audit);
  const repairFor = compileRepair(options.guardrails?.output?.repair);
  return (params: Params, given: ShieldProviderOptions) => {
    rejectUnknownKeys("providerOptions.aiShield", given, PER_CALL);
    const { requestId, sessionId, userId, agentId = options.agentId, metadata } = given;
    const stated = completeIds({ requestId, sessionId, userId, agentId }, () => "");
    const statedIds = { ...stated, requestId: stated.requestId || undefined };
    const ids = completeIds(statedIds);
    if (options.mode) ids.sessionId ??= DEFAULT_SESSION;
    return new ModelCall({
      warden: options.warden ?? defaultWarden(),
      model,
      ids,
      statedIds,
      prompt: params.prompt,
      metadata: metadata && (JSON.parse(JSON.stringify(metadata)) as Json),
      repair: repairFor(params, given),
      listener,
    });
  };
}

/** Names the call, and screens the prompt before any cost. */
export function inputGuards(model: string, options: ShieldOptions): Middleware {
  const rails = compileRails("input", options);
  const { roles = ROLES } = options.guardrails?.input ?? {};
  for (const role of roles) rejectUnknownKeys("roles", { [role]: true }, ROLES);
  const newCall = callMaker(model, options);
  return {
    async transformParams({ params }) {
      // These are not the provider's business, and a gateway would be sent them.
      const { aiShield, ...providerOptions } = params.providerOptions ?? {};
      const call = newCall(params, aiShield ?? {});
      const prompt = rails
        ? await screenPrompt(call, new Screen(rails), params.prompt, roles)
        : params.prompt;
      return call.attachTo({ ...params, prompt, providerOptions });
    },
  };
}
