import { expect, test } from "vitest";
import { answerFor, named } from "../cells/shop.ts";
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
