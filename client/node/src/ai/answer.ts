import { ModelCall } from "./call.js";
import { isJson, JsonRepairer } from "./json-repair.js";
import { holding, type Screen, type TextFilter } from "./screen.js";
import { reasonOf, wantsJson, type Ending, type Params } from "./sdk.js";

/** After these the text is not a whole answer, and a repair would only make it look like one. */
const UNFINISHED = ["length", "content-filter", "error", "tool-calls"];

/** Makes the filters for the texts of one answer. */
export class Answer {
  readonly call: ModelCall;
  readonly screen: Screen | undefined;
  readonly repairs: boolean;
  readonly #json: boolean;
  ending: Ending | undefined;
  /** JSON that is spread over several parts cannot be mended one part at a time. */
  textParts = 0;
  /** The JSON before it was screened. A schema judges this, since a marker is no valid address. */
  #unscreened = "";

  constructor(params: Params, screen: Screen | undefined) {
    this.call = ModelCall.of(params);
    this.screen = screen;
    this.repairs = this.call.context.repair !== undefined;
    this.#json = this.repairs || wantsJson(params);
  }

  filterFor(type: "text" | "reasoning"): TextFilter | undefined {
    const { screen } = this;
    if (type === "reasoning" || !this.#json) return screen?.stream();
    const repairer = this.repairs ? this.#repairer() : undefined;
    if (!screen && !this.call.context.repair?.findFlaw) return repairer;
    return holding(async (written) => {
      const text = await applyFilter(repairer, written);
      this.#unscreened += text;
      if (!screen) return text;
      return isJson(text) ? screen.json(text) : screen.text(text);
    });
  }

  /** Filters a text that stands for the whole answer, in place of its parts. */
  replaceText(text: string): Promise<string> {
    this.textParts = 1;
    this.#unscreened = "";
    return applyFilter(this.filterFor("text"), text);
  }

  /** Once all the text has passed the filters. */
  async judge(): Promise<void> {
    const { call } = this;
    const findFlaw = call.context.repair?.findFlaw;
    if (findFlaw) {
      const flaw = await findFlaw(this.#unscreened);
      // A schema's complaint may quote the answer.
      call.flaw = flaw && (this.screen?.mask(flaw) ?? flaw);
    } else if (call.mending) {
      void call.note(`repair.${call.mending}`);
    }
  }

  noteFindings(): void {
    this.call.noteFindings("output", this.screen?.takeFindings() ?? []);
  }

  #repairer(): TextFilter {
    const repairer = new JsonRepairer();
    const end = () => {
      const whole = this.ending && !UNFINISHED.includes(reasonOf(this.ending));
      if (!whole || this.textParts > 1) return repairer.rest();
      const { text, outcome } = repairer.end();
      this.call.mending = outcome;
      return text;
    };
    return { push: (piece) => repairer.push(piece), end };
  }
}

export async function applyFilter(filter: TextFilter | undefined, text: string): Promise<string> {
  return filter ? filter.push(text) + (await filter.end()) : text;
}
