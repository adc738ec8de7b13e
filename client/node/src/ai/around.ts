import type { Ending, Middleware, Params, StreamPart } from "./sdk.js";

/** How a model call ended. A stream can hold both an error and an ending. */
export interface End {
  ending?: Ending;
  failure?: { error: unknown };
  /** The provider had begun to stream its answer. */
  streamed?: boolean;
}

type OnEnd = (end: End) => Promise<void> | undefined;

function brokenOff(): End["failure"] {
  return { error: new DOMException("the stream did not finish", "AbortError") };
}

/** Calls `onEnd` once, and before the reader can learn of the end, however that comes. */
function observeStream(source: ReadableStream<StreamPart>, onEnd: OnEnd) {
  const reader = source.getReader();
  let failure: End["failure"];
  let ended: Promise<void> | undefined;
  let cancelled = false;
  const end = (how: End) => (ended ??= Promise.resolve(onEnd({ ...how, streamed: true })));
  return new ReadableStream<StreamPart>({
    async pull(controller) {
      const { done, value } = await reader.read().catch(async (error: unknown) => {
        await end({ failure: { error } });
        throw error;
      });
      if (done) await end({ failure: failure ?? brokenOff() });
      else if (value.type === "error") failure ??= { error: value.error };
      else if (value.type === "finish") await end({ ending: value, failure });
      if (cancelled) return;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel(reason) {
      cancelled = true;
      await Promise.all([end({ failure: failure ?? brokenOff() }), reader.cancel(reason)]);
    },
  });
}

/** A middleware that acts before a call and at its end, the same for whole and streamed answers. */
export function around(begin: (params: Params) => Promise<OnEnd>): Middleware {
  async function start<Result>(params: Params, invoke: () => PromiseLike<Result>) {
    const onEnd = await begin(params);
    try {
      return { onEnd, result: await invoke() };
    } catch (error) {
      await onEnd({ failure: { error } });
      throw error;
    }
  }
  return {
    async wrapGenerate({ params, doGenerate }) {
      const { onEnd, result } = await start(params, doGenerate);
      await onEnd({ ending: result });
      return result;
    },
    async wrapStream({ params, doStream }) {
      const { onEnd, result } = await start(params, doStream);
      return { ...result, stream: observeStream(result.stream, onEnd) };
    },
  };
}
