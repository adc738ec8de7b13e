import { newRequestId } from "callwarden";

/** A shielded model with a request and session of its own. `replies` is a script, or a model. */
export function setUpShield(broker, sdk, run, options, replies = ["ok"], script = {}) {
  const inner = Array.isArray(replies) ? sdk.model(replies, script) : replies;
  const model = sdk.shield(inner, { warden: broker.warden, ...options });
  const id = newRequestId();
  const aiShield = { requestId: id, sessionId: id, userId: "u" };
  const settings = { model, providerOptions: { aiShield }, maxOutputTokens: 100 };
  const trail = () => broker.trail(id);
  return {
    id,
    inner,
    settings,
    trail,
    ask: (extra) => run({ ...settings, ...extra }),
    askWith: (more, extra) =>
      run({ ...settings, providerOptions: { aiShield: { ...aiShield, ...more } }, ...extra }),
    types: async () => (await trail()).map((row) => row.type),
    /** What the session has spent or reserved, as the broker would count it for the next call. */
    async spent() {
      const probe = { model: "probe", sessionId: id, risk: { amount: 1, currency: "USD" } };
      const refusal = await broker.warden.check({ ...probe, options: { maxCostPerSession: 0 } });
      return refusal.limit.used;
    },
  };
}
