import { describe, expect, test } from "vitest";
import { answerFor, IDENTITIES, items, named } from "../cells/shop.ts";
import { finishedPipeline, pipeline, ROWS, STEPS, TEXT } from "./pipeline.ts";

describe("a failure", () => {
  test("blocks the row's later cells at no cost, and retry carries them on", async () => {
    const job = await pipeline();
    job.simulator.inject("row_invalid", { match: "Look at lamp" });
    expect(await job.run()).toMatchObject({
      state: "finished",
      counts: { done: 3, failed: 1, blocked: 2, pending: 0 },
    });
    expect(job.verbs()).toEqual(["Look", "Translate", "Write"]);
    expect(job.written("local_status").B).toBe("blocked");
    expect(job.written("local_error").B).toBe('input_failed: It needs the step "attrs", which failed in this row.');
    await job.run();
    expect(job.verbs()).toEqual([]);

    expect(await job.retry()).toMatchObject({ state: "finished", counts: { done: 6 } });
    expect(job.verbs()).toEqual(["Look", "Translate", "Write"]);
  });

  test("of a later step is retried alone, also under other settings", async () => {
    const job = await pipeline();
    job.simulator.inject("row_invalid", { match: "Write lamp", times: 2 });
    await job.run();
    expect(await job.retry()).toMatchObject({ counts: { failed: 1, blocked: 1 } });
    job.bought();
    await job.retry({ step: "copy", set: ["prompt=Fix {{attrs_colour}}"] });
    expect(job.verbs()).toEqual(["Fix", "Translate"]);
    expect(await job.statuses("B")).toEqual(["done", "done", "done"]);
  });

  test("to make a later request fails that cell alone", async () => {
    const twice = "{% for n in (1..30000) %}{{attrs_colour}}{% endfor %}".repeat(4);
    const job = await pipeline();
    const prompt = `Write {% if attrs_colour contains "lamp" %}${twice}{% endif %}`;
    expect(await job.change({ copy: { prompt } }).run()).toMatchObject({
      state: "finished",
      counts: { done: 4, failed: 1, blocked: 1 },
      errors: [{ code: "template_limit" }],
    });
    job.bought();
    expect(await job.retry()).toMatchObject({ counts: { failed: 1 } });
    expect(await job.retry({ step: "copy", set: ["prompt=Write less"] })).toMatchObject({ counts: { done: 6 } });
    expect(job.verbs()).toEqual(["Translate", "Write"]);
  });

  test("of a request that proves too large for any batch is that of its row alone", async () => {
    const schema = { type: "object", properties: { text: { type: "string" } } };
    const input = {
      text: '{% if first_text contains "lamp" %}{% for n in (1..70000) %}{{first_text}}{% endfor %}{% endif %}',
    };
    const clip = { provider: "sume", format: "acme/clip", prompt: "Film {{Name}}", input } as const;
    const job = await pipeline({ steps: { first: { ...TEXT, prompt: "Say {{Name}}", schema }, clip } });
    expect(await job.run()).toMatchObject({ state: "finished", counts: { done: 3, failed: 1 } });
    expect((await job.column("clip_error")).B).toMatch(/too_large/);
  });
});

describe.each(IDENTITIES)("with %s", (identity) => {
  test("a second week buys the new and changed rows through every step, and nothing else", async () => {
    const job = await finishedPipeline({ identity, rows: named({ A: "mug", B: "lamp", C: "mug", D: "bowl" }) });
    await job.redo("C", { step: "local" });
    const before = await job.rows();
    job.bought();
    job.save(named({ E: "rug", C: "mug", B: "vase", A: "mug" }));
    expect((await job.check()).steps.map(({ requests, already_done }) => [requests, already_done])).toEqual(
      Array(3).fill([2, 2]),
    );
    await job.run();
    expect(job.verbs()).toEqual(["Look", "Look", "Translate", "Translate", "Write", "Write"]);
    expect(await job.rows()).toMatchObject({ A: before.A, C: before.C });

    job.save(named({ A: "mug", B: "lamp", C: "mug", D: "bowl" }));
    expect((await job.check()).steps.map(({ requests }) => requests)).toEqual([0, 0, 0]);
    await job.run();
    expect([job.bought(), await job.rows()]).toEqual([[], before]);
  });

  test("a redo renews exactly what rests on it", async () => {
    const job = await finishedPipeline({
      identity,
      steps: { ...STEPS, aside: { ...TEXT, prompt: "Tag {{attrs_colour}}" } },
    });
    expect(await job.redo("B", { step: "copy" })).toMatchObject({ state: "finished" });
    expect(job.verbs()).toEqual(["Translate", "Write"]);
    const { A, B } = await job.rows();
    expect(A).toEqual(job.before.A);
    expect(B?.local).toBe(answerFor(`Translate ${B?.copy}`, 1));
    expect(B?.copy).toMatch(/#2$/);
  });

  test("an answer that comes back the same renews nothing", async () => {
    const job = await finishedPipeline({ identity });
    await job.redo("B", { step: "attrs" });
    expect(job.verbs()).toEqual(["Look"]);
    await job.change({ attrs: { system: "Be exact." } }).run();
    expect(job.verbs()).toEqual(["Look", "Look"]);
    expect(await job.rows()).toEqual(job.before);
  });

  test("a changed step that is changed back has all its old values again, redos too", async () => {
    const job = await finishedPipeline({ identity });
    await job.redo("B", { step: "local", set: ["prompt=Fix {{copy}}"] });
    const before = await job.rows();
    for (const step of ["attrs", "copy", "local"] as const) {
      await job.change({ [step]: { prompt: `Anew ${STEPS[step].prompt}` } }).run();
      job.bought();
      await job.change({}).run();
      expect([job.bought(), await job.rows()]).toEqual([[], before]);
    }
  });
});

test("a redo of a whole row buys each step once, from the new answers", async () => {
  const job = await finishedPipeline();
  await job.redo("B", { set: ["local.prompt=Fix {{copy}}"] });
  expect(job.verbs()).toEqual(["Fix", "Look", "Write"]);
  const { B } = await job.rows();
  expect([B?.copy, B?.local]).toEqual([expect.stringMatching(/#2$/), answerFor(`Fix ${B?.copy}`, 1)]);
});

test("later cells keep their values while a redo waits, and when it fails", async () => {
  const job = await finishedPipeline({ simulator: { runMs: 60_000 } });
  job.simulator.inject("row_invalid");
  await job.redo("B", { step: "copy", wait: false });
  expect(await job.rows()).toEqual(job.before);
  expect(await job.run()).toMatchObject({ counts: { done: 6 }, failed_redos: 1 });
  expect([job.bought(), (await job.rows()).B?.local]).toEqual([[], job.before.B?.local]);
});

test("settings for a cell that is blocked hold once its input is in", async () => {
  const job = await pipeline();
  job.simulator.inject("row_invalid", { match: "Look at lamp", times: 2 });
  await job.run();
  await job.redo("B", { set: ["local.prompt=Fix {{copy}}"] });
  job.save([...ROWS].reverse());
  job.bought();
  await job.retry();
  expect(job.verbs()).toEqual(["Fix", "Look", "Write"]);
});

test("a redo cannot read a result that its step does not", async () => {
  const job = await finishedPipeline();
  await expect(job.redo("B", { step: "copy", set: ["prompt={{local}}"] })).rejects.toMatchObject({ code: "problems" });
});

test("a template that is reworded buys only the rows whose request changes, and a renamed step none", async () => {
  const job = await finishedPipeline();
  const { attrs, copy } = STEPS;
  const steps = { attrs, title: copy, local: { ...TEXT, prompt: "Translate {{ title }}" } };
  const renamed = job.define({}, { steps });
  expect((await renamed.check()).steps.map(({ requests, replaces }) => requests + replaces)).toEqual([0, 0, 0]);
  await renamed.run();
  expect(job.bought()).toEqual([]);
  steps.local.prompt += "{% if title contains 'lamp' %} with care{% endif %}";
  await job.define({}, { steps }).run();
  expect(job.bought()).toEqual([`Translate ${job.before.B?.copy} with care`]);
});

test("a when that reads results is judged again when it, or its row, changes", async () => {
  const rows = (stock: string) => [{ Label: "A", Name: "mug", Stock: stock }];
  const when = "{% if copy and Stock > 0 %}yes{% endif %}";
  const job = await finishedPipeline({ rows: rows("0"), steps: { ...STEPS, local: { ...STEPS.local, when } } });
  for (const [stock, status, verbs] of [
    ["5", "done", ["Translate"]],
    ["0", "skipped", []],
    ["7", "done", []],
  ] as const) {
    job.save(rows(stock));
    await job.run();
    expect([job.written("local_status").A, job.verbs()]).toEqual([status, verbs]);
  }
});

describe("keepDone", () => {
  test("keeps a later step's cells until their inputs change", async () => {
    const job = await finishedPipeline();
    await job.change({ local: { prompt: "Put {{copy}}" } }).run({ keepDone: true });
    await job.redo("A", { step: "attrs" });
    expect([job.verbs(), await job.rows()]).toEqual([["Look"], job.before]);
    await job.redo("B", { step: "copy" });
    expect(job.verbs()).toEqual(["Put", "Write"]);
  });

  test.each([
    ["an older step", {}, "attrs"],
    ["a step that is new", { mood: { ...TEXT, prompt: "Feel {{Name}}" } }, "mood"],
  ])("renews a kept cell when a result changes that only the new prompt reads, of %s", async (_, added, step) => {
    const job = await finishedPipeline({
      steps: { ...STEPS, attrs: { ...TEXT, prompt: "Look at {{Name}}" }, copy: { ...TEXT, prompt: "Write {{Name}}" } },
    });
    await job.change({ ...added, local: { prompt: `Put {{copy}} {{${step}}}` } }).run({ keepDone: true });
    await job.run();
    expect(job.verbs()).not.toContain("Put");
    await job.redo("A", { step });
    expect(job.verbs().filter((verb) => verb === "Put")).toHaveLength(1);
    await job.run();
    const local = await job.column("local");
    expect([job.verbs(), local.A, local.B]).toEqual([[], expect.stringContaining("Put"), job.before.B?.local]);
    await job.redo("B", { step: "copy" });
    expect(job.verbs()).toEqual(["Put", "Write"]);
  });

  test("buys nothing when the new prompt reads more and makes the very same request", async () => {
    const job = await finishedPipeline();
    await job
      .change({ local: { prompt: "{% if attrs_grams == -1 %}Do not {% endif %}Translate {{copy}}" } })
      .run({ keepDone: true });
    await job.redo("A", { step: "attrs" });
    await job.run();
    expect([job.verbs(), await job.rows()]).toEqual([["Look"], job.before]);
  });

  test("keeps the cells of a step that begins, or ceases, to read another", async () => {
    const job = await finishedPipeline({ steps: { local: { ...TEXT, prompt: "Translate {{Name}}" } } });
    const values = await job.column("local");
    await job.change({ copy: { ...TEXT, prompt: "Write {{Name}}" }, local: STEPS.local }).run({ keepDone: true });
    expect([job.verbs(), await job.column("local")]).toEqual([["Write", "Write"], values]);
    await job.redo("B", { step: "local" });
    const redone = await job.column("local");
    expect(redone).toEqual({ A: values.A, B: answerFor(`Translate ${answerFor("Write lamp", 1)}`, 1) });
    job.bought();
    await job.change({ local: { prompt: "Put {{Name}}" } }).run({ keepDone: true });
    expect([job.verbs(), await job.column("local")]).toEqual([[], redone]);
  });
});

describe("identical requests", () => {
  const same = { type: "object", properties: { kind: { const: "cup" } } };
  const steps = {
    sort: { ...TEXT, prompt: "Sort {{Name}}", schema: same, limits: { max_rows: 2 } },
    blurb: { ...TEXT, prompt: "Praise a {{sort_kind}}" },
    local: { ...TEXT, prompt: "Translate {{blurb}} for {{Name}}" },
  };

  test("get the same answers in another job, whatever order its rows are in and their inputs came in", async () => {
    const job = await finishedPipeline({
      rows: items(8),
      steps,
      simulator: { runMs: ({ index }) => (9 - (index % 9)) * 600_000 },
    });
    expect(new Set(Object.values(await job.column("blurb"))).size).toBe(8);
    job.save(items(8).reverse().slice(2));
    const other = job.change({}, "other.yaml");
    expect((await other.check()).steps.map(({ requests }) => requests)).toEqual([0, 0, 0]);
    await other.run();
    expect(job.bought()).toEqual([]);
    expect(job.before).toMatchObject(await other.rows());
  });

  test("are bought once under share_identical", async () => {
    const job = await pipeline({ rows: items(8), steps, simulator: { runMs: ({ index }) => index * 600_000 } });
    await job.change({ blurb: { share_identical: true } }).run();
    expect(job.verbs().filter((verb) => verb === "Praise")).toHaveLength(1);
  });
});

test("a request that is made mid-run finds what another job bought long before", async () => {
  const job = await finishedPipeline();
  await job.change({ attrs: { system: "Be exact." } }, "other.yaml").run();
  expect(job.verbs()).toEqual(["Look", "Look"]);
});

test("a shop that imports a later step's text buys nothing again", async () => {
  const job = await finishedPipeline();
  job.save(ROWS.map((row) => ({ ...row, Name: job.before[row.Label]?.local ?? "" })));
  await job.run();
  expect(job.bought()).toEqual([]);
});
