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

  constructor(params: Params, screen: Screen | undefined, repair: boolean) {
    this.call = ModelCall.of(params);
    this.screen = screen;
    this.#json = wantsJson(params);
    this.repairs = this.#json && repair;
  }

  filterFor(type: "text" | "reasoning"): TextFilter | undefined {
    const { screen } = this;
    if (type === "reasoning" || !this.#json) return screen?.stream();
    if (!screen) return this.repairs ? this.#repairer() : undefined;
    return holding(async (written) => {
      const text = this.repairs ? await applyFilter(this.#repairer(), written) : written;
      return isJson(text) ? screen.json(text) : screen.text(text);
    });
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
      if (outcome) void this.call.note(`repair.${outcome}`);
      return text;
    };
    return { push: (piece) => repairer.push(piece), end };
  }
}

export async function applyFilter(filter: TextFilter | undefined, text: string): Promise<string> {
  return filter ? filter.push(text) + (await filter.end()) : text;
}
