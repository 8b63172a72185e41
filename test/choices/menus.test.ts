import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isUnfinished, judge, tidyText } from "../../src/answers/judge.ts";
import { firstMenu, type Menu, roundsOf } from "../../src/definition/choices/choice-menus.ts";
import { stringifyJson } from "../../src/json/stringify-json.ts";
import type { PlannedChunk } from "../../src/plan/render/plan-chunk.ts";
import { RequestCollector } from "../../src/plan/render/request-collector.ts";
import { sampleTokens } from "../../src/plan/render/sample-tokens.ts";
import { answer, compiled, flatList, optionsIn, pathList } from "./lists.ts";

/** Gives every option of every round as an answer. Schemas go through JSON, as a plan's do. */
function descendAll(list: string[]) {
  const { request } = compiled({ choose_from: list });
  const ends: { line: string; tokens: number[] }[] = [];
  const branches: string[] = [];
  const faults: unknown[] = [];
  function descend(chosen: string | undefined, before: number[]) {
    const asked = request(chosen);
    const schema = JSON.parse(JSON.stringify(asked.schema));
    const tokens = [...before, sampleTokens(asked.body)];
    for (const given of optionsIn(asked).map(answer)) {
      const [text, fault] = [tidyText(given, schema), judge(given, schema)];
      if (fault) faults.push(fault);
      if (!isUnfinished(given, schema)) ends.push({ line: text, tokens });
      else if (branches.push(text)) descend(text, tokens);
    }
  }
  descend(undefined, []);
  expect(faults).toEqual([]);
  const rounds = Math.max(...ends.map(({ tokens }) => tokens.length));
  return { ends, branches, rounds, lines: ends.map(({ line }) => line).sort() };
}

describe("going down a tree", () => {
  test("every line is reached once, within the stated rounds, and nothing else is a result", () => {
    const plain = ["Tools", "tools", "Garden furniture and parasols", "Sägen", "Kitchen", "Toys & Games"];
    const odd = ["...", "Tools (in general)", '12" pans', "{{Name}}", "$&", "a\\b", ">", "...*"];
    const path = fc.array(fc.constantFrom(...plain, ...plain, ...odd), { minLength: 1, maxLength: 7 });
    const paths = fc.array(path, { minLength: 1, maxLength: 2500, size: "max" });
    const seenRounds = new Set<number>();
    const property = fc.property(paths, fc.boolean(), fc.boolean(), (drawn, hasIds, hasOneRoot) => {
      const list = drawn.map(
        (names, nth) => `${hasIds ? `${nth} - ` : ""}${hasOneRoot ? "All > " : ""}${names.join(" > ")}`,
      );
      const { lines, branches, rounds } = descendAll(list);
      const distinct = new Set(list);
      expect(lines).toEqual([...distinct].sort());
      expect(branches.filter((text) => distinct.has(text))).toEqual([]);
      expect(rounds).toBe(roundsOf(firstMenu(list) as Menu));
      seenRounds.add(rounds);
    });
    fc.assert(property, { seed: 17, numRuns: 40 });
    expect([...seenRounds].sort()).toEqual([1, 2, 3]);
  });

  test("a tree of Google's size costs under a tenth of its list, and no round is much larger than the first", () => {
    const list = pathList([21, 9, 7, 3]);
    const { ends, rounds } = descendAll(list);
    expect([ends.length, rounds]).toEqual([5502, 3]);
    const dearest = Math.max(...ends.map(({ tokens }) => tokens.reduce((sum, each) => sum + each)));
    expect(dearest).toBeLessThan(sampleTokens(list) / 10);
    expect(Math.max(...ends.flatMap(({ tokens }) => tokens.map((each) => each / (tokens[0] ?? 0))))).toBeLessThan(1.5);
  });

  test("a taxonomy's heading, ids, blank lines and repeats do not change what the model is asked", () => {
    const list = pathList([8, 8, 4]);
    const google = list.map((path, nth) => `${nth} - ${path}`);
    const shopify = list.map((path, nth) => `${`gid://shopify/TaxonomyCategory/ap-${nth}`.padEnd(37)}: ${path}`);
    for (const lines of [google, shopify]) {
      const saved = ["\ufeff# Taxonomy_Version: 2021", "", ...lines.map((line) => `${line}\r`), ...lines, " "];
      expect(compiled({ choose_from: saved }).request().body).toEqual(compiled({ choose_from: list }).request().body);
      expect(descendAll(saved).lines).toEqual(lines.toSorted());
    }
  });

  test("a round has one schema for all rows, and only a branch has a next round", () => {
    const list = pathList([20, 20]);
    const { request } = compiled({ choose_from: list });
    const [branch] = descendAll(list).branches;
    expect(request(branch, "mug").schema).toBe(request(branch, "lamp").schema);
    expect(request(branch, "mug")).toEqual(compiled({ choose_from: [...list] }).request(branch, "mug"));
    expect(() => request(list[0])).toThrow("is no branch");
  });

  test.each([
    ["a short list of paths", pathList([5, 5]), 1, []],
    ["a long flat list with a few paths", [...flatList(500), ...pathList([2, 2])], 1, []],
    ["paths nearly all in one branch", [...flatList(500, (nth) => `A > Brand ${nth}`), "B"], 1, []],
    ["branches too wide for an enum", pathList([6, 300]), 2, ["long_choices"]],
    ["a very long flat list", flatList(6000), 1, ["long_choices"]],
  ])("%s", (_, list, rounds, warnings) => {
    expect(descendAll(list)).toMatchObject({ rounds, lines: list.toSorted() });
    expect(compiled({ choose_from: list }).found).toEqual(warnings);
  });
});

describe("an answer", () => {
  const { schema } = compiled({ choose_from: ["Red", "IT", "it", '12"', "12", "'Tis'", "Crème", "# 2"] }).request();

  test.each([
    [answer("Red"), "Red"],
    [answer("  rED\n"), "Red"],
    [answer("“Red”"), "Red"],
    [answer("it"), "it"],
    [answer('12"'), '12"'],
    [answer("'tis'"), "'Tis'"],
    [answer("Cre\u0300me"), "Crème"],
    [answer("# 2"), "# 2"],
    [{ text: "12" }, "12"],
    [{ text: '"red"\n' }, "Red"],
    [{ text: '<think>Hm.</think>```json\n{"choice":"IT"}\n```' }, "IT"],
  ])("%j is the line %s", (given, line) => {
    expect([judge(given, schema), tidyText(given, schema), isUnfinished(given, schema)]).toEqual([
      undefined,
      line,
      false,
    ]);
  });

  test.each([
    ...["It", "Reds", "Red.", "Red, it", "Creme", "", null, ["Red"], "constructor"].map(answer),
    { text: "null" },
    { text: "It is Red" },
    { text: '[{"name":"search"}]', isToolCall: true },
  ])("%j is not a choice", (given) => {
    expect([judge(given, schema)?.code, isUnfinished(given, schema)]).toEqual(["not_a_choice", false]);
  });
});

describe("a list in the prefix", () => {
  const choose_from = flatList(500);
  const list = expect.stringMatching(/^Give as .* 500 lines:\nBrand 0\n.*\nBrand 499$/s);
  const bodyOf = (step: object) => {
    const { body, sent = body } = compiled({ choose_from, system: "For {{Name}}.", ...step }).request();
    return JSON.parse(stringifyJson(sent));
  };
  const breakpoint = { prompt_cache_breakpoint: { mode: "explicit" } };
  const rest = "\n\nFor Oak stool.";

  test("is what an enum cannot be: too many values, too much text, or a quote", () => {
    const hasEnum = (lines: string[]) => JSON.stringify(bodyOf({ choose_from: lines })).includes('"enum"');
    const lists = [flatList(120), flatList(121), flatList(20, (nth) => `${nth}`.padEnd(300, "x")), ['12"', "14"]];
    expect(lists.map(hasEnum)).toEqual([true, false, false, false]);
  });

  test("is marked for the cache where a provider needs that, ahead of the row's own system text", () => {
    expect(bodyOf({}).input).toEqual([
      {
        role: "developer",
        content: [
          { type: "input_text", text: list, ...breakpoint },
          { type: "input_text", text: rest },
        ],
      },
      { role: "user", content: "Oak stool" },
    ]);
    expect(bodyOf({ endpoint: "chat" }).messages).toEqual([
      {
        role: "system",
        content: [
          { type: "text", text: list, ...breakpoint },
          { type: "text", text: rest },
        ],
      },
      { role: "user", content: "Oak stool" },
    ]);
    expect(bodyOf({ model: "claude-haiku-5-5" }).system).toEqual([
      { type: "text", text: list, cache_control: { type: "ephemeral" } },
      { type: "text", text: rest },
    ]);
  });

  test("is plain text where caching needs no mark", () => {
    const text = expect.stringMatching(/^Give as .*\nBrand 499\n\nFor Oak stool\.$/s);
    expect(bodyOf({ model: "gpt-5.4" })).toMatchObject({ instructions: text, input: "Oak stool" });
    expect(bodyOf({ model: "gemini-3.1-flash-lite" }).systemInstruction).toEqual({ parts: [{ text }] });
  });

  test("is cached together with a system text that has no templates", () => {
    expect(bodyOf({ model: "claude-haiku-5-5", system: "Be brief." }).system).toMatchObject([
      { text: expect.stringMatching(/^Be brief\.\n\nGive as .*Brand 499$/s), cache_control: {} },
    ]);
  });
});

test("a plan keeps the schema of every menu, however many there are", async () => {
  const menus = flatList(1100).map((line) => compiled({ choose_from: [line] }).request().schema);
  const schemas = menus.map((schema) => JSON.stringify(schema));
  const chunk = { schemas, routes: [], records: new Uint32Array(), imageStamps: [], images: [] };
  const collector = new RequestCollector("job", undefined, "");
  await collector.add(chunk as unknown as PlannedChunk, [], []);
  expect((await collector.finish([], [])).schemas).toEqual([{}, ...menus]);
});
