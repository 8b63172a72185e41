import { readdirSync, writeFileSync } from "node:fs";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { finishedShop, IDENTITIES, items, named, OTHER_PROMPT } from "../cells/shop.ts";
import { sheetData, workbookParts, zipped } from "../formats/make-workbook.ts";
import { csvOf, editor } from "./editor.ts";

const ROWS = named({ A: "mug", B: "lamp", C: "rug" });
const SCHEMA = {
  type: "object",
  properties: {
    title: { type: "string" },
    grams: { type: "number" },
    fragile: { type: "boolean" },
    size: { enum: ["S", "M", "L", "XL"] },
    tags: { type: "array", items: { type: "string" } },
  },
};

async function edited(...given: Parameters<typeof finishedShop>) {
  const job = await finishedShop(...given);
  return { ...job, ...editor(job) };
}

describe("import", () => {
  test.each([
    ["windows-1251", "gr??e 45?60"],
    ["windows-1251", "gro?e 45x60"],
  ])("takes nothing that %s lost for an edit, as in %s, and finds a key that lost a letter", async (encoding, lost) => {
    const job = await edited(named({ A: "Стол größe 45×60", "中-3": "Лампа настольная" }));
    await job.edit({ A: { result: "Стол größe 45×60" } });
    const sheet = job.sheet().map((row) => (row.Label === "A" ? row : { ...row, result: "Моя лампа" }));
    const text = csvOf(sheet).replaceAll("größe 45×60", lost);
    writeFileSync(job.path("saved.csv"), iconv.encode(text, encoding));
    expect(await job.importFile("saved.csv", { encoding })).toMatchObject({
      edits: [{ key: "中-3", after: "Моя лампа" }],
      warnings: [],
    });
  });

  test.each([
    [";", "1.250"],
    [",", "1.000"],
  ])("refuses a number that may be thousands, in a file with %s", async (delimiter, result_grams) => {
    const job = await edited(ROWS, { step: { schema: SCHEMA } });
    writeFileSync(job.path("saved.csv"), csvOf([{ ...job.sheet()[0], result_grams }], delimiter));
    await expect(job.importFile("saved.csv")).rejects.toThrow("could be a fraction or thousands");
  });

  test.each(IDENTITIES)("finds the one change in a sheet that was sorted and filtered, with %s", async (identity) => {
    const job = await edited(ROWS, { identity });
    const imported = await job.edit({ B: { result: "Desk lamp " } }, {}, job.sheet().reverse().slice(0, 2));
    expect(imported).toMatchObject({
      rows: 2,
      cells: 1,
      warnings: [],
      edits: [{ row: 3, column: "result", before: job.before.B, after: "Desk lamp" }],
      status: { state: "finished", pins: { edited: 1 } },
    });
    expect(job.written()).toEqual({ ...job.before, B: "Desk lamp" });
    expect(await job.importFile("edited.csv")).toMatchObject({ cells: 0, edits: [] });
  });

  test("pins nothing in a dry run, or without consent", async () => {
    const job = await edited(ROWS);
    const change = { A: { result: "Mug" } };
    expect(await job.edit(change, { dryRun: true })).toMatchObject({ cells: 0, edits: [{ key: "A" }] });
    await expect(job.edit(change, { yes: false })).rejects.toMatchObject({ code: "needs_consent" });
    await expect(job.edit(change, { yes: false, confirm: () => false })).rejects.toMatchObject({ code: "declined" });
    expect(await job.column()).toEqual(job.before);
  });

  test("finds rows by keys that Excel retyped, and takes no retyping for an edit", async () => {
    const keys = {
      "007": "7",
      "7": "7",
      "4006381333931": "4,00638E+12",
      "4006381333948": "4,00638E+12",
      "3-4": "03. Apr",
    };
    const job = await edited(Object.keys(keys).map((Label, nth) => ({ Label, Name: `${"abcde"[nth]} thing` })));
    await job.edit({ "7": { result: "1.50" }, "3-4": { result: "=1+1" } });
    const typed: Record<string, string> = { "7": "1,5", "007": "Bond", "4006381333948": "Pen", "3-4": "'=1+1" };
    const saved = job.sheet().map((row) => {
      const key = keys[row.Label as keyof typeof keys];
      return { ...row, SKU: key, Label: key, result: typed[row.Label as string] ?? (row.result as string) };
    });
    writeFileSync(job.path("saved.csv"), Buffer.from(`\ufeff${csvOf(saved, ";")}`, "utf16le"));
    const { edits, warnings } = await job.importFile("saved.csv");
    expect([edits.map(({ key }) => key).sort(), warnings]).toEqual([["007", "4006381333948"], []]);
    expect(await job.column()).toEqual({ ...job.before, ...typed, "7": "1.50", "3-4": "=1+1" });
  });

  test("reads a workbook with numbers for keys, and lists the rows that it cannot tell", async () => {
    const job = await edited(named({ "0042": "mug", "01": "lamp", "001": "rug" }));
    const number = (value: number) => `<c><v>${value}</v></c>`;
    const rows = [
      ["result", "SKU"],
      ["Mug", number(42)],
      ["Which?", number(1)],
      ["Gone", "X-1"],
    ];
    writeFileSync(job.path("saved.xlsx"), await zipped(workbookParts({ sheets: { Sheet1: sheetData(rows) } })));
    expect(await job.importFile("saved.xlsx")).toMatchObject({
      edits: [{ key: "0042" }],
      warnings: [
        { code: "unknown_row", row: 4 },
        { code: "ambiguous_row", row: 3 },
      ],
    });
  });

  test("with no key, finds a row by its group once another of its cells has changed", async () => {
    const rows = (Stock: string) =>
      ["A", "A", "B"].map((Label, nth) => ({ Label, Name: `item ${Label}`, Size: `${nth % 2}`, Stock }));
    const job = await edited(rows("2"), { identity: "no key or id", step: { group_by: "Label" } });
    const sheet = job.sheet();
    job.save(rows("1"));
    await job.run();
    expect(await job.edit({ A: { result: "Typed" } }, {}, sheet)).toMatchObject({ cells: 1, warnings: [] });
    expect(await job.column()).toMatchObject({ A: "Typed" });
  });

  test("takes no value that a redo, a new prompt or an edit has since replaced, unless told to", async () => {
    const job = await edited(ROWS);
    const old = job.sheet();
    await job.redo("A");
    await job.define({ prompt: OTHER_PROMPT }).run();
    await job.edit({ B: { result: "First" } });
    const middle = job.sheet();
    await job.edit({ B: { result: "Second" } });
    const imported = await job.edit({ C: { result: "Rug" } }, {}, old);
    expect(imported.edits).toMatchObject([{ key: "C" }]);
    expect(imported.warnings.map(({ code, row }) => [code, row])).toEqual([
      ["earlier_value", 2],
      ["earlier_value", 3],
    ]);
    expect(await job.importSheet(middle)).toMatchObject({ cells: 0 });
    expect(await job.importSheet(old.slice(0, 1), { asIs: true })).toMatchObject({ cells: 1 });
    expect(job.written()).toEqual({ A: job.before.A, B: "Second", C: "Rug" });
  });

  test("keeps the other fields, as they are now, and holds each edit to its type", async () => {
    const job = await edited(ROWS, { step: { schema: SCHEMA } });
    const old = job.sheet();
    await job.define({ prompt: OTHER_PROMPT }).run();
    const { A } = await job.rows();
    const fragile = A?.result_fragile ? "FALSCH" : "WAHR";
    const wrong = {
      A: { result_grams: "heavy" },
      B: { result_size: "XXL" },
      C: { result_tags: "[1]", result_title: "Fine" },
    };
    await expect(job.edit(wrong)).rejects.toMatchObject({
      code: "invalid_edit",
      problems: [{ row: 2, column: "result_grams" }, { row: 3 }, { row: 4, column: "result_tags" }],
    });
    await job.edit({ A: { result_grams: "12,5", result_tags: '["a", "b"]' } }, {}, old);
    await job.edit({ A: { result_fragile: fragile } });
    expect((await job.rows()).A).toEqual({
      ...A,
      result_grams: 12.5,
      result_tags: ["a", "b"],
      result_fragile: !A?.result_fragile,
    });
    expect((await job.status()).pins.edited).toBe(1);
  });

  test("refuses an edit that a code page has cost some characters", async () => {
    const job = await edited(named({ A: "mug \u2714", B: "lamp \u2714" }));
    const saved = job.sheet().map((row) => ({ ...row, result: (row.result as string).replace("\u2714", "?") }));
    expect(await job.importSheet(saved)).toMatchObject({ cells: 0 });
    await expect(job.edit({ A: { result: "A mug ? for tea" } }, {}, saved)).rejects.toMatchObject({
      code: "invalid_edit",
    });
  });

  test("holds a choice to its list", async () => {
    const job = await edited(ROWS, { step: { choose_from: ["Cups", "Lights", "Floors", "Other things"] } });
    await expect(job.edit({ A: { result: "Toys" } })).rejects.toMatchObject({ code: "invalid_edit" });
    const other = job.before.A === "Cups" ? "Lights" : "Cups";
    await job.edit({ A: { result: other.toUpperCase() } });
    expect(job.written().A).toBe(other);
  });

  test("gives an edit to its whole group, and refuses two that disagree", async () => {
    const rows = items(4).map((row, nth) => ({ ...row, Handle: nth < 3 ? "mug" : "rug" }));
    const job = await edited(rows, { step: { group_by: "Handle" } });
    await expect(job.edit({ S0: { result: "One" }, S2: { result: "Two" } })).rejects.toMatchObject({
      code: "conflicting_edits",
      message: expect.stringContaining('row 4, column "result": It has "Two", and row 2 has "One"'),
    });
    expect(await job.edit({ S1: { result: "Mug" }, S2: { result: "Mug" } })).toMatchObject({ cells: 1 });
    job.save(rows.slice(1).reverse());
    expect(await job.run()).toMatchObject({ pins: { edited: 1, stale: 0 } });
    expect(job.written()).toEqual({ S1: "Mug", S2: "Mug", S3: job.before.S3 });
  });

  test("tells identical rows apart by the results that were left alone", async () => {
    const job = await edited(
      [0, 1, 2].map(() => ({ Label: "A", Name: "mug" })),
      { identity: "no key or id" },
    );
    const [first, second, third] = job.sheet() as [{ result: string }, { result: string }, { result: string }];
    await job.importSheet([{ ...second, result: "Mine" }, third, first]);
    expect(job.sheet().map(({ result }) => result)).toEqual([first.result, "Mine", third.result]);
  });

  test("fills a cell that failed, and does not take the blank of one that has been done since", async () => {
    const job = await edited(ROWS);
    job.simulator.inject("row_invalid", { match: "Shout", times: 2 });
    await job.define({ prompt: OTHER_PROMPT }).run();
    const old = job.sheet();
    const [mended, retried] = old.filter(({ result }) => !result).map(({ Label }) => Label) as [string, string];
    await job.edit({ [mended]: { result: "By hand" } });
    job.bought();
    expect(await job.retry()).toMatchObject({ counts: { done: 3 } });
    expect([job.bought().length, job.written()[mended], job.written()[retried]]).toEqual([
      1,
      "By hand",
      expect.stringContaining("Shout"),
    ]);
    expect(await job.importSheet(old)).toMatchObject({ cells: 0, warnings: [] });
  });

  test("reads an output with columns of its own, and refuses a file that is no output", async () => {
    const columns = { Label: "{{SKU}}", Title: "{{result}}", Loud: "{{result | upcase}}" };
    const job = await edited(ROWS, { job: { outputs: [{ path: "job.csv", columns }] } });
    expect(await job.edit({ A: { Title: "Mug" } })).toMatchObject({
      cells: 1,
      warnings: [{ code: "column_not_read", column: "Loud" }],
    });
    expect(job.sheet()[0]).toEqual({ Label: "A", Title: "Mug", Loud: "MUG" });
    await expect(job.importFile("catalog.csv")).rejects.toMatchObject({ code: "not_an_output" });
  });

  test("takes an edit that was made on a row's old values as stale", async () => {
    const job = await edited(ROWS);
    const old = job.sheet();
    job.save(named({ A: "cup", B: "lamp", C: "rug" }));
    await job.run();
    expect(await job.edit({ A: { result: "Mug" } }, {}, old)).toMatchObject({
      warnings: [{ code: "stale_edit", column: "Name" }],
      status: { pins: { stale: 1 } },
    });
  });

  test("takes an output that was edited in place from the copy that a run made of it", async () => {
    const job = await edited(ROWS);
    writeFileSync(
      job.path("job.csv"),
      csvOf(job.sheet().map((row) => (row.SKU === "B" ? { ...row, result: "Lamp" } : row))),
    );
    expect((await job.run()).outputs[0]?.warnings).toMatchObject([{ code: "output_kept", remedy: "import_kept" }]);
    const kept = readdirSync(job.path(".")).find((name) => name.includes(".kept-")) as string;
    const refused = await job.cli("import", "job.yaml", kept);
    expect([refused.code, refused.stderr]).toEqual([
      1,
      expect.stringContaining(`row 3 (B), result\n    - ${job.before.B}\n    + Lamp`),
    ]);
    expect(await job.cli("import", "job.yaml", kept, "--yes", "--json")).toMatchObject({ code: 0, json: { cells: 1 } });
    expect(job.written().B).toBe("Lamp");
  });
});
