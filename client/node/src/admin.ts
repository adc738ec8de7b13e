import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type * as Wire from "./admin-protocol.js";
import type { Endpoint } from "./connection.js";
import { findEndpoint, type ConnectOptions } from "./endpoint.js";
import { Warden } from "./warden.js";
import { watchEvents } from "./watch.js";

const ERASE_RETRY_MS = 50;

type ErasureStep = Wire.Erased & { next?: number; waiting?: boolean };

/** A connection to the admin socket, for approval UIs and bots. */
export class Admin extends Warden {
  readonly #endpoint: Endpoint;
  readonly #closing = new AbortController();

  /** @internal */
  constructor(endpoint: Endpoint) {
    super(endpoint);
    this.#endpoint = endpoint;
  }

  approvals(query: Wire.ApprovalQuery = {}): Promise<Wire.ApprovalPage> {
    return this.connection.repeatable("approvals", query);
  }

  /** Casts one person's vote. */
  approve(id: string, signature?: Wire.Signature): Promise<Wire.VoteResult> {
    return this.connection.call("approve", { ...signature, id });
  }

  reject(id: string, signature?: Wire.Signature): Promise<Wire.VoteResult> {
    return this.connection.call("reject", { ...signature, id });
  }

  /** A dry run changes nothing, and says what the grant would release. */
  grant(grant: Wire.NewGrant & { dryRun: true }): Promise<Wire.GrantForecast>;
  grant(grant: Wire.NewGrant & { dryRun?: false }): Promise<Wire.GrantResult>;
  grant(grant: Wire.NewGrant): Promise<Wire.GrantForecast | Wire.GrantResult> {
    return this.connection.repeatable("grant", { attempt: randomUUID(), ...grant });
  }

  grants(query: Wire.GrantQuery = {}): Promise<{ grants: Wire.Grant[]; next?: string }> {
    return this.connection.repeatable("grants", query);
  }

  /** Takes back a grant, or an approval that is approved and unspent. */
  revoke(id: string, signature?: Wire.Signature): Promise<{ status: "revoked" }> {
    return this.connection.call("revoke", { ...signature, id });
  }

  /** One page of the audit trail. A page may be short or empty and still have `next`. */
  events(query: Wire.EventQuery = {}): Promise<{ events: Wire.AuditEvent[]; next?: number }> {
    return this.connection.repeatable("events", query);
  }

  /**
   * Follows the audit trail in order, with no gap across restarts of the broker. It starts from
   * `after`, or else from the moment it is first read, and ends on `break`, `signal` or `close()`.
   */
  watch(
    filter: Wire.EventFilter = {},
    signal?: AbortSignal,
  ): AsyncGenerator<Wire.AuditEvent, void> {
    const stops = signal ? [signal, this.#closing.signal] : [this.#closing.signal];
    return watchEvents(this.#endpoint, filter, AbortSignal.any(stops));
  }

  /** Warns if no recent call matches, which may be a typo. */
  pause(scope: Wire.PauseScope & Wire.Signature): Promise<{ warnings?: string[] }> {
    return this.connection.call("pause", scope);
  }

  async resume(scope: Wire.PauseScope & Wire.Signature): Promise<void> {
    await this.connection.call("resume", scope);
  }

  reload(options: Wire.Signature & { dryRun?: boolean } = {}): Promise<Wire.Reloaded> {
    return this.connection.call("reload", options);
  }

  addAgent(agent: Wire.NewAgent): Promise<Wire.Agent> {
    return this.connection.call("add_agent", agent);
  }

  agents(query: Wire.AgentQuery = {}): Promise<{ agents: Wire.Agent[]; next?: string }> {
    return this.connection.repeatable("agents", query);
  }

  revokeAgent(id: string, signature?: Wire.Signature): Promise<Wire.Agent> {
    return this.connection.call("revoke_agent", { ...signature, id });
  }

  /** Removes stored arguments and details. The broker works in short steps, and this takes them all. */
  async erase(scope: Wire.ErasureScope & Wire.Signature): Promise<Wire.Erased> {
    const total = { events: 0, approvals: 0 };
    for (let after: number | undefined; ;) {
      const step = await this.connection.call<ErasureStep>("erase", { ...scope, after });
      total.events += step.events;
      total.approvals += step.approvals;
      if (step.next === undefined) return { ...total, scrubbed: step.scrubbed };
      if (step.waiting) await sleep(ERASE_RETRY_MS);
      after = step.next;
    }
  }

  status(query: { rules?: boolean } = {}): Promise<Wire.Status> {
    return this.connection.repeatable("status", query);
  }

  tally(query: Wire.TallyQuery): Promise<Wire.Tally> {
    return this.connection.repeatable("tally", query);
  }

  /** One page of the limits and their counters. With `next`, there are more counters to read. */
  limits(query: Wire.LimitQuery = {}): Promise<{ limits: Wire.Limit[]; next?: string }> {
    return this.connection.repeatable("limits", query);
  }

  /** Raises one counter's maximum for a time. */
  adjustLimit(adjustment: Wire.Adjustment): Promise<Wire.Counter & { name: string }> {
    return this.connection.call("adjust_limit", adjustment);
  }

  /** Sets one counter back to zero. */
  resetLimit(counter: Wire.CounterChange): Promise<Wire.Counter & { name: string }> {
    return this.connection.call("reset_limit", counter);
  }

  override close(): void {
    this.#closing.abort();
    super.close();
  }
}

export function connectAdmin(options: ConnectOptions = {}): Admin {
  return new Admin(findEndpoint("admin", options));
}
