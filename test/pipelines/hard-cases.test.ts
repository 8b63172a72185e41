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
