import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pdfOf } from "../support/pdf.ts";
import { finishedPipeline, pipeline, ROWS, STEPS, TEXT } from "./pipeline.ts";

test("a later step's local PDF is estimated before its input is in, and renews only its own cell", async () => {
  const rows = ROWS.map((row) => ({ ...row, Sheet: `${row.Name}.pdf` }));
  const job = await pipeline({ rows, steps: { attrs: STEPS.attrs, copy: { ...STEPS.copy, files: "{{Sheet}}" } } });
  writeFileSync(job.path("mug.pdf"), pdfOf(2));
  writeFileSync(job.path("lamp.pdf"), pdfOf(4));
  const { steps, notes } = await job.check();
  expect(Math.floor((steps[1]?.input_tokens as number) / 3750)).toBe(6);
  expect(notes.join()).toContain("copy: Until its cost is measured, a PDF");
  await job.run();
  expect(job.verbs()).toEqual(["Look", "Look", "Write", "Write"]);
  expect(Math.floor(job.simulator.bill().batches.reduce((sum, batch) => sum + batch.inputTokens, 0) / 3000)).toBe(6);

  writeFileSync(job.path("lamp.pdf"), pdfOf(3));
  await job.run();
  expect(job.bought()).toEqual([expect.stringContaining("Write lamp")]);
});

test("a step whose example alone reads a result waits for it", async () => {
  const examples = [{ prompt: "Write stool", answer: "A stool in {{attrs_colour}}" }];
  const job = await pipeline({ steps: { attrs: STEPS.attrs, copy: { ...TEXT, examples, prompt: "Write {{Name}}" } } });
  expect(await job.check()).toMatchObject({ problems: [], steps: [{ awaited: 0 }, { awaited: 2 }] });
  await job.run();
  expect(await job.statuses("A")).toEqual(["done", "done"]);
});

test.each([
  ["responses", { max_output_tokens: 100 }],
  ["chat", { max_tokens: 100 }],
] as const)("respelling the cap of every step on %s buys nothing", async (endpoint, params) => {
  const each = (change: (step: object) => object) =>
    Object.fromEntries(Object.entries(STEPS).map(([name, step]) => [name, change(step)]));
  const job = await finishedPipeline({ steps: each((step) => ({ ...step, endpoint, params })) });
  job.change(each(() => ({ params: undefined, max_output_tokens: 100 })));
  await job.run();
  await job.run();
  expect([job.bought(), await job.rows()]).toEqual([[], job.before]);
});
