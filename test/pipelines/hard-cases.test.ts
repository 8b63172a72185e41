import { describe, expect, test } from "vitest";
import { answerFor, named } from "../cells/shop.ts";
import { Crash } from "../support/virtual-clock.ts";
import { finishedPipeline, STEPS, TEXT } from "./pipeline.ts";

test("a step is renewed when two of its inputs trade answers", async () => {
  const [de, fr] = ["German", "French"].map((language) => ({ ...TEXT, prompt: `${language} {{Name}}` }));
  const job = await finishedPipeline({ steps: { de: fr, fr: de, both: { ...TEXT, prompt: "Join {{de}} {{fr}}" } } });
  await job.change({ de, fr }).run();
  const { A } = await job.rows();
  expect([job.verbs(), A?.both]).toEqual([["Join", "Join"], answerFor(`Join ${A?.de} ${A?.fr}`, 1)]);
});

test("a step is renewed when a result keeps its text and changes its type", async () => {
  const judge = (ok: string | boolean) => ({
    ...TEXT,
    prompt: "Judge {{Name}}",
    schema: { type: "object", properties: { ok: { const: ok } } },
  });
  const note = { ...TEXT, prompt: "{% if judge_ok %}Praise{% else %}Blame{% endif %} {{Name}}" };
  const job = await finishedPipeline({ steps: { judge: judge("false"), note } });
  expect(job.before.A?.note).toBe(answerFor("Praise mug", 1));
  await job.change({ judge: judge(false) }).run();
  expect((await job.rows()).A?.note).toBe(answerFor("Blame mug", 1));
});

test("a kept cell whose step now reads more comes to rest when a new input makes the same request", async () => {
  const prompt = "Translate {{copy | slice: 0, 20}}";
  const steps = { ...STEPS, local: { ...TEXT, prompt } };
  const job = await finishedPipeline({ steps });
  await job
    .change({ local: { prompt: `${prompt}{% if attrs_grams > 500 %} heavy{% endif %}` } })
    .run({ keepDone: true });
  // Making segments without end never sleeps, so only this would stop it.
  job.clock.lifeLeft = 1000;
  expect(await job.redo("B", { step: "copy" })).toMatchObject({ state: "finished" });
  expect([job.verbs(), (await job.rows()).B?.local]).toEqual([["Write"], job.before.B?.local]);
});

test("rows with no id that differ only in what a later step reads keep their inputs when they are sorted", async () => {
  const rows = (Stock: string) => ["S", "L"].map((Label) => ({ Label, Name: "mug", Stock }));
  const steps = { copy: { ...TEXT, prompt: "Write {{Name}}" }, fit: { ...TEXT, prompt: "Fit {{copy}} to {{Label}}" } };
  const job = await finishedPipeline({ identity: "no key or id", rows: rows("1"), steps });
  job.save(rows("2").reverse());
  await job.run();
  expect([job.bought(), (await job.column("copy")).S]).toEqual([[], job.before.S?.copy]);
});

test.each([
  ["first", "copy.prompt=Try {{Name}}"],
  ["later", "local.prompt=Try {{copy}}"],
])("identical rows that are sorted between a trial of a %s step and its run buy nothing twice", async (_, setting) => {
  const rows = named({ A: "mug", B: "mug" });
  const steps = { copy: { ...TEXT, prompt: "Write {{Name}}" }, local: STEPS.local };
  const job = await finishedPipeline({ rows, steps });
  await job.run({ sample: 2, set: [setting] });
  job.bought();
  job.save(rows.toReversed());
  await job.run({ set: [setting] });
  expect([job.bought(), new Set(Object.values(await job.column("local"))).size]).toEqual([[], 2]);
});

describe("after a crash between the collection of an answer that came back the same and the next step", () => {
  async function crashed() {
    const job = await finishedPipeline({ simulator: { runMs: 60_000 } });
    await job.redo("B", { step: "attrs", wait: false });
    const { collected } = (await job.status()).batches;
    for (let life = 0; (await job.status()).batches.collected === collected; life++) {
      [job.clock.ms, job.clock.lifeLeft] = [job.clock.ms + 600_000, life];
      await expect(job.run()).rejects.toBeInstanceOf(Crash);
      job.clock.lifeLeft = Infinity;
    }
    job.bought();
    return job;
  }

  test("later cells show their values", async () => {
    const job = await crashed();
    expect(await job.rows()).toEqual(job.before);
  });

  test("a later cell can be redone", async () => {
    const job = await crashed();
    expect(await job.redo("B", { step: "local" })).toMatchObject({ state: "finished", counts: { done: 6 } });
    expect([job.verbs(), (await job.rows()).B?.local]).toEqual([["Translate"], expect.stringMatching(/#2$/)]);
  });
});

test("a fixed cell stays when its inputs are named in another order, or renamed", async () => {
  const [de, fr] = ["German", "French"].map((language) => ({ ...TEXT, prompt: `${language} {{Name}}` }));
  const both = { ...TEXT, prompt: "Join {{de}} {{fr}}" };
  const job = await finishedPipeline({ steps: { de, fr, both } });
  await job.redo("B", { step: "both", set: ["prompt=Fix {{de}} {{fr}}"] });
  const fixed = await job.column("both");
  job.bought();
  await job.define({}, { steps: { fr, de, both } }).run();
  expect([job.bought(), await job.column("both")]).toEqual([[], fixed]);
  await job.define({}, { steps: { fr, german: de, both: { ...both, prompt: "Join {{german}} {{fr}}" } } }).run();
  expect([job.bought(), await job.column("both")]).toEqual([[], fixed]);
});

test("a fixed cell shows nothing of a replaced input, though its step's own request stays the same", async () => {
  const steps = {
    copy: { ...TEXT, prompt: "Write {{Name}}" },
    local: { ...TEXT, prompt: "Cut {{copy | slice: 0, 5}}" },
  };
  const job = await finishedPipeline({ steps });
  await job.redo("B", { step: "local", set: ["prompt=Fix {{copy}}"] });
  await job.change({ copy: { prompt: "Put {{Name}}" }, local: { prompt: "Cut {{ copy | slice: 0, 5 }}" } }).run();
  expect((await job.rows()).B?.local).toBe(job.before.B?.local);
});

test("a later step's group is asked from the same row when rows with no id are sorted", async () => {
  const rows = ["mug", "lamp"].map((Name) => ({ Label: "one", Name }));
  const steps = { copy: { ...TEXT, prompt: "Write {{Name}}" }, local: { ...STEPS.local, group_by: "Label" } };
  const job = await finishedPipeline({ identity: "no key or id", rows, steps });
  job.save(rows.toReversed());
  await job.run();
  expect(job.bought()).toEqual([]);
});

test("a step that is changed back to a form whose batch was still running gets that form's answers", async () => {
  const steps = { copy: { ...TEXT, prompt: "Write {{Name}}" }, local: STEPS.local };
  const job = await finishedPipeline({ steps, simulator: { runMs: 60_000 } });
  const local = { prompt: "Put {{copy}}" };
  await job.change({ local }).run({ wait: false });
  await job.change({ copy: { prompt: "Try {{Name}}" }, local: { prompt: "Cut {{copy}}" } }).run({ wait: false });
  await job.change({ local }).run();
  expect((await job.rows()).A?.local).toBe(answerFor(`Put ${job.before.A?.copy}`, 1));
});
