import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { compileDetectors } from "../dist/ai/detectors.js";
import { JsonRepairer } from "../dist/ai/json-repair.js";
import { Redactor } from "../dist/ai/redactor.js";
import { compileRails, Screen } from "../dist/ai/screen.js";
import { seeded } from "./support/broker.js";

const redactor = ({ underMode, ...guardrails }) =>
  new Redactor(compileDetectors(guardrails, underMode), () => {});
const redact = (text, guardrails = { pii: {} }) => redactor(guardrails).end(text);

function cut(text, { pick }) {
  const pieces = [];
  for (let at = 0; at < text.length; at += pieces.at(-1).length) {
    pieces.push(text.slice(at, at + pick([1, 1, 2, 5, 40])));
  }
  return pieces;
}

const PERSONAL = [
  ...["ann@example.com", "a.b+c@mail.example.co.uk", "zoë@bücher.example"],
  ...["4111111111111111", "4111 1111 1111 1111", "5500-0000-0000-0004", "3782 822463 10005"],
  ...["123-45-6789", "123 45 6789"],
  ...["(415) 555-0132", "415.555.0132", "+1 415 555 0132", "+44 20 7946 0958", "+14155550132"],
];
const HARMLESS = [
  ...["4111 1111 1111 1112", "0.4111111111111111", "000-12-3456", "123456789", "1735689600000"],
  ...["2026-01-31", "192.168.100.200", "pkg@1.2.3", "@handle", "+5", "1,234,567,890"],
  ...["db/20250314120004_add_index.sql", "20250314120004", "order_4111111111111111"],
  ...["4111111111111111_backup", "ab4111111111111111cd", "v2-4111111111111111"],
  ...["a0000000-4111-1111-1111-1111abcdef12", "4111111111111111-add-index"],
];
const DISGUISED = [
  ...["se\u200bcr\u00adet", "s\u0435\u0441ret", "ＳＥＣＲＥＴ", "𝐬𝐞𝐜𝐫𝐞𝐭", "ЅΕСRΕΤ"],
  `sec${"\u200d\u{e0041}".repeat(150)}ret`,
];

describe("detectors", () => {
  it("find the forms that the manual lists", () => {
    for (const text of PERSONAL) assert.equal(redact(`is (${text}).`), "is ([redacted]).", text);
    assert.equal(redact("4111 1111 1111 1111 123"), "[redacted] 123");
    assert.equal(redact("card 2 4111 1111 1111 1111"), "card 2 [redacted]");
  });

  it("find a card next to what is no name", () => {
    const card = "4111111111111111";
    for (const text of [
      "卡号#です",
      "_#_",
      "card=#&x",
      "a\\n#",
      "#-12/27",
      "#--thanks",
      "/pay/#.",
    ]) {
      assert.equal(redact(text.replace("#", card)), text.replace("#", "[redacted]"));
    }
    assert.equal(redact("Visa4111 1111 1111 1111, 2223003122003222"), "Visa[redacted], [redacted]");
  });

  it("see keywords through invisible and look-alike characters, and change nothing else", () => {
    const keywords = { deny: ["secret", "Νερό", "кот", "van"], action: "redact" };
    for (const word of [...DISGUISED, "ΝΕΡΌ", "νερό", "KOT", "кoт", "νaΝ"]) {
      assert.equal(redact(`ﬁ\u200b да ${word} 😀`, { keywords }), "ﬁ\u200b да [redacted] 😀", word);
    }
  });

  it("leave look-alikes", () => {
    for (const text of HARMLESS) assert.equal(redact(text), text);
  });

  it("take keywords as plain text, in any case, spacing or Unicode form", () => {
    const keywords = { deny: ["c++", "top", "top secret", "café"], action: "redact" };
    const text = "C++ cc TOP\r\n  Secret cafe\u0301";
    assert.equal(redact(text, { keywords }), "[redacted] cc [redacted] [redacted]");
  });

  it("give the same text however a stream is cut, in whole characters", () => {
    const source = seeded(2);
    const words = [
      ...PERSONAL,
      ...HARMLESS,
      ...DISGUISED,
      "ﬁ",
      "top secret",
      "K-77",
      "😀",
      "x".repeat(70),
    ];
    const keywords = { deny: ["top secret", "example", "secret"], action: "redact" };
    const pattern = { name: "key", pattern: /\bK-\d{1,4}\b|z*/u, action: "redact", maxLength: 8 };
    for (let round = 0; round < 400; round++) {
      const guardrails = source.pick([
        { pii: {}, keywords },
        { pii: { kinds: ["card"] } },
        { keywords, underMode: true },
        { keywords, patterns: [pattern] },
      ]);
      const word = () => source.pick(words) + source.pick([" ", " ", "", "-", "\n"]);
      const text = Array.from({ length: 40 }, word).join("");
      const stream = redactor(guardrails);
      const early = cut(text, source).map((piece) => stream.push(piece));
      assert.ok(early.join("") !== "" && early.every((piece) => piece.isWellFormed()));
      assert.equal(early.join("") + stream.end(), redact(text, guardrails));
    }
  });
});

describe("JSON repair", () => {
  function repair(pieces) {
    const repairer = new JsonRepairer();
    const early = pieces.map((piece) => repairer.push(piece)).join("");
    const { text, outcome } = repairer.end();
    return { early, text: early + text, outcome };
  }
  const value = { a: [1, {}, "x,]"], b: "```" };
  const BROKEN = [
    '```json\n{"a":[1,{},"x,]"],"b":"```"}\n```',
    '\ufeff```JSON\r\n{"a":[1,{},"x,]",],"b":"```",}\r\n```\r\nAnything else?',
    'Here [1] it is: {"a":[1,{},"x,]"],"b":"```"} Enjoy {it}.',
    'Use {braces}:\n```\n{"a":[1,{},"x,]"],"b":"```"}\n```',
    "{a: [1, {}, 'x,]'], b: '```'}",
    '{"a":[1 {},"x,]"] // list\n"b":"```"',
  ];

  it("mends fences, prose, commas, quotes, comments and a missing brace, whole or cut", () => {
    const source = seeded(3);
    for (const text of BROKEN) {
      for (const pieces of [[text], [...text], cut(text, source)]) {
        const { text: mended, outcome } = repair(pieces);
        assert.deepEqual([JSON.parse(mended), outcome], [value, "success"], text);
      }
    }
  });

  it("passes valid JSON on as it comes, unchanged", () => {
    for (const text of [
      JSON.stringify(value),
      JSON.stringify([value, [], -1.5e30, null], null, 2),
    ]) {
      assert.deepEqual(repair([...text]), { early: text, text, outcome: undefined });
    }
    assert.equal(repair(['{"a":1,"b":2']).early, '{"a":1');
  });

  it("does not invent JSON, or drop some", () => {
    for (const text of ["I cannot help with that.", '{"a":1}, "b":2}', '{"a":1}\n{"a":2}']) {
      const { text: kept, outcome } = repair([...text]);
      assert.deepEqual([kept, outcome], [text, "failed"]);
    }
  });
});

it("keys that are redacted alike all keep their values", async () => {
  const screen = new Screen(compileRails("output", { guardrails: { output: { pii: {} } } }));
  const owed = {
    "ann@example.com": 1,
    "bo@example.com": { "cy@example.com": "{" },
    "di@example.com": 3,
  };
  assert.deepEqual(await screen.value(owed), {
    "[redacted]": 1,
    "[redacted] 2": { "[redacted]": "{" },
    "[redacted] 3": 3,
  });
});
