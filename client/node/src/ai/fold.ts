// Reads a text as a person sees it: invisible characters go, and letters that look alike become one.

const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;

/** Cyrillic, Greek and rare Latin letters whose small or capital form passes for a plain one. */
const LOOK_ALIKES = {
  ...{ a: "аαɑ", b: "вβь", c: "сϲ", d: "ԁ", e: "еε", g: "ɡ", h: "нһ", i: "іιıӏ", j: "јϳ" },
  ...{ k: "кκ", m: "мμ", o: "оοօ", p: "рρ", q: "ԛ", s: "ѕ", t: "тτ", v: "ѵ", w: "ԝ" },
  ...{ x: "хχ", y: "уү", z: "ζ" },
};
const PLAIN = new Map(
  Object.entries(LOOK_ALIKES).flatMap(([plain, others]) =>
    Array.from(others, (other) => [other, plain] as const),
  ),
);

/** These Greek letters pass for one letter as capitals and another when small, so they stay. */
const AMBIGUOUS: Record<string, string> = { h: "η", n: "ην", u: "υ", v: "ν", y: "υ" };

function foldCharacter(character: string): string {
  if (character < "\x80") return character;
  if (INVISIBLE.test(character)) return "";
  const lower = PLAIN.get(character.toLowerCase()) ?? character.normalize("NFKC").toLowerCase();
  return PLAIN.get(lower) ?? lower;
}

/** A text to search, and the way between its positions and those of the original. */
export interface View {
  text: string;
  indexOf(original: number): number;
  startOf(index: number): number;
  endOf(index: number): number;
}

export function unfolded(text: string): View {
  const same = (index: number) => index;
  return { text, indexOf: same, startOf: same, endOf: same };
}

export function fold(original: string): View {
  if (!/[^\0-\x7f]/.test(original)) return unfolded(original);
  let text = "";
  let at = 0;
  const starts: number[] = [];
  for (const character of original) {
    text += foldCharacter(character);
    while (starts.length < text.length) starts.push(at);
    at += character.length;
  }
  const startOf = (index: number) => starts[index] ?? original.length;
  return {
    text,
    startOf,
    indexOf: (position) => starts.findLastIndex((start) => start < position) + 1,
    endOf(index) {
      const last = startOf(index - 1);
      return last + ((original.codePointAt(last) ?? 0) > 0xffff ? 2 : 1);
    },
  };
}

/** The source of a pattern that finds `word` in a folded text. */
export function literal(word: string): string {
  return fold(word)
    .text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/[hnuvy]/gi, (letter) => `[${letter}${AMBIGUOUS[letter.toLowerCase()]}]`);
}

/** Where the last `count` visible characters before `end` begin; 0 if there are fewer. */
export function stepBack(text: string, end: number, count: number): number {
  if (count >= end) return 0;
  let at = end;
  for (let left = count; left > 0 && at > 0;) {
    const size = (text.codePointAt(at - 2) ?? 0) > 0xffff ? 2 : 1;
    at -= size;
    if (text.charCodeAt(at) < 0x80 || !INVISIBLE.test(text.slice(at, at + size))) left--;
  }
  return at;
}
