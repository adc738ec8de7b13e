// One call's way past the broker, the same in every framework: describe it, ask, perhaps wait for an
// approval and ask again. A `Pass` comes only from an allow.
import { packArguments, unpackArguments } from "../arguments.js";
import { ToolApprovalRequiredError, ToolDeniedError, ToolGuardFailedError } from "../errors.js";
import type { Escalation, ToolGuardError } from "../errors.js";
import type { Check, Decision } from "../protocol.js";
import { completeIds, type RequestIds } from "../request.js";
import type { Warden } from "../warden.js";
import { fitText } from "../wire.js";
import type { GuardOptions, PerCall } from "./options.js";
import { Pass } from "./pass.js";

/** What the tools of one `guardTools` call share. */
export interface Guard {
  warden: () => Warden;
  options: GuardOptions<unknown, unknown>;
  needsAgent: boolean;
  ownRequestId: () => string;
}

/** A call as a framework makes it. */
export interface Invocation {
  args: unknown;
  ctx: unknown;
  callId?: unknown;
  signal?: AbortSignal;
}

/** Resolves to a pass, or to why the tool must not run. Rejects on abort or from `onEscalate`. */
export type Gate = (invocation: Invocation) => Promise<Pass | ToolGuardError>;

interface AppContext {
  approved?: unknown;
  aiShield?: { approved?: unknown };
}

function assertsApproval(ctx: unknown): boolean {
  const holder = ctx as { experimental_context?: AppContext; context?: AppContext } | undefined;
  const app = holder?.experimental_context ?? holder?.context;
  return app?.approved === true || app?.aiShield?.approved === true;
}

async function ignoringErrors(listen: () => unknown): Promise<void> {
  try {
    await listen();
  } catch {
    // A listener must not change what happens to the call.
  }
}

/** To fall back on the default would take the call past the rules on its real resource. */
function resourceOf(option: GuardOptions["resource"], args: unknown): string | undefined {
  if (typeof option !== "function") return option;
  const resource: unknown = option(args);
  if (typeof resource === "string") return resource;
  throw new TypeError(`the resource function returned ${typeof resource}, not a string`);
}

function escalationOf({ tier = "", approvalId }: Decision): Escalation {
  return { tier, requirement: "approval", approvalRequestId: approvalId };
}

function pendingApproval(check: Check, decision: Decision): string | undefined {
  if (decision.code === "APPROVAL_PENDING") return check.approvalId;
  return decision.decision === "escalate" ? decision.approvalId : undefined;
}

export class Admission {
  readonly #guard: Guard;
  readonly #toolName: string;
  readonly #call: Invocation;
  #ids: RequestIds = {};

  constructor(guard: Guard, toolName: string, call: Invocation) {
    this.#guard = guard;
    this.#toolName = toolName;
    this.#call = call;
  }

  async seek(): Promise<Pass | ToolGuardError> {
    const { options } = this.#guard;
    const { signal } = this.#call;
    signal?.throwIfAborted();
    let check: Check;
    let decision: Decision;
    try {
      check = this.#describe();
      decision = await this.#guard.warden().check(check);
    } catch (cause) {
      return this.#fail(cause);
    }
    const waitEnd = options.waitForApproval ? performance.now() + options.waitForApproval : 0;
    for (;;) {
      if (options.onDecision)
        await ignoringErrors(() => options.onDecision?.(this.#info(decision)));
      if (decision.decision === "allow") return this.#admit(check, decision);
      if (decision.decision === "escalate")
        await options.onEscalate?.({ ...this.#info(decision), ...escalationOf(decision) });
      try {
        const next = await this.#askOnceDecided(check, pendingApproval(check, decision), waitEnd);
        if (!next) return this.#refuse(decision);
        decision = next;
      } catch (cause) {
        signal?.throwIfAborted();
        return this.#fail(cause);
      }
    }
  }

  #perCall<Value extends string | readonly string[]>(option?: PerCall<Value, unknown, unknown>) {
    return typeof option === "function" ? option(this.#call.ctx, this.#call.args) : option;
  }

  #identify(): RequestIds {
    const { options, ownRequestId, needsAgent } = this.#guard;
    const stated = {
      requestId: this.#perCall(options.requestId),
      sessionId: this.#perCall(options.sessionId),
      userId: this.#perCall(options.userId),
      agentId: this.#perCall(options.agentId),
    };
    this.#ids = completeIds(stated, ownRequestId);
    if (needsAgent && !this.#ids.agentId) throw new TypeError("this call has no agentId");
    return this.#ids;
  }

  #describe(): Check {
    const { options } = this.#guard;
    const { allow, deny, maxCallsPerRequest, requireApproval, resource } = options;
    const { args, ctx, callId } = this.#call;
    const { requestId, sessionId, userId, agentId } = this.#identify();
    const approved = assertsApproval(ctx) || undefined;
    return {
      tool: this.#toolName,
      requestId,
      sessionId,
      userId,
      agentId,
      args: packArguments(args),
      action: options.action,
      resource: resourceOf(resource, args),
      risk: options.risk?.(args),
      labels: this.#perCall(options.labels),
      options: { allow, deny, maxCallsPerRequest, requireApproval, approved },
      approvalId: this.#perCall(options.approvalId) || undefined,
      openApproval: options.openApproval,
      // The model makes this id and it is only recorded, so an odd one is no reason to fail.
      callId: callId && typeof callId === "string" ? fitText(callId, 256) : undefined,
    };
  }

  /** Whatever became of the approval, it is the broker that says what this means for the call. */
  async #askOnceDecided(check: Check, approvalId: string | undefined, waitEnd: number) {
    const left = waitEnd - performance.now();
    if (!approvalId || left <= 0) return undefined;
    const warden = this.#guard.warden();
    const status = await warden.wait(approvalId, left, this.#call.signal);
    this.#call.signal?.throwIfAborted();
    return status === "pending" ? undefined : warden.check({ ...check, approvalId });
  }

  #info(decision: Decision) {
    const { args, ctx } = this.#call;
    return { toolName: this.#toolName, agentId: this.#ids.agentId, args, ctx, decision };
  }

  #admit(check: Check, { eventId = 0 }: Decision): Pass {
    const { warden, options } = this.#guard;
    const pass = new Pass(warden(), eventId, unpackArguments(check.args), options.spent);
    const { signal } = this.#call;
    if (signal?.aborted) {
      pass.failed("aborted before it ran");
      throw signal.reason;
    }
    this.#log("tool.executed");
    return pass;
  }

  #refuse(decision: Decision): ToolGuardError {
    const { code = "TOOL_DENIED", reason = code, message = reason, rule, retryAfterMs } = decision;
    const fields = { toolName: this.#toolName, agentId: this.#ids.agentId, reason, message };
    return this.#block(
      decision.decision === "escalate"
        ? new ToolApprovalRequiredError({ ...fields, ...escalationOf(decision) })
        : new ToolDeniedError({ ...fields, code, rule, retryAfterMs }),
    );
  }

  #fail(cause: unknown): ToolGuardError {
    const { agentId } = this.#ids;
    return this.#block(new ToolGuardFailedError({ toolName: this.#toolName, agentId, cause }));
  }

  #block(error: ToolGuardError): ToolGuardError {
    void ignoringErrors(() => this.#guard.options.onBlocked?.(error.toolName, error.reason));
    this.#log("tool.blocked", error.reason);
    return error;
  }

  #log(type: "tool.executed" | "tool.blocked", reason?: string): void {
    const { auditSink } = this.#guard.options;
    if (!auditSink) return;
    const { requestId, sessionId, userId } = this.#ids;
    const details = { toolName: this.#toolName, ...(reason !== undefined && { reason }) };
    const timestamp = new Date().toISOString();
    void ignoringErrors(() =>
      auditSink({ type, timestamp, requestId, sessionId, userId, details }),
    );
  }
}
