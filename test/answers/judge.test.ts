import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { isIrregular, judge, tidyText } from "../../src/answers/judge.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { mill } from "../support/mill.ts";

const SCHEMA = { type: "object", properties: { title: { type: "string" } }, required: ["title"] };
const ANSWER = answerFor("Say Product 3.");
const ROW_3 = { match: "Product 3." };

test.each<[string, boolean, string, string?]>([
  ["<think>Hm.</think>\n\nOak", false, "Oak"],
  [" <think></think>Oak </think>", false, "Oak </think>"],
  ["Oak <think>Hm.</think>", false, "Oak <think>Hm.</think>"],
  ["<think>Hm, \0 no", false, "", "empty"],
  ["<think>Hm.</think> ", false, "", "empty"],
  ["<think>\0</think>Oak", false, "Oak"],
  ["```js\nlet a;\n```", false, "```js\nlet a;\n```"],
  ["ch\0eane", false, "ch\0eane", "garbled"],
  ["Write \\u0000 for NUL", false, "Write \\u0000 for NUL"],
  ['```\n{"title":"```"}\n```\n', true, '{"title":"```"}'],
  ['<think>Hm.</think>```JSON{"title":"a"}```', true, '{"title":"a"}'],
  ['Here: ```{"title":"a"}```', true, 'Here: ```{"title":"a"}```', "invalid_json"],
  ["```", true, "", "invalid_json"],
  ['{"title":"ch\\u0000eane"}', true, '{"title":"ch\\u0000eane"}', "garbled"],
  ['{"title":"C:\\\\u0000"}', true, '{"title":"C:\\\\u0000"}'],
])("reads %j (JSON: %s) as %j", (text, isJson, shown, code) => {
  expect([tidyText({ text }, isJson ? SCHEMA : undefined), judge({ text }, isJson ? SCHEMA : undefined)?.code]).toEqual(
    [shown, code],
  );
  if (!isJson && (shown !== text || code)) expect(isIrregular(text)).toBe(true);
});

test.each(["think_tags", "message_repeated"] as const)("gives the answer alone after %s", async (fault) => {
  const { run, rows, simulator } = await mill();
  simulator.inject(fault, ROW_3);
  expect((await run()).counts.done).toBe(10);
  expect((await rows())[3]?.result).toBe(ANSWER);
  expect(simulator.bill().faults).toEqual({ [fault]: 1 });
});

test.each(["think_tags", "code_fence", "message_repeated"] as const)("reads JSON after %s", async (fault) => {
  const { run, rows, simulator } = await mill({ step: { schema: SCHEMA } });
  simulator.inject(fault, ROW_3);
  expect((await run()).counts.done).toBe(10);
  expect((await rows())[3]?.result_title).toBe(`${ANSWER} (title)`);
});

test.each([undefined, SCHEMA])(
  "fails an answer with a NUL until it is retried, under the schema %j",
  async (schema) => {
    const { run, retry, rows, simulator } = await mill({ step: { schema } });
    simulator.inject("nul_in_text", ROW_3);
    expect(await run()).toMatchObject({ counts: { done: 9, failed: 1 }, errors: [{ code: "garbled" }] });
    expect((await rows())[3]).toMatchObject({
      [schema ? "result_title" : "result"]: "",
      result_error: expect.stringMatching(/^garbled: /),
    });
    expect((await retry()).counts.done).toBe(10);
    expect(simulator.bill().requests).toBe(11);
  },
);

test.each([
  ["azure", { max_completion_tokens: 1 }],
  ["anthropic", { max_tokens: 1 }],
  ["gemini", { generationConfig: { maxOutputTokens: 1 } }],
] as const)("keeps a one-token label on %s, and no other cut answer", async (provider, params) => {
  const { run, rows, simulator } = await mill({ provider, step: { params } });
  simulator.inject("reasoning_only", ROW_3);
  expect(await run()).toMatchObject({ counts: { done: 9, failed: 1 }, errors: [{ code: "truncated" }] });
  expect((await rows())[0]).toMatchObject({ result: "Repl", result_error: "" });
});

test("leaves the answers that format 1 judged as they were", async () => {
  const { run, rows, simulator, folder } = await mill({ rows: 2 });
  simulator.inject("think_tags", { match: "Product 0." });
  simulator.inject("nul_in_text", { match: "Product 1." });
  await run();
  new Database(join(folder, ".rowmill", "ledger.sqlite")).exec("update manifests set judged = 1").close();
  expect(await rows()).toMatchObject([
    { result: expect.stringMatching(/^<think>/), result_status: "done" },
    { result: expect.stringContaining("\0"), result_status: "done" },
  ]);
});

test("passes a pilot of one-token labels", async () => {
  const { run } = await mill({ provider: "anthropic", rows: 1001, step: { params: { max_tokens: 1 } } });
  expect(await run()).toMatchObject({ state: "finished", counts: { done: 1001 } });
});

test.each([
  ["text", {}],
  ["image", { kind: "image", model: "gemini-3.1-flash-image", params: {} }],
] as const)("stores none of Gemini's thought signatures beside %s", async (_, step) => {
  const { run, folder } = await mill({ provider: "gemini", rows: 2, step });
  expect((await run()).counts.done).toBe(2);
  const stored = readdirSync(join(folder, ".rowmill"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.parentPath.endsWith("answers"))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join();
  expect(stored).toContain("thoughtSignature");
  expect(stored).not.toContain(btoa("An opaque signature of").slice(0, 24));
});
