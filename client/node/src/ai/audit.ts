import { ModelCall } from "./call.js";
import { around } from "./around.js";
import { reasonOf, type Middleware } from "./sdk.js";
import { tokensOf } from "./usage.js";

/** Logs the start and the end of the real invocation. It does not start unless that is logged. */
export const audit: Middleware = around(async (params) => {
  const call = ModelCall.of(params);
  await call.record("request.start", { metadata: call.context.metadata });
  call.invoked = true;
  const start = performance.now();
  // Not awaited: the settlement that follows on the same connection is, and takes effect after it.
  return ({ ending, failure }) => {
    if (failure) {
      void call.noteFailure("output", failure.error);
    } else if (ending) {
      const tokens = tokensOf(ending);
      void call.note("request.complete", {
        finish_reason: reasonOf(ending),
        usage: tokens && { input_tokens: tokens.input, output_tokens: tokens.output },
        duration_ms: Math.round(performance.now() - start),
      });
    }
    return undefined;
  };
});
