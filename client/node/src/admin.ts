import { randomUUID } from "node:crypto";
import type * as Wire from "./admin-protocol.js";
import type { Endpoint } from "./connection.js";
import { findEndpoint, type ConnectOptions } from "./endpoint.js";
import type { ApprovalStatus } from "./protocol.js";
import { Warden } from "./warden.js";
import { watchEvents } from "./watch.js";

/** A connection to the admin socket, for approval UIs and bots. */
export class Admin extends Warden {
  readonly #endpoint: Endpoint;
  readonly #closing = new AbortController();

  /** @internal */
  constructor(endpoint: Endpoint) {
    super(endpoint);
    this.#endpoint = endpoint;
  }

  approvals(
    query: Wire.ApprovalQuery = {},
  ): Promise<{ approvals: Wire.Approval[]; next?: string }> {
    return this.connection.repeatable("approvals", query);
  }

  approve(id: string, signature?: Wire.Signature): Promise<{ status: ApprovalStatus }> {
    return this.connection.call("approve", { ...signature, id });
  }

  reject(id: string, signature?: Wire.Signature): Promise<{ status: ApprovalStatus }> {
    return this.connection.call("reject", { ...signature, id });
  }

  grant(grant: Wire.NewGrant): Promise<{ id: string }> {
    return this.connection.repeatable("grant", { attempt: randomUUID(), ...grant });
  }

  grants(query: Wire.GrantQuery = {}): Promise<{ grants: Wire.Grant[]; next?: string }> {
    return this.connection.repeatable("grants", query);
  }

  /** Takes back a grant, or an approval that is approved and unspent. */
  revoke(id: string): Promise<{ status: "revoked" }> {
    return this.connection.call("revoke", { id });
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

  async pause(scope: Wire.PauseScope & Wire.Signature): Promise<void> {
    await this.connection.call("pause", scope);
  }

  async resume(scope: Wire.PauseScope & Wire.Signature): Promise<void> {
    await this.connection.call("resume", scope);
  }

  reload(): Promise<{ policy: string | null; resetLimits: string[] }> {
    return this.connection.call("reload", {});
  }

  status(): Promise<Wire.Status> {
    return this.connection.repeatable("status", {});
  }

  tally(query: Wire.TallyQuery): Promise<Wire.Tally> {
    return this.connection.repeatable("tally", query);
  }

  limits(): Promise<{ limits: Wire.Limit[] }> {
    return this.connection.repeatable("limits", {});
  }

  override close(): void {
    this.#closing.abort();
    super.close();
  }
}

export function connectAdmin(options: ConnectOptions = {}): Admin {
  return new Admin(findEndpoint("admin", options));
}
