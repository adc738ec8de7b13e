import { Answer, applyFilter } from "./answer.js";
import { Screen, type Rails } from "./screen.js";
import type { Generated, Middleware, Params } from "./sdk.js";
import { StreamFilter } from "./stream-filter.js";
import { tokensOf } from "./usage.js";

async function filterGenerated(answer: Answer, generated: Generated): Promise<Generated> {
  const result = { ...generated, content: [...generated.content] };
  answer.ending = generated;
  answer.textParts = result.content.filter((part) => part.type === "text").length;
  for (const [index, part] of result.content.entries()) {
    if (part.type !== "text" && part.type !== "reasoning") continue;
    result.content[index] = {
      ...part,
      text: await applyFilter(answer.filterFor(part.type), part.text),
    };
  }
  result.structuredOutputText &&= await answer.replaceText(result.structuredOutputText);
  await answer.judge();
  // The provider's own body holds the text unscreened.
  if (answer.screen) result.response &&= { ...result.response, body: undefined };
  return result;
}

/** Repairs and screens an answer, with the same filters whether it is whole or streamed. */
export function outputGuards(rails: Rails | undefined): Middleware {
  const answerTo = (params: Params) => new Answer(params, rails && new Screen(rails));
  return {
    async wrapGenerate({ params, doGenerate }) {
      const generated = await doGenerate();
      const answer = answerTo(params);
      try {
        return await filterGenerated(answer, generated);
      } catch (error) {
        answer.call.withheld = { error, tokens: tokensOf(generated) };
        throw error;
      } finally {
        answer.noteFindings();
      }
    },
    async wrapStream({ params, doStream }) {
      const result = await doStream();
      const answer = answerTo(params);
      if (!answer.screen && !answer.repairs) return result;
      return {
        ...result,
        stream: result.stream.pipeThrough(new TransformStream(new StreamFilter(answer))),
      };
    },
  };
}
