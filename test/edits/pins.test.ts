import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import * as rowmill from "../../src/index.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { answerFor, finishedShop, IDENTITIES, items, named, OTHER_PROMPT, STEP, shop } from "../cells/shop.ts";
import { sheetData, workbookParts, zipped } from "../formats/make-workbook.ts";
import { finishedPipeline, pipeline, STEPS, TEXT } from "../pipelines/pipeline.ts";
import { csvOf, editor } from "./editor.ts";

const ROWS = named({ A: "mug", B: "lamp", C: "rug" });

/** A's result is "Mine". */
async function withEdit(rows = ROWS, setting: Parameters<typeof finishedShop>[1] = {}) {
  const made = await finishedShop(rows, setting);
  const job = { ...made, ...editor(made) };
  await job.edit({ A: { result: "Mine" } });
  return job;
}

describe("a pin", () => {
  test.each(IDENTITIES)("outlives sorting, a trial, a new prompt, clean and a lost plan, with %s", async (identity) => {
    const job = await withEdit(ROWS, { identity });
    job.save([...ROWS].reverse());
    await job.run({ sample: 3, prompt: "Try {{Name}}" });
    expect(job.bought()).toEqual(["Try lamp", "Try rug"]);
    const changed = job.define({ prompt: OTHER_PROMPT });
    expect((await changed.check()).steps).toMatchObject([{ requests: 2, replaces: 2 }]);
    await changed.run();
    await rowmill.clean(undefined, { state: job.path(".rowmill") });
    rmSync(job.path(".rowmill/blobs/plans"), { recursive: true });
    job.save(ROWS);
    expect(await changed.run()).toMatchObject({ counts: { done: 3 }, pins: { edited: 1, stale: 0 } });
    expect([job.bought(), job.written().A]).toEqual([["Shout lamp", "Shout rug"], "Mine"]);
  });

  test("is stale while its row has other values, which exits 2 until it is approved", async () => {
    const job = await withEdit();
    job.save(named({ A: "cup", B: "lamp", C: "rug" }));
    const stale = await job.cli("run", "job.yaml", "--json");
    expect([stale.code, stale.json.pins.stale, job.bought(), job.written().A]).toEqual([2, 1, [], "Mine"]);
    expect(await job.cli("edits", "job.yaml")).toMatchObject({
      code: 2,
      stdout: "A  result  edit, stale, as its row has changed: Mine\n",
    });
    expect(await job.approve({ stale: true })).toMatchObject({
      cells: 1,
      status: { pins: { edited: 1, approved: 1, stale: 0 } },
    });
    expect(await job.cli("run", "job.yaml")).toMatchObject({ code: 0 });
  });

  test.each([
    ["mug", 0],
    ["cup", 1],
  ])("follows a renamed column, which now says %s", async (value, stale) => {
    const job = await withEdit();
    job.save(named({ A: value, B: "lamp", C: "rug" }).map(({ Name, ...rest }) => ({ ...rest, Product: Name })));
    expect(await job.define({ prompt: "Title for {{Product}}" }).run()).toMatchObject({
      pins: { edited: 1, stale, without_row: 0 },
    });
  });

  test("is stale once its row's picture is another", async () => {
    const made = await shop(ROWS.slice(0, 1), { step: { images: "mug.png" } });
    const draw = (prompt: string) =>
      writeFileSync(made.path("mug.png"), imageFor(prompt, { format: "png", width: 64, height: 64 }));
    draw("old");
    await made.run();
    await editor(made).approve({ all: true });
    draw("new");
    await made.run();
    expect(await editor(made).list()).toMatchObject([{ key: "A", changed: "files" }]);
  });

  test("whose row has left is listed, and holds again when the row is back", async () => {
    const job = await withEdit();
    job.save(ROWS.slice(1));
    expect(await job.run()).toMatchObject({ pins: { edited: 0, without_row: 1 } });
    expect(await job.list()).toMatchObject([{ key: "A", state: "without_row", value: "Mine" }]);
    job.save(named({ A: "Mine", B: "lamp", C: "rug" }));
    expect(await job.run()).toMatchObject({ pins: { edited: 1, stale: 0, without_row: 0 } });
  });

  test.each([
    ["no id", (nth: number) => ({ Stock: `${nth % 2}` })],
    ["a column that counts the rows", (nth: number) => ({ ID: `${nth + 1}` })],
    ["SKUs that count up", (nth: number) => ({ SKU: `${nth + 1}` })],
  ])("does not pass to a row that its step cannot tell from its own, with %s", async (_, more) => {
    const rows = [...named({ A: "mug", B: "mug" }), ...named({ A: "cup" })].map((row, nth) => ({
      ...row,
      ...more(nth),
    }));
    const job = await finishedShop(rows, { identity: "no key or id" });
    const person = editor(job);
    await person.importSheet([{ ...person.sheet()[0], result: "Mine" }]);
    job.save(rows.slice(1));
    expect(await job.run()).toMatchObject({ pins: { edited: 0, without_row: 1 } });
    job.save(rows.toReversed());
    await job.run();
    expect(await person.list(true)).toMatchObject([{ row: 4, value: "Mine", state: "current" }]);
  });

  test("follows a row with no id through a change that its step does not read, unless a new row could be it", async () => {
    const rows = (Stock: string, more: string[] = []) => [
      ...[Stock, ...more].map((each) => ({ Label: "A", Name: "mug", Stock: each })),
      ...["rug", "cup"].map((Name) => ({ Label: "A", Name, Stock })),
    ];
    const job = await finishedShop(rows("5"), { identity: "no key or id" });
    await editor(job).importSheet([{ ...editor(job).sheet()[0], result: "Mine" }]);
    job.save(rows("4"));
    expect((await job.run()).pins).toMatchObject({ edited: 1 });
    job.save(rows("4", ["9"]));
    expect((await job.run()).pins).toMatchObject({ edited: 0, without_row: 1 });
  });

  test.each(["A-", "00"])(
    "stays with a row whose SKU is %s1 through a change, and is listed as rows takes it",
    async (start) => {
      const rows = (Name: string) => named({ [`${start}1`]: Name, [`${start}2`]: "lamp" });
      const job = await finishedShop(rows("mug"), { identity: "no key but an id column" });
      await editor(job).edit({ [`${start}1`]: { result: "Mine" } });
      job.save(rows("cup").reverse());
      await job.run();
      const listed = await editor(job).list();
      expect(listed).toMatchObject([{ state: "stale", row: 3 }]);
      expect(await editor(job).approve({ rows: listed.map(({ key }) => key), stale: true })).toMatchObject({
        cells: 1,
      });
    },
  );

  test("that is an approval does not come back with its row once all were taken back", async () => {
    const job = await withEdit();
    await job.approve({ all: true });
    job.save(ROWS.slice(2));
    await job.run();
    expect(await job.approve({ all: true, undo: true })).toMatchObject({ cells: 3, unchanged: 0 });
    job.save(ROWS);
    await job.run();
    expect(await job.list(true)).toMatchObject([{ key: "A", kind: "edit", value: "Mine", state: "current" }]);
  });

  test("carries over to a key that is added and a step that is renamed, and then follows its row", async () => {
    const rows = [
      { Label: "A", Size: "S", Name: "mug" },
      { Label: "B", Size: "S", Name: "mug" },
      { Label: "B", Size: "M", Name: "rug" },
    ];
    const job = await withEdit(rows, { identity: "no key or id" });
    await job.define({ prompt: OTHER_PROMPT }, { key: ["Label", "Size"] }).run();
    job.save([rows[1], rows[2], { ...rows[0], Name: "cup" }] as typeof rows);
    const steps = { title: { model: "gpt-6-luna", prompt: OTHER_PROMPT, params: { max_output_tokens: 100 } } };
    await job.define({}, { key: ["Label", "Size"], steps }).run();
    expect(await job.list()).toMatchObject([{ key: "A|S", row: 4, step: "title", state: "stale", value: "Mine" }]);
  });

  test("that its step can no longer show is listed", async () => {
    const job = await withEdit();
    await job.define({ schema: { type: "object", properties: { title: { type: "string" } } } }).run();
    expect(await job.list()).toMatchObject([{ state: "without_row", value: "Mine" }]);
  });

  test("that comes back in the input is the job's own output, and so is the one before it", async () => {
    const job = await withEdit();
    await job.edit({ A: { result: "Mine again" } });
    for (const Name of ["Mine", "Mine again", job.before.A as string]) {
      job.save(named({ A: Name, B: "lamp", C: "rug" }));
      expect(await job.check()).toMatchObject({ returned_rows: 1 });
      expect(await job.run()).toMatchObject({ pins: { stale: 0 } });
    }
  });

  test("is lifted by a redo of its row that is agreed to, and shown until that is in", async () => {
    const job = await withEdit();
    await expect(job.redo("A", { yes: false })).rejects.toMatchObject({ code: "needs_consent" });
    const confirm = ({ notes }: rowmill.CheckReport) => !JSON.stringify(notes).includes("replaces 1 edited, approved");
    await expect(job.redo("A", { yes: false, confirm })).rejects.toMatchObject({ code: "declined" });
    expect((await job.list(true)).length).toBe(1);
    job.simulator.inject("row_invalid", { match: "mug" });
    expect(await job.redo("A")).toMatchObject({ failed_redos: 1, pins: { edited: 0 } });
    expect(job.written().A).toBe("Mine");
    await job.redo("A");
    expect(job.written().A).toBe(answerFor("Say mug", 2));
    job.save(named({ A: "cup", B: "lamp", C: "rug" }));
    await job.run({ wait: false });
    expect((await job.column()).A).not.toBe("Mine");
  });

  test("is not overruled by its step's checks", async () => {
    const job = await withEdit(ROWS, { step: { checks: [{ contains: "Reply" }] } });
    await job.approve({ rows: ["B"] });
    const strict = job.define({ checks: [{ max_length: 3 }] });
    expect(await strict.run()).toMatchObject({ counts: { done: 2, failed: 1 } });
    expect(job.written()).toEqual({ A: "Mine", B: job.before.B, C: "" });
  });

  test("that is damaged stops the job, and is not dropped", async () => {
    const job = await withEdit();
    const folder = job.path(".rowmill/blobs/decisions");
    const file = readdirSync(folder, { recursive: true }).find((name) => String(name).endsWith("cells"));
    writeFileSync(`${folder}/${file}`, "spoilt");
    await expect(job.export()).rejects.toMatchObject({ code: "edits_damaged" });
    await rowmill.clean(job.path("job.yaml"), { yes: true });
    expect(await job.run()).toMatchObject({ pins: { edited: 0 } });
  });

  test("that lands while its request is open stays when the answer comes", async () => {
    const made = await shop(ROWS, { simulator: { runMs: 60_000 } });
    const job = { ...made, ...editor(made) };
    await job.run({ wait: false });
    await job.export();
    expect(await job.edit({ A: { result: "Mine" } })).toMatchObject({
      status: { state: "running", counts: { done: 1 }, outputs: [] },
    });
    await job.run();
    expect(job.written()).toMatchObject({ A: "Mine", B: answerFor("Say lamp", 1) });
  });

  test("keeps its picture when the job that bought it is removed", async () => {
    const step = { kind: "image", model: "gpt-image-2.5-flare", params: {} } as const;
    const job = await shop(ROWS.slice(0, 1), { step });
    await job.define({}, {}, "other.yaml").run();
    await job.run();
    await editor(job).approve({ all: true });
    const picture = readFileSync(job.path(job.written().A as string));
    rmSync(job.path(".rowmill/blobs/plans"), { recursive: true });
    await job.define({ prompt: OTHER_PROMPT }).run();
    await rowmill.clean(job.path("other.yaml"), { yes: true });
    rmSync(job.path("media"), { recursive: true });
    await job.export();
    expect(readFileSync(job.path(job.written().A as string))).toEqual(picture);
  });
});

describe("restore", () => {
  test.each(IDENTITIES)("returns to the value before an edit, a redo or a new prompt, with %s", async (identity) => {
    const job = await withEdit(ROWS, { identity });
    await job.define({ prompt: OTHER_PROMPT }).run();
    await job.redo("B");
    job.bought();
    expect(await job.restore({ all: true })).toMatchObject({ cells: 3, status: { pins: { restored: 3, edited: 0 } } });
    await job.run();
    expect([job.written(), job.bought()]).toEqual([{ ...job.before, B: answerFor("Shout lamp", 1) }, []]);
    await job.restore({ rows: ["row:2"] });
    expect(job.written().A).toBe("Mine");
  });

  test.each(["a redo", "a redo that failed, and a new prompt"])("returns to an edit after %s", async (way) => {
    const job = await withEdit(ROWS, { step: { checks: [{ banned: "best" }] } });
    if (way !== "a redo") job.simulator.inject("breaks_check", { times: 1 });
    await job.redo("A");
    if (way !== "a redo") await job.define({ prompt: OTHER_PROMPT }).run();
    const redone = job.written().A;
    await job.restore({ rows: ["A"] });
    expect([redone, job.written().A]).toEqual([expect.stringContaining("mug"), "Mine"]);
    await job.restore({ rows: ["A"] });
    expect(job.written().A).toBe(redone);
  });

  test("returns to the redo between, when there were two since an edit", async () => {
    const job = await withEdit();
    await job.redo("A");
    await job.redo("A");
    await job.restore({ rows: ["A"] });
    expect(job.written().A).toBe(answerFor("Say mug", 2));
  });

  test("marks a value as stale that was made for the row as it was", async () => {
    const job = await finishedShop(ROWS);
    job.save(ROWS.map((row) => (row.Label === "A" ? { ...row, Name: "jug" } : row)));
    await job.define({ prompt: OTHER_PROMPT }).run();
    await editor(job).restore({ all: true });
    expect(job.written()).toEqual(job.before);
    expect(await editor(job).list()).toMatchObject([{ key: "A", changed: "row" }]);
  });

  test("marks a later step's value as stale that was made from another result", async () => {
    const job = await finishedPipeline();
    await job.redo("A", { step: "copy" });
    await job.redo("B", { step: "copy" });
    await editor(job).restore({ rows: ["A"], step: "local" });
    await editor(job).restore({ rows: ["B"] });
    expect(await job.column("local")).toEqual({ A: job.before.A?.local, B: job.before.B?.local });
    expect(await editor(job).list()).toMatchObject([{ key: "A", step: "local", changed: "inputs" }]);
  });

  test("keeps an approval that has outlived its prompt, and shows that a stale one would lose its value", async () => {
    const job = await finishedShop(ROWS);
    await editor(job).approve({ all: true });
    job.save(named({ A: "cup", B: "lamp", C: "rug" }));
    await job.define({ prompt: OTHER_PROMPT }).run();
    expect((await editor(job).restore({ all: true, dryRun: true })).changes).toMatchObject([{ key: "A", after: "" }]);
    expect((await editor(job).restore({ all: true })).status.counts).toMatchObject({ done: 2, pending: 1 });
  });

  test("lets go of an approval that has nothing before it, and leaves a cell with one value alone", async () => {
    const job = await withEdit();
    await job.approve({ rows: ["B"] });
    expect(await job.restore({ rows: ["B,C"] })).toMatchObject({
      cells: 1,
      unchanged: 1,
      status: { pins: { approved: 0, restored: 0 } },
    });
    await expect(job.restore({})).rejects.toMatchObject({ code: "invalid_option" });
  });
});

describe("--rows @FILE", () => {
  test.each([
    ["lines", Buffer.from("\ufeffB\r\n\r\nC \r\n", "utf16le")],
    ["a table", "Note;SKU\nx;B\ny;C\n"],
  ])("reads %s", async (_, text) => {
    const job = await withEdit();
    writeFileSync(job.path("keys.txt"), text);
    expect((await job.cli("approve", "job.yaml", "--rows", "@keys.txt", "--json")).json).toMatchObject({ cells: 2 });
    expect(await job.retry({ rows: [`@${job.path("keys.txt")}`] })).toMatchObject({ pins: { approved: 0, edited: 1 } });
    expect(job.bought()).toEqual(["Say lamp", "Say rug"]);
  });

  test("takes only the rows of a workbook that its filter shows", async () => {
    const job = await withEdit();
    const rows = sheetData([["SKU"], ["A"], ["B"], ["C"]]).replace(/<row(?=><c[^/]*>[AC]<)/g, '$& hidden="1"');
    writeFileSync(job.path("filtered.xlsx"), await zipped(workbookParts({ sheets: { Sheet1: rows } })));
    await job.retry({ rows: [`@${job.path("filtered.xlsx")}`] });
    expect([job.bought(), job.written().A]).toEqual([["Say lamp"], "Mine"]);
  });

  test("finds a key that a spreadsheet has retyped, and names a row that it cannot find", async () => {
    const job = await finishedShop(named({ "007": "mug", "008": "lamp" }));
    const rows = [`@${job.path("keys.csv")}`];
    writeFileSync(job.path("keys.csv"), "SKU,Note\n8,good\n,\n");
    await editor(job).approve({ rows });
    expect(await editor(job).list(true)).toMatchObject([{ key: "008" }]);
    writeFileSync(job.path("keys.csv"), "SKU,Note\n7,good\n9,good\n");
    await expect(job.retry({ rows })).rejects.toThrow('keys.csv, row 3: The job has no row "9".');
  });

  test.each(IDENTITIES)("takes a table's rows, and not their whole groups, with %s", async (identity) => {
    const steps = { result: STEP, kind: { ...STEP, group_by: "Group" } };
    const job = await finishedShop(
      ROWS.map((row) => ({ ...row, Group: "all" })),
      { identity, job: { steps } },
    );
    writeFileSync(job.path("one.csv"), csvOf(editor(job).sheet().slice(1, 2)));
    await job.retry({ rows: [`@${job.path("one.csv")}`], step: "result" });
    expect(job.bought()).toEqual(["Say lamp"]);
  });

  test("refuses a file that is missing or names no row", async () => {
    const job = await withEdit();
    const rows = [`@${job.path("keys.txt")}`];
    await expect(job.approve({ rows })).rejects.toMatchObject({ code: "file_not_found" });
    writeFileSync(job.path("keys.txt"), "\n\n");
    await expect(job.retry({ rows })).rejects.toMatchObject({ code: "empty_file" });
  });
});

describe("in a pipeline", () => {
  test("an edit that was made beside a result which has since been replaced is stale", async () => {
    const made = await finishedPipeline();
    const job = { ...made, ...editor(made) };
    const lastWeek = job.sheet();
    await job.edit({ A: { copy: "Mine" } });
    await job.run();
    const { warnings } = await job.edit({ A: { local: "Meins" }, B: { local: "Deins" } }, {}, lastWeek);
    expect(warnings.map(({ code }) => code)).toContain("stale_edit");
    expect(await job.list()).toMatchObject([{ key: "A", step: "local", state: "stale" }]);
  });

  test("an edit renews exactly what rests on it, and a restore buys nothing", async () => {
    const made = await finishedPipeline();
    const job = { ...made, ...editor(made) };
    expect(await job.edit({ A: { attrs_grams: "777" } })).toMatchObject({ status: { state: "finished" } });
    expect(await job.edit({ A: { attrs_colour: "teal" } })).toMatchObject({
      status: { state: "paused", reason: "rows_pending", counts: { pending: 2 }, outputs: [] },
    });
    const renewed = [
      { requests: 0 },
      { requests: 1, reasons: { input_changed: 1 } },
      { requests: 1, reasons: { input_changed: 1 } },
    ];
    expect((await job.check()).steps).toMatchObject(renewed);
    await job.run();
    expect(job.bought()).toEqual([`Translate ${answerFor("Write mug in teal", 1)}`, "Write mug in teal"]);
    expect(await job.restore({ rows: ["A"], step: "attrs" })).toMatchObject({ status: { state: "finished" } });
    await job.run();
    expect([await job.rows(), job.bought()]).toEqual([{ ...job.before, A: { ...job.before.A, attrs_grams: 777 } }, []]);
  });

  test("an approval renews nothing, and is stale once a result that it reads is another", async () => {
    const made = await finishedPipeline();
    const job = { ...made, ...editor(made) };
    expect(await job.approve({ all: true })).toMatchObject({ cells: 6, status: { state: "finished" } });
    await job.change({ attrs: { prompt: "See {{Name}}" } }).run();
    await job.edit({ A: { copy: "Mine" }, B: { copy: "Mine too", local: "Meins" } });
    expect(await job.run()).toMatchObject({ state: "finished", pins: { stale: 1 } });
    expect([await job.list(), job.bought()]).toMatchObject([[{ key: "A", step: "local", changed: "inputs" }], []]);
    await job.redo("A", { step: "local" });
    expect([await job.list(), job.bought()]).toEqual([[], ["Translate Mine"]]);
    await job.redo("B");
    expect(job.verbs()).toEqual(["See", "Translate", "Write"]);
  });

  test("a pinned cell is not judged or repaired, and unblocks the steps after it", async () => {
    const checks = [{ judge: "Is it about a {{Name}}?" }];
    const made = await pipeline({ steps: { ...STEPS, copy: { ...STEPS.copy, checks } } });
    const job = { ...made, ...editor(made) };
    job.simulator.inject("judge_objects", { match: "mug" });
    await job.run();
    job.bought();
    await job.edit({ A: { copy: "Mine" } });
    await job.change({ copy: { checks, repair: { rounds: 1 } } }).run();
    expect([await job.statuses("A"), job.bought()]).toEqual([["done", "done", "done"], ["Translate Mine"]]);
  });
});

describe("an output", () => {
  test("reads what is edited, approved and stale, and may hold only what is approved", async () => {
    const columns = { Label: "{{Label}}", marks: "{{result_edited}} {{result_approved}} {{result_stale}}" };
    const outputs = [
      { path: "job.csv" },
      { path: "marks.csv", columns },
      { path: "live.csv", when: "{{result_approved}}" },
    ];
    const job = await withEdit(ROWS, { job: { outputs } });
    await job.approve({ rows: ["B"] });
    job.save(named({ A: "cup", B: "lamp", C: "rug" }));
    await job.run();
    expect(job.written("marks", "marks.csv")).toEqual({
      A: "true false true",
      B: "false true false",
      C: "false false false",
    });
    expect(job.written("result", "live.csv")).toEqual({ B: job.before.B });
  });

  test("that is a feed may hold only what is approved and not stale", async () => {
    const when = "{% if result_approved and result_stale == false %}yes{% endif %}";
    const feed = { path: "feed.csv", format: "meta", when, columns: { id: "{{SKU}}", title: "{{result}}" } } as const;
    const job = await withEdit(ROWS, { job: { outputs: [{ path: "job.csv" }, feed] } });
    await job.approve({ rows: ["A,B"] });
    expect(job.sheet("feed.csv").map(({ id }) => id)).toEqual(["A", "B"]);
    job.save(named({ A: "mug", B: "light", C: "rug" }));
    await job.run({ allowShrink: true });
    expect(job.sheet("feed.csv")).toEqual([{ id: "A", title: "Mine" }]);
  });

  test("that is a feed never takes an edit that its platform would refuse", async () => {
    const feed = { path: "feed.csv", format: "meta", columns: { id: "{{SKU}}", title: "{{result}}" } } as const;
    const job = await withEdit(ROWS, { job: { outputs: [{ path: "job.csv" }, feed] } });
    const { status } = await job.edit({ A: { result: "Long ".repeat(60).trim() } });
    expect(status).toMatchObject({ counts: { done: 3 }, outputs: [{}, { warnings: [{ row: 2 }] }] });
    expect(job.sheet("feed.csv")[0]).toMatchObject({ id: "A", title: "Mine" });
  });
});

describe("restore never brings back an answer that was rejected", () => {
  const banned = { checks: [{ banned: "best" }], repair: {} };
  const judged = { checks: [{ judge: "Is it good?" }] };

  describe.each([
    ["a check, as its repair was", banned, "breaks_check", 2],
    ["a judge", judged, "judge_objects", 1],
  ] as const)("by %s", (_, step, fault, times) => {
    test.each(["a redo", "a new prompt", "a redo, and next week's file"])("and then replaced by %s", async (change) => {
      const job = await finishedShop(ROWS.slice(0, 1), { step });
      job.simulator.inject(fault, { times });
      expect(await job.redo("A")).toMatchObject({ failed_redos: 1 });
      await (change === "a new prompt" ? job.define({ prompt: OTHER_PROMPT }).run() : job.redo("A"));
      for (const week of change.endsWith("file") ? ["2", "3"] : []) {
        job.save(ROWS.slice(0, 1).map((row) => ({ ...row, week })));
        await job.run();
      }
      expect(job.written()).not.toEqual(job.before);
      await editor(job).restore({ all: true });
      expect(job.written()).toEqual(job.before);
    });
  });
});

test("a restore's dry run lists what it would do, and pins nothing", async () => {
  const job = await finishedShop(ROWS);
  await editor(job).edit({ A: { result: "Mine" } });
  const { stderr } = await job.cli("restore", "job.yaml", "--all", "--dry-run");
  expect(stderr).toContain(`row 2 (A), result\n    - Mine\n    + ${job.before.A}\nThis would restore 1 cell.`);
  expect(job.written().A).toBe("Mine");
});

describe("an approval that is taken back", () => {
  test("leaves the cell's edit, or else its answer, which follows the step again", async () => {
    const job = await finishedShop(ROWS, { job: { outputs: [{ path: "job.csv" }, { path: "report.html" }] } });
    await editor(job).edit({ A: { result: "Mine" } });
    await editor(job).approve({ all: true });
    expect(
      job
        .read("report.html")
        .match(/(?<=status done">).*?(?=<)/g)
        ?.slice(-ROWS.length)[0],
    ).toBe("done, edited, approved");
    const { status } = await editor(job).approve({ all: true, undo: true });
    expect([status.pins, job.written()]).toMatchObject([
      { edited: 1, approved: 0 },
      { ...job.before, A: "Mine" },
    ]);
    await job.define({ prompt: OTHER_PROMPT }).run();
    expect(job.written()).toMatchObject({ A: "Mine", B: answerFor("Shout lamp", 1) });
  });

  test("leaves a job finished whose judge passed the answer under an earlier plan", async () => {
    const job = await finishedShop(ROWS, { step: { checks: [{ judge: "Is it good?" }] } });
    await editor(job).approve({ all: true });
    job.save(ROWS.toReversed());
    await job.run();
    expect((await editor(job).approve({ all: true, undo: true })).status.state).toBe("finished");
    expect([job.written(), job.bought()]).toEqual([job.before, []]);
  });
});

test("approving the rows of a table leaves out the cells that have changed since it was written", async () => {
  const job = await finishedShop(ROWS);
  writeFileSync(job.path("checked.csv"), csvOf(editor(job).sheet().slice(0, 2)));
  await job.redo("A");
  expect(await editor(job).approve({ rows: [`@${job.path("checked.csv")}`] })).toMatchObject({
    cells: 1,
    unchanged: 1,
  });
  expect(await editor(job).list(true)).toMatchObject([{ key: "B" }]);
});

describe("a feed's last good value", () => {
  const rows = items(10);
  const feed = {
    path: "feed.csv",
    format: "meta",
    columns: { id: "{{SKU}}", title: "{{copy}}", description: "{{local}}" },
  } as const;
  const outputs = [{ path: "job.csv" }, feed];
  const steps = { copy: { ...TEXT, prompt: "Write {{Name}}" }, local: STEPS.local };
  const listed = (job: Parameters<typeof editor>[0]) =>
    editor(job)
      .sheet("feed.csv")
      .find(({ id }) => id === "S3");

  test.each([
    ["a check", { banned: "item 3" }],
    ["a judge", { judge: "Is it good?" }],
  ])("goes when %s rejects it, and so does what was made from it", async (_, check) => {
    const job = await finishedPipeline({ rows, steps, job: { outputs } });
    job.simulator.inject("judge_objects", { match: "item 3" });
    const status = await job.change({ copy: { checks: [check] } }).run();
    expect(status.counts).toMatchObject({ failed: 1, blocked: 1 });
    expect([listed(job), editor(job).sheet("feed.csv").length]).toEqual([undefined, 9]);
    expect(JSON.stringify(status.outputs)).toContain("feed_value_withdrawn");
  });

  test("stays when it is a newer answer that is rejected", async () => {
    const job = await finishedPipeline({ rows, steps, job: { outputs } });
    const before = listed(job);
    job.simulator.inject("breaks_check", { match: "Shout item 3" });
    const status = await job.change({ copy: { prompt: "Shout {{Name}}", checks: [{ banned: "best" }] } }).run();
    expect(status.counts).toMatchObject({ failed: 1, blocked: 1 });
    expect(listed(job)).toEqual(before);
  });

  test("goes when it is an edit that is taken back, and comes back with it", async () => {
    const only = { ...feed, columns: { id: "{{SKU}}", title: "{{result}}" } };
    const job = await shop(rows, {
      step: { checks: [{ banned: "item 3" }] },
      job: { outputs: [{ path: "job.csv" }, only] },
    });
    await job.run();
    await editor(job).edit({ S3: { result: "Mine" } });
    for (const title of [undefined, "Mine"]) {
      await editor(job).restore({ rows: ["S3"] });
      expect(listed(job)?.title).toBe(title);
    }
  });
});

test("approving what is stale ends the pause of a feed that would have shrunk", async () => {
  const when = "{% if result_approved and result_stale == false %}yes{% endif %}";
  const feed = { path: "feed.csv", format: "meta", when, columns: { id: "{{SKU}}", title: "{{result}}" } } as const;
  const job = await finishedShop(ROWS, { job: { outputs: [{ path: "job.csv" }, feed] } });
  await editor(job).approve({ all: true });
  job.save(ROWS.map((row) => ({ ...row, Name: `big ${row.Name}` })));
  expect(await job.run()).toMatchObject({ state: "paused", reason: "feed_shrinks" });
  const { status } = await editor(job).approve({ stale: true });
  expect(status).toMatchObject({ state: "finished", outputs: [{ rows: 3 }, { rows: 3 }] });
});
