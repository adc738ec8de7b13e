import { rejectUnknownKeys } from "../errors.js";
import { completeIds, type RequestIds } from "../request.js";
import { defaultWarden } from "../warden.js";
import { ModelCall } from "./call.js";
import type { Role, ShieldOptions } from "./options.js";
import { compileRails, Screen } from "./screen.js";
import type { Middleware, Params } from "./sdk.js";

type Message = Params["prompt"][number];
type Part = Exclude<Message["content"], string>[number];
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
    await call.noteFailure("input", error);
    throw error;
  }
}

/** The outermost middleware: it names the call, and screens the prompt before any cost. */
export function inputGuards(model: string, options: ShieldOptions): Middleware {
  const { input = {} } = options.guardrails ?? {};
  const rails = compileRails("guardrails.input", input, "roles");
  const { roles = ROLES } = input;
  for (const role of roles) rejectUnknownKeys("roles", { [role]: true }, ROLES);
  return {
    async transformParams({ params }) {
      // The ids are not the provider's business, and a gateway would be sent them.
      const { aiShield, ...providerOptions } = params.providerOptions ?? {};
      const {
        requestId,
        sessionId,
        userId,
        agentId = options.agentId,
      }: RequestIds = aiShield ?? {};
      const ids = completeIds({ requestId, sessionId, userId, agentId });
      const call = new ModelCall(options.warden ?? defaultWarden(), model, ids);
      const prompt = rails
        ? await screenPrompt(call, new Screen(rails), params.prompt, roles)
        : params.prompt;
      return call.attachTo({ ...params, prompt, providerOptions });
    },
  };
}
