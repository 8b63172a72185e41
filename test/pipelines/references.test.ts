import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import type * as rowmill from "../../src/index.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { answerFor, items, named } from "../cells/shop.ts";
import { PROVIDERS, TEXT_STEPS } from "../support/providers.ts";
import { finishedPipeline, pipeline, STEPS, TEXT } from "./pipeline.ts";

const codesOf = ({ problems }: rowmill.CheckReport) => problems.map(({ code }) => code);
const picture = (prompt: string) => imageFor(prompt, { format: "png", width: 64, height: 64 });

test("each step reads the results of its own row, in whatever order the steps are written", async () => {
  const { local, copy, attrs } = STEPS;
  const job = await finishedPipeline({ steps: { local, copy, attrs } });
  for (const row of Object.values(job.before)) {
    expect(row.attrs_colour).toContain(`Look at ${row.Name}`);
    expect(row.copy).toBe(answerFor(`Write ${row.Name} in ${row.attrs_colour}`, 1));
    expect(row.local).toBe(answerFor(`Translate ${row.copy}`, 1));
  }
  expect(job.simulator.bill()).toMatchObject({ requests: 6, creates: 3 });
  expect((await job.status()).step_counts).toMatchObject(["local", "copy", "attrs"].map((name) => ({ name, done: 2 })));
});

test("results keep their types, so a judge's false is false", async () => {
  const properties = {
    ok: { type: "boolean" },
    grams: { type: "integer" },
    tags: { type: "array", items: { enum: ["x"] } },
  };
  const job = await pipeline({
    rows: items(12),
    steps: {
      judge: { ...TEXT, prompt: "Judge {{Name}}", schema: { type: "object", properties } },
      told: {
        ...TEXT,
        prompt: "{% if judge_ok %}Yes{% else %}No{% endif %} {{judge_grams | plus: 1}} {{judge_tags[0]}}",
      },
      passed: { ...TEXT, prompt: "Publish {{Name}}", when: "{{judge_ok}}" },
      after: { ...TEXT, prompt: "Announce {{passed}}" },
    },
  });
  expect(await job.run()).toMatchObject({ state: "finished" });
  const rows = Object.values(await job.rows());
  expect(new Set(rows.map(({ judge_ok }) => judge_ok))).toEqual(new Set([true, false]));
  for (const row of rows) {
    expect(row.told).toContain(`Reply to ${row.judge_ok ? "Yes" : "No"} ${Number(row.judge_grams) + 1} x`);
    expect([row.passed_status, row.after_status]).toEqual(row.judge_ok ? ["done", "done"] : ["skipped", "skipped"]);
  }
});

test("a skipped input skips a step, unless the step has a when of its own", async () => {
  const job = await pipeline({
    steps: {
      first: { ...TEXT, prompt: "Say {{Name}}", when: "{% if Name == 'mug' %}yes{% endif %}" },
      follows: { ...TEXT, prompt: "Follow {{first}}" },
      decides: { ...TEXT, prompt: "Use {{first | default: Name}}", when: "yes" },
    },
  });
  expect((await job.check()).steps.map(({ requests }) => requests)).toEqual([1, 1, 2]);
  await job.run();
  expect(await job.statuses("B")).toEqual(["skipped", "skipped", "done"]);
  expect((await job.column("decides")).B).toBe(answerFor("Use lamp", 1));
});

test("a step reads a group's answer in each of the group's rows", async () => {
  const rows = ["mug", "", "lamp"].map((Name, row) => ({ Label: `S${row}`, Handle: row < 2 ? "m" : "l", Name }));
  const copy = { ...TEXT, prompt: "Write {{Name}}", when: "{{Name}}", group_by: "Handle" };
  const job = await pipeline({ rows, steps: { copy, local: STEPS.local } });
  expect((await job.check()).warnings).toContainEqual(
    expect.objectContaining({ code: "ungrouped_step", step: "local" }),
  );
  await job.run();
  expect(job.verbs()).toEqual(["Translate", "Translate", "Translate", "Write", "Write"]);

  await job.change({ local: { group_by: "Handle", prompt: "Put {{copy}}" } }).run();
  expect(job.verbs()).toEqual(["Put", "Put"]);
  const { S0, S1, S2 } = await job.column("local");
  expect([S1 === S0, S2 === S0]).toEqual([true, false]);
});

test("every provider can follow every other", async () => {
  const steps = PROVIDERS.map((provider, nth) => [
    provider,
    { ...TEXT_STEPS[provider], prompt: `${provider} {{${PROVIDERS[nth - 1] ?? "Name"}}}` },
  ]);
  const job = await finishedPipeline({
    steps: { ...Object.fromEntries(steps), last: { ...TEXT, prompt: "See {{sume}}", images: "{{sume_media}}" } },
  });
  expect(await job.statuses("A")).toEqual(Array(6).fill("done"));
  expect(job.before.A?.sume).toContain("Reply to sume Reply to gemini Reply to");
});

describe("pictures", () => {
  const steps = {
    draw: { kind: "image", model: "gpt-image-2", prompt: "Draw {{Name}}" },
    alt: { ...TEXT, prompt: "Describe it", images: "{{draw}}" },
  } satisfies Record<string, rowmill.Step>;

  test("images takes an earlier step's picture, by its bytes", async () => {
    const bodies: string[] = [];
    const onRequest = ({ phase, body }: { phase: string; body?: unknown }) =>
      void (phase === "before" && bodies.push(JSON.stringify(body ?? "")));
    const job = await pipeline({
      rows: named({ A: "mug" }),
      steps: { ...steps, alt: { ...steps.alt, ...TEXT_STEPS.anthropic } },
      simulator: { onRequest },
    });
    await job.run();
    const [file = ""] = readdirSync(job.path("media"));
    const stored = readdirSync(job.path(".rowmill"), { recursive: true }).find((path) =>
      /media\/.*\.png$/.test(String(path)),
    );
    expect(file).toMatch(/\.png$/);
    expect(bodies.join()).toContain(readFileSync(job.path(`.rowmill/${stored}`)).toString("base64"));
    expect(await job.statuses("A")).toEqual(["done", "done"]);
  });

  test("a picture in a prompt is a problem", async () => {
    const job = await pipeline({ steps: { ...steps, alt: { ...TEXT, prompt: "Describe {{draw}}" } } });
    expect(codesOf(await job.check())).toEqual(["picture_as_text"]);
  });

  test("a later step's local images are checked at the start, and sent when they have gone from the folder", async () => {
    const later = {
      first: { ...TEXT, prompt: "Say {{Name}}" },
      look: { ...TEXT, prompt: "Look {{first}}", images: "{{Name}}.png" },
    };
    const job = await pipeline({ steps: later, simulator: { runMs: 60_000 } });
    writeFileSync(job.path("mug.png"), picture("mug"));
    expect((await job.check()).problems).toMatchObject([{ code: "image_not_found", row: 3, step: "look" }]);
    writeFileSync(job.path("lamp.png"), picture("lamp"));
    await job.run({ wait: false });
    for (const name of ["mug.png", "lamp.png", "catalog.csv"]) rmSync(job.path(name));
    expect(await job.run()).toMatchObject({ state: "finished", counts: { done: 4 } });
  });

  test("a result cannot name a file of this machine", async () => {
    const schema = { type: "object", properties: { path: { const: "mug.png" } } };
    const first = { ...TEXT, prompt: "Say {{Name}}", schema };
    const job = await pipeline({ steps: { first, look: { ...TEXT, prompt: "Look", images: "{{first_path}}" } } });
    writeFileSync(job.path("mug.png"), picture("mug"));
    expect(await job.run()).toMatchObject({ counts: { done: 2, failed: 2 }, errors: [{ code: "path_from_result" }] });
    expect(await job.retry()).toMatchObject({ counts: { failed: 2 } });
    const inPath = job.change({ look: { images: "photos/{{first_path}}" } });
    expect(codesOf(await inPath.check())).toContain("path_from_result");
  });
});

describe("check", () => {
  test.each([
    [
      "a cycle",
      { attrs: { prompt: "Look at {{local}}" } },
      "step_cycle",
      '"attrs" reads "local", which reads "copy", which reads "attrs"',
    ],
    ["a step that reads itself", { local: { prompt: "Translate {{local}}" } }, "step_cycle", "reads its own result"],
    ["a misspelt field", { copy: { prompt: "{{attrs_color}}" } }, "unknown_column", 'Did you mean "attrs_colour"?'],
    ["a field after a dot", { copy: { prompt: "{{attrs.colour}}" } }, "unknown_column", 'Did you mean "attrs_colour"?'],
    ["groups of a result", { local: { group_by: "attrs_colour" } }, "unknown_column", "group_by reads only the input"],
  ])("refuses %s", async (_, changes, code, words) => {
    const job = (await pipeline()).change(changes);
    expect((await job.check()).problems).toMatchObject([{ code, message: expect.stringContaining(words) }]);
    await expect(job.run()).rejects.toMatchObject({ code: "problems" });
  });

  test("finds what is wrong with a row's own cells in a later step, and nothing in a made-up result", async () => {
    const rows = [
      { Label: "A", Name: "mug", Price: "5" },
      { Label: "B", Name: "lamp", Price: "ask" },
    ];
    const job = await pipeline({ rows });
    const report = await job.change({ local: { prompt: "{{Price | times: 2}} {{copy | date}}" } }).check();
    expect(report.problems).toMatchObject([{ code: "not_a_number", row: 3, step: "local", column: "Price" }]);
  });

  test("a column keeps its name when a step has it too", async () => {
    const job = await pipeline({
      steps: { name: { ...TEXT, prompt: "Say {{name}}" }, other: { ...TEXT, prompt: "Shout {{name}}" } },
    });
    expect((await job.check()).warnings).toContainEqual(
      expect.objectContaining({ code: "column_hides_result", step: "other" }),
    );
    await job.run();
    expect(job.bought()).toEqual(["Say lamp", "Say mug", "Shout lamp", "Shout mug"]);
  });
});

test("a job that is given its own output reads this run's results, and not those in the file", async () => {
  const job = await finishedPipeline();
  writeFileSync(job.path("catalog.csv"), job.read("job.csv").replace("A,A,mug", "A,A,vase"));
  await job.run();
  expect(job.verbs()).toEqual(["Look", "Translate", "Write"]);
  const { A } = await job.rows();
  expect(A?.copy).toBe(answerFor(`Write vase in ${A?.attrs_colour}`, 1));
  expect(A?.attrs_colour).toContain("vase");
});
