import { describe, expect, test } from "vitest";
import type * as rowmill from "../../src/index.ts";
import { answerFor, IDENTITIES, items, named } from "../cells/shop.ts";
import { PROVIDERS, TEXT_STEPS } from "../support/providers.ts";
import { COLOUR, finishedPipeline, pipeline, ROWS, STEPS, TEXT } from "./pipeline.ts";

const COPY = { ...TEXT, prompt: "Write {{Name}}" };
const JUDGE = { judge: "Is it about a {{Name}}?", model: "gpt-6-sol" };
const DEAR = { rounds: 2, model: "gpt-6-sol" };
const withCopy = (step: rowmill.Step, setting = {}) => pipeline({ steps: { copy: { ...COPY, ...step } }, ...setting });
const modelsOf = (job: Awaited<ReturnType<typeof pipeline>>) =>
  job.simulator.bill().batches.map(({ model, rows }) => `${model} ${rows}`);

describe("a judge", () => {
  test("is asked about each answer once, and its no fails the cell with its reason", async () => {
    const job = await withCopy({ checks: [JUDGE] });
    expect((await job.check()).steps).toMatchObject([{ requests: 4, awaited: 2, reasons: { new_rows: 2, judged: 2 } }]);
    job.simulator.inject("judge_objects", { match: "lamp" });
    expect(await job.run()).toMatchObject({
      state: "finished",
      counts: { done: 1, failed: 1 },
      errors: [{ code: "check_failed" }],
    });
    expect(job.bought()).toContain(`Is it about a mug?\n\n<answer>\n${answerFor("Write mug", 1)}\n</answer>`);
    expect(job.written("copy")).toEqual({ A: answerFor("Write mug", 1), B: "" });
    expect(job.written("copy_error").B).toMatch(/^check_failed: The judge said no. Reply to Is it about a lamp/);

    job.save([...ROWS].reverse());
    expect((await job.check()).steps).toMatchObject([{ requests: 0, already_done: 1, failed: 1 }]);
    await job.run();
    expect(job.bought()).toEqual([]);
    expect(await job.retry()).toMatchObject({ counts: { done: 2 } });
    expect(job.kinds()).toEqual(["Write", "judge"]);
  });

  test("can be added and dropped, and only its own requests are bought", async () => {
    const job = await finishedPipeline();
    job.simulator.inject("judge_objects", { match: "lamp" });
    const judged = job.change({ copy: { checks: [JUDGE] } });
    expect((await judged.check()).steps[1]).toMatchObject({ requests: 2, awaited: 0, replaces: 0 });
    await judged.run();
    expect([job.kinds(), await job.statuses("B")]).toEqual([
      ["judge", "judge"],
      ["done", "failed", "blocked"],
    ]);
    await job.change({}).run();
    expect([job.bought(), await job.rows()]).toEqual([[], job.before]);
  });

  test("is not asked about an answer that has failed already, nor is the next after a no", async () => {
    const job = await withCopy(
      { schema: COLOUR, checks: [{ ...JUDGE, field: "colour" }, { judge: "Is it short?" }] },
      { rows: items(3) },
    );
    job.simulator.inject("schema_broken", { match: "Write item 0" });
    job.simulator.inject("judge_objects", { match: "Is it about a item 1" });
    await job.run();
    expect(modelsOf(job)).toEqual(["gpt-6-luna 3", "gpt-6-sol 2", "gpt-6-luna 1"]);
    expect(job.bought().find((prompt) => prompt.startsWith("Is it about"))).toMatch(
      /<answer>\nReply to .*\(colour\)\n<\/answer>$/,
    );
  });

  test("that gives no verdict is asked again by retry, and the answer is not", async () => {
    const job = await withCopy({ checks: [JUDGE] });
    job.simulator.inject("row_invalid", { match: "Is it about a lamp" });
    expect(await job.run()).toMatchObject({ errors: [{ code: "judge_failed", count: 1 }] });
    job.bought();
    expect(await job.retry()).toMatchObject({ counts: { done: 2 } });
    job.save([...ROWS].reverse());
    expect(await job.run()).toMatchObject({ counts: { done: 2 } });
    expect(job.kinds()).toEqual(["judge"]);
  });

  test("holds back a redo, and the cell keeps its value if it says no", async () => {
    const job = await finishedPipeline({ steps: { copy: { ...COPY, checks: [JUDGE] } } });
    job.simulator.inject("judge_objects");
    expect(await job.redo("B")).toMatchObject({ counts: { done: 2 }, failed_redos: 1 });
    job.save([...ROWS].reverse());
    job.bought();
    await job.run();
    expect([job.bought(), job.written("copy").B]).toEqual([[], job.before.B?.copy]);
  });

  test("sees a picture, and needs a model of its own for that", async () => {
    const draw = { kind: "image", model: "gpt-image-2", prompt: "Draw {{Name}}" } as const;
    const job = await pipeline({ steps: { draw: { ...draw, checks: [{ judge: "Is it a {{Name}}?" }] } } });
    expect((await job.check()).problems).toContainEqual(
      expect.objectContaining({ code: "missing_model", step: "draw" }),
    );
    job.simulator.inject("judge_objects", { match: "lamp" });
    expect(await job.change({ draw: { checks: [JUDGE], repair: { rounds: 1 } } }).run()).toMatchObject({
      counts: { done: 2 },
    });
    expect(job.kinds()).toEqual(["Draw", "Draw", "judge", "judge", "judge", "repair"]);
    // The simulator bills 255 tokens for each picture that goes in.
    expect(job.simulator.bill().batches[1]?.inputTokens).toBeGreaterThan(2 * 255);
  });

  test("that reads another step waits for it, and is asked again when that changes", async () => {
    const checks = [{ judge: "Does it match {{other}}?" }];
    const job = await finishedPipeline({
      steps: { copy: { ...COPY, checks }, other: { ...TEXT, prompt: "Tag {{Name}}" } },
    });
    await job.redo("B", { step: "other" });
    expect(job.kinds()).toEqual(["Tag", "judge"]);
    expect(await job.statuses("B")).toEqual(["done", "done"]);
  });
});

describe("a repair", () => {
  test.each(PROVIDERS)("sends a broken answer back with the complaint, on %s", async (provider) => {
    const job = await pipeline({
      steps: { copy: { ...TEXT_STEPS[provider], prompt: "Write {{Name}}", schema: COLOUR, repair: {} } },
    });
    job.simulator.inject("schema_broken", { match: "lamp" });
    expect(await job.run()).toMatchObject({ state: "finished", counts: { done: 2 }, errors: [] });
    const repairs = job.bought().filter((prompt) => prompt.includes("rejected"));
    expect(repairs).toEqual([expect.stringMatching(/^Write lamp\n\n.*rejected:\n<answer>\n\{.*must be /s)]);
  });

  test("gives an answer that was cut off twice the room in each round", async () => {
    const job = await withCopy({ params: undefined, max_output_tokens: 16, repair: { rounds: 3 } });
    job.simulator.inject("truncated", { match: "rejected" });
    expect(await job.run()).toMatchObject({ counts: { done: 2 } });
    expect(job.kinds()).toEqual(["Write", "Write", "repair", "repair", "repair"]);
  });

  test("is not made of a request that the provider refused", async () => {
    const job = await withCopy({ repair: DEAR });
    job.simulator.inject("refused", { match: "lamp" });
    await job.run();
    expect(job.kinds()).toEqual(["Write", "Write"]);
  });

  describe.each(IDENTITIES)("with %s", (identity) => {
    test("goes to the stronger model for a bounded number of rounds, and a rerun repeats none", async () => {
      const rows = named({ A: "mug", B: "lamp", C: "rug" });
      const job = await pipeline({ identity, rows, steps: { ...STEPS, attrs: { ...STEPS.attrs, repair: DEAR } } });
      job.simulator.inject("schema_broken", { match: "lamp" });
      job.simulator.inject("schema_broken", { match: "rug", times: Infinity });
      expect(await job.run()).toMatchObject({
        counts: { done: 6, failed: 1, blocked: 2 },
        errors: [{ code: "schema_mismatch" }],
      });
      expect(modelsOf(job).filter((batch) => batch.includes("sol"))).toEqual(["gpt-6-sol 2", "gpt-6-sol 1"]);
      const before = await job.rows();
      job.bought();

      for (const order of [[...rows].reverse(), rows.slice(0, 1), rows]) {
        job.save(order);
        await job.run();
      }
      await job.change({ attrs: { repair: { rounds: 1, model: "claude-haiku-5-5" } } }).run();
      await job.change({ attrs: { repair: undefined } }).run();
      expect([job.bought(), await job.rows()]).toEqual([[], before]);

      await job.change({ attrs: { repair: { ...DEAR, rounds: 3 } } }).run();
      expect(job.kinds()).toEqual(["repair"]);
      job.simulator.clearFaults();
      expect(await job.retry()).toMatchObject({ counts: { done: 9 } });
      expect(job.kinds()).toEqual(["Look", "Translate", "Write"]);
    });
  });

  test("of a later step is told the judge's reason, is judged in turn, and is what the next step reads", async () => {
    const copy = {
      ...STEPS.copy,
      checks: [{ ...JUDGE, say: "Name the product." }],
      repair: { model: "claude-haiku-5-5" },
    };
    const job = await pipeline({ steps: { ...STEPS, copy } });
    job.simulator.inject("judge_objects", { match: "lamp" });
    expect(await job.run()).toMatchObject({ counts: { done: 6 } });
    const [repair = "", ...others] = job.bought().filter((prompt) => prompt.includes("rejected"));
    expect([repair, others]).toEqual([
      expect.stringContaining("</answer>\nName the product. Reply to Is it about a lamp"),
      [],
    ]);
    const { B } = await job.rows();
    expect([B?.copy, B?.local]).toEqual([answerFor(repair, 1), answerFor(`Translate ${B?.copy}`, 1)]);
    job.save([...ROWS].reverse());
    await job.redo("B", { step: "attrs", rows: ["B"] });
    expect([job.kinds(), (await job.rows()).B]).toEqual([["Look"], B]);
  });

  test("of a redo is in the redo's own words", async () => {
    const job = await finishedPipeline({ steps: { copy: { ...COPY, schema: COLOUR, repair: {} } } });
    job.simulator.inject("schema_broken");
    await job.redo("B", { set: ["prompt=Fix {{Name}}"] });
    expect(job.bought()).toEqual(["Fix lamp", expect.stringMatching(/^Fix lamp\n\nThis earlier/)]);
    await job.redo("B");
    expect(job.bought()).toEqual(["Fix lamp"]);
  });

  test("of a group is one request", async () => {
    const rows = items(3).map((row) => ({ ...row, Handle: "one" }));
    const job = await withCopy({ group_by: "Handle", checks: [JUDGE], repair: {} }, { rows });
    job.simulator.inject("judge_objects");
    expect(await job.run()).toMatchObject({ counts: { done: 3 } });
    expect(job.kinds()).toEqual(["Write", "judge", "judge", "repair"]);
  });

  test("is in the estimate, whose maximum holds when every answer needs every round", async () => {
    const job = await withCopy({ schema: COLOUR, repair: DEAR }, { rows: items(40) });
    const [plain, repaired] = [await job.change({ copy: { repair: undefined } }).check(), await job.change({}).check()];
    expect(repaired.steps).toMatchObject([{ requests: 40, repairs: 80, models: ["gpt-6-luna", "gpt-6-sol"] }]);
    expect(repaired.estimated_cost_usd).toBeGreaterThan(plain.estimated_cost_usd ?? 0);
    job.simulator.inject("schema_broken", { times: Infinity });
    await job.run();
    expect(job.simulator.bill().requests).toBe(120);
    expect(job.simulator.bill().usd).toBeLessThan(repaired.max_cost_usd ?? 0);
  });

  test("needs its model's key and price before anything is sent", async () => {
    const job = await withCopy({ repair: { model: "claude-haiku-5-5" } });
    delete job.environment.ANTHROPIC_API_KEY;
    await expect(job.run()).rejects.toMatchObject({ code: "missing_key" });
    const unknown = job.change({ copy: { repair: { model: "gpt-99" } } });
    expect((await unknown.check({ budgetUsd: 5 })).problems).toMatchObject([{ code: "unknown_price" }]);
    expect(job.bought()).toEqual([]);
  });
});

test("a tight budget pays for verdicts and repairs too, and is not passed", async () => {
  const job = await withCopy(
    { checks: [{ judge: "Good?", max_output_tokens: 100 }], repair: {} },
    { rows: items(3000) },
  );
  job.simulator.inject("judge_objects", { match: "item 1", times: Infinity });
  const status = await job.run({ budgetUsd: 0.03 });
  expect(status).toMatchObject({ state: "paused", reason: "budget" });
  expect(job.simulator.bill().usd).toBeLessThanOrEqual(0.03);
  const answered = job.kinds().filter((kind) => kind === "Write").length;
  expect(status.counts.done).toBeGreaterThan(50);
  expect(status.counts.done + status.counts.failed).toBeGreaterThan(0.9 * answered);
});
