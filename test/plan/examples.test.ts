import { expect, test } from "vitest";
import type { Step } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { finishedShop, named } from "../cells/shop.ts";
import { mill } from "../support/mill.ts";

const EXAMPLES = [{ prompt: "p".repeat(2000), answer: "a".repeat(2000) }];
const SCHEMA = { type: "object", properties: { title: { type: "string", maxLength: 9 } } };

test.each(["openai", "azure", "anthropic", "gemini"] as const)(
  "%s: examples are billed, and the row's turn is answered",
  async (provider) => {
    const job = await mill({ rows: 1, provider, step: { examples: EXAMPLES } });
    await job.run();
    expect(await job.rows()).toMatchObject([{ result: answerFor("Say Product 0.") }]);
    expect(Math.floor(job.billedInputTokens() / 100)).toBe(10);
  },
);

test.each<[Step, string, string]>([
  [
    {
      schema: SCHEMA,
      examples: [
        { prompt: "a", answer: { title: "ok" } },
        { prompt: "b", answer: { title: 1 } },
      ],
    },
    "bad_example",
    "Example 2 does not fit the step's schema. The answer's \"title\" must be string",
  ],
  [{ schema: SCHEMA, examples: [{ prompt: "a", answer: "Oak stool" }] }, "bad_example", "not valid JSON"],
  [{ examples: [{ prompt: "a", answer: { title: "ok" } }] }, "bad_example", "has no schema"],
  [{ examples: [{ prompt: "a", answer: " " }] }, "empty_example", "blank answer"],
  [{ examples: [{ prompt: "{{Nmae}}", answer: "b" }] }, "unknown_column", "Name"],
])("a fault in the examples is listed once: %j", async (step, code, words) => {
  const { problems } = await (await mill({ step })).check();
  expect(problems).toMatchObject([{ code, message: expect.stringContaining(words) }]);
  expect(problems[0]?.row).toBeUndefined();
});

test("an answer that reads a column is held to the schema in each row", async () => {
  const examples = [{ prompt: "a", answer: { title: "{{Name}}" } }];
  const { problems } = await (await mill({ rows: 11, step: { schema: SCHEMA, examples } })).check();
  expect(problems).toMatchObject([{ row: 12, column: "Name", code: "bad_example" }]);
});

test("a change to an example, or to a column that only an example reads, renews the cells", async () => {
  const rows = named({ A: "mug", B: "lamp" }).map((row) => ({ ...row, Tone: "plain" }));
  const job = await finishedShop(rows);
  job.define({ examples: [{ prompt: "Say stool", answer: "A {{Tone}} stool" }] });
  expect((await job.check()).steps).toMatchObject([{ reasons: { step_changed: 2, changed_keys: ["examples"] } }]);
  await job.run();
  job.bought();
  job.save(rows.map((row) => (row.Label === "B" ? { ...row, Tone: "warm" } : row)));
  await job.run();
  expect(job.bought()).toEqual(["Say lamp"]);

  job.define();
  await job.run();
  expect([job.bought(), job.written()]).toEqual([[], job.before]);
});

test.each<[Step, string[]]>([
  [{ model: "gpt-image-2.5-flare", kind: "image" }, ["examples", "files", "max_output_tokens"]],
  [{ model: "text-embedding-3-small", kind: "embedding" }, ["examples", "files", "max_output_tokens"]],
  [{ model: "gemini-3.1-flash-image", kind: "image" }, ["examples", "files"]],
  [
    { model: undefined, format: "acme/clip", params: { generation_spend_cap_usd: 2 } },
    ["examples", "files", "max_output_tokens"],
  ],
])("a step that cannot use a key says so: %j", async (step, keys) => {
  const given = { params: undefined, examples: EXAMPLES, files: "file:f1", max_output_tokens: 800 };
  const { problems } = await (await mill({ step: { ...given, ...step } })).check();
  expect(problems).toMatchObject(
    keys.map((key) => ({ code: "unsupported_step_key", message: expect.stringContaining(`cannot use "${key}"`) })),
  );
});
