// One call's way past the broker, the same in every framework: describe it, ask, perhaps wait for an
// approval and ask again. A `Pass` comes only from the allow of a real check.
import { randomUUID } from "node:crypto";
import { unpackArguments } from "../arguments.js";
import { ToolApprovalRequiredError, ToolDeniedError, ToolGuardFailedError } from "../errors.js";
import { BrokerError, isOutage, ToolGuardError, type Escalation } from "../errors.js";
import type { Check, Decision } from "../protocol.js";
import { reportLabelled, type Scope } from "../provenance/tracker.js";
import type { RequestIds } from "../request.js";
import type { Warden } from "../warden.js";
import { describeCall, identify, type Invocation, type Receipt } from "./describe.js";
import type { GuardOptions } from "./options.js";
import { Pass } from "./pass.js";

/** What the tools of one `guardTools` call share. */
export interface Guard {
  warden: () => Warden;
  options: GuardOptions<unknown, unknown>;
  needsAgent: boolean;
  ownRequestId: () => string;
}

interface Answered {
  check: Check & { attempt: string };
  decision: Decision;
}

/** The broker has another call under that receipt, or no longer has it. */
const NOT_THAT_CALL = ["INVALID_PARAMS", "NOT_FOUND"];

/** A mistake in the program, so it is thrown and not shown to the model as a refusal. */
class NoRequestId extends TypeError {}

async function ignoringErrors(listen: () => unknown): Promise<void> {
  try {
    await listen();
  } catch {
    // A listener must not change what happens to the call.
  }
}

function escalationOf({ tier = "", requirement = "approval", approvalId }: Decision): Escalation {
  return { tier, requirement, approvalRequestId: approvalId };
}

function pendingApproval(check: Check, decision: Decision): string | undefined {
  if (decision.code === "APPROVAL_PENDING") return check.approvalId;
  return decision.decision === "escalate" ? decision.approvalId : undefined;
}

/** Whether a person has been asked. With nobody asked, a paused run would never be resumed. */
export function isHeld(answer: unknown): answer is ToolApprovalRequiredError {
  return answer instanceof ToolApprovalRequiredError && answer.approvalRequestId !== undefined;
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

  async admit(): Promise<Pass | ToolGuardError> {
    const answer = await this.#ask(false);
    return answer instanceof ToolGuardError ? this.#block(answer) : this.#pass(answer);
  }

  /** Opens an approval if one is needed, and spends nothing. Gives nothing if the call would pass. */
  async prepare(): Promise<ToolGuardError | undefined> {
    const answer = await this.#ask(true);
    if (!(answer instanceof ToolGuardError)) return undefined;
    return isHeld(answer) ? answer : this.#block(answer);
  }

  /** Changes and logs nothing. A call that cannot be described is left to fail its real check. */
  async wouldEscalate(): Promise<boolean> {
    try {
      const check = { ...(await this.#describe(true)), dryRun: true };
      return (await this.#guard.warden().check(check)).decision === "escalate";
    } catch (error) {
      if (error instanceof NoRequestId || isOutage(error)) throw error;
      return false;
    }
  }

  async observe(value: unknown): Promise<void> {
    this.#identify(false);
    const labels = [`tool:${this.#toolName}`];
    await reportLabelled(this.#guard.warden(), this.#scope(), { value, labels });
  }

  async #ask(prepare: boolean): Promise<Answered | ToolGuardError> {
    const { options } = this.#guard;
    const { signal } = this.#call;
    signal?.throwIfAborted();
    let check: Answered["check"];
    let decision: Decision;
    try {
      const described = await this.#describe(prepare);
      const { receipt } = this.#call;
      const earlier = receipt && (await this.#findAllow(described, receipt));
      ({ check, decision } = earlier ?? (await this.#check(described)));
    } catch (cause) {
      if (cause instanceof NoRequestId) throw cause;
      return this.#failure(cause);
    }
    const waitEnd = options.waitForApproval ? performance.now() + options.waitForApproval : 0;
    for (;;) {
      const isAllow = decision.decision === "allow";
      if (options.onDecision && !(prepare && isAllow))
        await ignoringErrors(() => options.onDecision?.(this.#info(decision)));
      if (isAllow) return { check, decision };
      if (decision.decision === "escalate")
        await options.onEscalate?.({ ...this.#info(decision), ...escalationOf(decision) });
      try {
        const next = await this.#askOnceDecided(check, pendingApproval(check, decision), waitEnd);
        if (!next) return this.#refusal(decision);
        ({ check, decision } = next);
      } catch (cause) {
        signal?.throwIfAborted();
        return this.#failure(cause);
      }
    }
  }

  async #check(described: Check): Promise<Answered> {
    const check = { ...described, attempt: randomUUID() };
    return { check, decision: await this.#guard.warden().check(check) };
  }

  /** As a resend it is not charged again, and the broker still refuses it during a pause. */
  async #findAllow(described: Check, receipt: Receipt): Promise<Answered | undefined> {
    const check = { ...described, ...receipt, resend: true };
    try {
      const decision = await this.#guard.warden().check(check);
      this.#ids.requestId = receipt.requestId;
      return { check, decision };
    } catch (error) {
      if (error instanceof BrokerError && NOT_THAT_CALL.includes(error.code)) return undefined;
      throw error;
    }
  }

  #identify(prepare: boolean) {
    const { options, ownRequestId, needsAgent } = this.#guard;
    const ids = identify(options, this.#call, () => {
      if (this.#call.runId) return this.#call.runId;
      if (!prepare) return ownRequestId();
      throw new NoRequestId(
        "a run that can pause needs a request id that its resume will have too: " +
          "use withRequest({ requestId }) or the guard's requestId",
      );
    });
    this.#ids = ids;
    if (needsAgent && !ids.agentId) throw new TypeError("this call has no agentId");
    return ids;
  }

  async #describe(prepare: boolean): Promise<Check> {
    const { options, warden } = this.#guard;
    const ids = this.#identify(prepare);
    const { check, labelled } = describeCall(this.#toolName, ids, options, this.#call);
    if (options.tracker) await options.tracker.beforeCall(warden(), this.#scope());
    for (const part of labelled) await reportLabelled(warden(), this.#scope(), part);
    return prepare ? { ...check, prepare } : check;
  }

  /** Whatever became of the approval, it is the broker that says what this means for the call. */
  async #askOnceDecided(check: Check, approvalId: string | undefined, waitEnd: number) {
    const left = waitEnd - performance.now();
    if (!approvalId || left <= 0) return undefined;
    const status = await this.#guard.warden().wait(approvalId, left, this.#call.signal);
    this.#call.signal?.throwIfAborted();
    return status === "pending"
      ? undefined
      : this.#check({ ...check, approvalId, resend: undefined });
  }

  #scope(): Scope {
    return { requestId: this.#ids.requestId, sessionId: this.#ids.sessionId };
  }

  #info(decision: Decision) {
    const { args, ctx } = this.#call;
    return { toolName: this.#toolName, agentId: this.#ids.agentId, args, ctx, decision };
  }

  #pass({ check, decision }: Answered): Pass {
    const { warden, options } = this.#guard;
    const { attempt, requestId, approvalId } = check;
    const receipt = { attempt, requestId, approvalId };
    const pass = new Pass(warden(), unpackArguments(check.args), receipt, {
      toolName: this.#toolName,
      scope: this.#scope(),
      eventId: decision.eventId ?? 0,
      sources: decision.observe ?? [],
      spent: options.spent,
    });
    const { signal } = this.#call;
    if (signal?.aborted) {
      pass.failed("aborted before it ran");
      throw signal.reason;
    }
    if (attempt !== this.#call.receipt?.attempt) this.#log("tool.executed");
    return pass;
  }

  #refusal(decision: Decision): ToolGuardError {
    const { code = "TOOL_DENIED", reason = code, message = reason, rule, retryAfterMs } = decision;
    const said = { reason, message, provenance: decision.provenance };
    const fields = { toolName: this.#toolName, agentId: this.#ids.agentId, ...said };
    return decision.decision === "escalate"
      ? new ToolApprovalRequiredError({ ...fields, ...escalationOf(decision) })
      : new ToolDeniedError({ ...fields, code, rule, retryAfterMs });
  }

  #failure(cause: unknown): ToolGuardError {
    const { agentId } = this.#ids;
    return new ToolGuardFailedError({ toolName: this.#toolName, agentId, cause });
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
