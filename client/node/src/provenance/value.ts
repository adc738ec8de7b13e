// Any value, made fit to be observed. What cannot be sent whole is marked partial, and the broker
// then holds the calls that the missing part could have changed.
import { encodeMessage, MAX_VALUES, type Json } from "../wire.js";

/** As much as the broker reads of one value. */
const MAX_CHARACTERS = 2 * 1024 * 1024;
/** Stands for the keys around the value, which count towards a message's limits. */
const ENVELOPE = Array<string>(32).fill(" ".repeat(64));

/** The value as a model would be shown it. `hear` is given each text and number on the way. */
function toJson(value: unknown, hear?: (word: string | number) => void): Json {
  const text = JSON.stringify(value, (_, given: unknown) => {
    const item = typeof given === "bigint" ? String(given) : given;
    const clean = typeof item === "string" ? item.toWellFormed() : item;
    if (typeof clean === "string" || Number.isFinite(clean)) hear?.(clean as string | number);
    return clean;
  }) as string | undefined;
  return JSON.parse(text ?? "null") as Json;
}

/** Its texts and numbers, as far as they can be reached and fit in one message. */
export function wordsOf(value: unknown): (string | number)[] {
  const words: (string | number)[] = [];
  let room = MAX_CHARACTERS;
  try {
    toJson(value, (word) => {
      if (room <= 0 || words.length >= MAX_VALUES / 2) throw new RangeError("full");
      words.push(typeof word === "string" ? cut(word, room) : word);
      room -= String(word).length;
    });
  } catch {
    // Full, or a cycle: the words so far are all that can be had.
  }
  return words;
}

/** Cuts between words, since the start of an address must not vouch for a shorter one. */
function cut(text: string, most: number): string {
  return text.length <= most ? text : text.slice(0, Math.max(0, text.lastIndexOf(" ", most)));
}

export function fitValue(value: unknown): { value: Json; partial?: true } {
  try {
    const json = toJson(value);
    encodeMessage([ENVELOPE, [{ json }]]);
    return { value: json };
  } catch {
    return { value: wordsOf(value), partial: true };
  }
}
