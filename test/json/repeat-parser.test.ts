import fc from "fast-check";
import { expect, test } from "vitest";
import { RepeatParser } from "../../src/json/repeat-parser.ts";
import { quoteJson } from "../../src/json/stringify-json.ts";

function outcome(parse: () => unknown) {
  try {
    return structuredClone(parse());
  } catch {
    return "not JSON";
  }
}

test("reads what JSON.parse reads and refuses what it refuses, once it has learnt a shape", () => {
  const leaf = fc.oneof(
    fc.string({ unit: "binary" }).map((text) => JSON.stringify(text)),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
    fc.constantFrom("null", "[]", '"\\u00e9\\/"', '"\\x"', '"a\tb"', "01", "1.", "-", "1e400", '"a","b":"c"', '"open'),
  );
  const parser = new RepeatParser();
  const text = (a: string, b: string, c: string) =>
    `{"id": ${a},"2":[${b},{"1":"(fixed) $^","__proto__":${c}}],"n":7,"n":8,"ok":true}\r`;
  const learnt = new Set(
    Array.from({ length: 1000 }, (_, n) => parser.parse(text(`"${n}"`, `${n}`, `"x${n}"`))).slice(-10),
  );
  expect(learnt.size).toBe(1);
  const fitted: [joined: string, line: string][] = [];
  fc.assert(
    fc.property(leaf, leaf, leaf, (a, b, c) => {
      for (const line of [text(a, "1", '"x"'), text('"a"', b, '"x"'), text(a, b, c)]) {
        expect(outcome(() => parser.parse(line))).toEqual(outcome(() => JSON.parse(line)));
        if (parser.fit) fitted.push([String.raw({ raw: parser.fit.fixed }, ...parser.fit.own), line]);
      }
    }),
    { seed: 1, numRuns: 1500 },
  );
  expect(fitted.length).toBeGreaterThan(500);
  expect(fitted.filter(([joined, line]) => joined !== line)).toEqual([]);
});

test("quotes any text as JSON.stringify does, but well formed and safe on one line", () => {
  const unit = fc.constantFrom(
    '"',
    "\\",
    "\n",
    "\0",
    "\x7f",
    "a",
    "é",
    "\u0085",
    "\u2028",
    "\u2029",
    "\ud83c",
    "\udf75",
  );
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const expected = JSON.stringify(text.toWellFormed())
        .replaceAll("\u0085", "\\u0085")
        .replaceAll("\u2028", "\\u2028")
        .replaceAll("\u2029", "\\u2029");
      expect(quoteJson(text)).toBe(expected);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
