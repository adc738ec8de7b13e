import { Answer, applyFilter } from "./answer.js";
import type { ShieldOptions } from "./options.js";
import { compileRails, Screen } from "./screen.js";
import { tokensOf, type Generated, type Middleware, type Params } from "./sdk.js";
import { StreamFilter } from "./stream-filter.js";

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
  answer.textParts = 1;
  result.structuredOutputText &&= await applyFilter(
    answer.filterFor("text"),
    result.structuredOutputText,
  );
  // The provider's own body holds the text unscreened.
  if (answer.screen) result.response &&= { ...result.response, body: undefined };
  return result;
}

/** Repairs and screens an answer, with the same filters whether it is whole or streamed. */
export function outputGuards(options: ShieldOptions): Middleware {
  const { output = {} } = options.guardrails ?? {};
  const rails = compileRails("guardrails.output", output, "repair");
  const { repair = true } = output;
  if (typeof repair !== "boolean") throw new TypeError("repair must be true or false");
  const answerTo = (params: Params) => new Answer(params, rails && new Screen(rails), repair);
  return {
    async wrapGenerate({ params, doGenerate }) {
      const generated = await doGenerate();
      const answer = answerTo(params);
      try {
        return await filterGenerated(answer, generated);
      } catch (error) {
        answer.call.withheldTokens = tokensOf(generated);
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
