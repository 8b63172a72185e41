import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Step } from "../../src/index.ts";
import { mill } from "../support/mill.ts";
import { scratch } from "../support/scratch.ts";

test("published.ts is what scripts/write-provider-lists.ts writes", () => {
  const path = join(scratch(), "published.ts");
  execSync(`npx tsx scripts/write-provider-lists.ts "${path}"`);
  expect(readFileSync("src/providers/published.ts", "utf8")).toBe(readFileSync(path, "utf8"));
});

const CLAUDE = "claude-haiku-5-5";
const GEMINI = "gemini-3.1-flash-lite";
const GONE = ["o3", "o4-mini", "gpt-4.1-nano", "claude-opus-4-1", "gemini-2.0-flash", "models/gemini-2.0-flash-001"];
const FORGOTTEN_BY_SDKS = [
  ...["claude-3-opus-20240229", "claude-3-5-haiku-latest", "claude-3-7-sonnet-20250219"],
  ...["gemini-1.5-flash", "gemini-1.5-flash-8b-001", "gemini-1.5-pro-latest", "gemini-2.0-flash-lite"],
];

test.each<[Step, string | undefined, string?]>([
  ...[...GONE, ...FORGOTTEN_BY_SDKS].map((model): [Step, string] => [{ model }, "model_shut_down"]),
  [{ params: { temperature: 0.2 } }, "bad_parameter"],
  [{ endpoint: "chat", params: { top_p: 0.5, reasoning_effort: "low" } }, "bad_parameter"],
  [{ model: "gpt-6-astra", params: { temperature: 0, reasoning: { effort: "none" } } }, "bad_parameter"],
  [{ params: { temperature: 0.2, reasoning: { effort: "none" } } }, undefined],
  [{ params: { temperature: 0.2, reasoning: { effort: "{% if Name %}none{% endif %}" } } }, undefined],
  [{ params: { temperature: 1 } }, undefined],
  [{ model: "gpt-5.4-mini", params: { temperature: 0.2 } }, undefined],
  [{ params: { storage_routing: {} } }, undefined],
  [{ model: GEMINI, params: { generationConfig: { translationConfig: {} } } }, undefined],
  [{ params: { priority_class: "low" } }, undefined, "unconfirmed_parameter"],
  [{ model: CLAUDE, params: { context_management: {} } }, undefined, "unconfirmed_parameter"],
  [{ model: GEMINI, params: { generationConfig: { styleHint: "x" } } }, undefined, "unconfirmed_parameter"],
  [{ params: { max_ouput_token: 900 } }, "unknown_parameter"],
  [{ params: { reasoning: { efort: "low" } } }, "unknown_parameter"],
  [{ params: { reasoning: { effort: "lwo" } } }, "bad_parameter"],
  [{ params: { reasoning: { effort: "ultra" } } }, undefined, "unconfirmed_parameter"],
  [{ params: { reasoning: { effort: "xhigh", summary: "auto" }, text: { verbosity: "low" } } }, undefined],
  [{ params: { text: { verbosty: "low" } } }, "unknown_parameter"],
  [{ endpoint: "chat", params: { reasoning_effort: "hihg" } }, "bad_parameter"],
  [{ model: CLAUDE, params: { output_config: { effort: "meduim" } } }, "bad_parameter"],
  [{ model: CLAUDE, params: { thinking: { type: "enabled", budget_token: 2000 } } }, "unknown_parameter"],
  [{ model: GEMINI, params: { generationConfig: { thinkingConfig: { thinkingLevl: "low" } } } }, "unknown_parameter"],
  [{ model: GEMINI, params: { generationConfig: { thinkingConfig: { thinking_level: "low" } } } }, undefined],
  [{ params: { maxOutputTokens: 900 } }, "unknown_parameter"],
  [{ model: CLAUDE, params: { speed: "fast" } }, "unknown_parameter"],

  [{ params: { metadata: { sku: [() => "A-1"] as never } } }, "invalid_value"],
])("check finds in %j the problem %s", async (step, problem, warning) => {
  const { check } = await mill({ rows: 1, step: { params: {}, ...step } });
  const { problems, warnings } = await check();
  expect(problems.map(({ code }) => code)).toEqual(problem ? [problem] : []);
  if (!problem) expect(warnings.map(({ code }) => code)).toEqual(warning ? [warning] : []);
});

test.each([{ prompt: () => "Hello" }, { when: () => false }])(
  "a function of the row is refused for a file: %o",
  async (step) => {
    const { check } = await mill({ rows: 1, step });
    await expect(check()).rejects.toMatchObject({ code: "missing_input" });
  },
);

test("a redo takes no function for a prompt", async () => {
  const { run, retry, simulator } = await mill({ rows: 1 });
  await run();
  await expect(retry({ rows: ["row:2"], prompt: (() => "Hello") as never })).rejects.toThrow("is a function");
  expect(simulator.bill().requests).toBe(1);
});

test.each([
  ["gpt-6-lnua", 'Did you mean "gpt-6-luna"?'],
  ["claude-hiaku-5-5", 'Did you mean "claude-haiku-5-5"?'],
  ["gpt-9-luna", "price"],
])("a budget for %s is refused with %s", async (model, advice) => {
  const { check } = await mill({ rows: 1, step: { model, params: {} } });
  const { problems } = await check({ budgetUsd: 1 });
  expect(problems).toMatchObject([{ code: "unknown_price" }]);
  expect(problems[0]?.message.split("cannot be kept.")[1]).toContain(advice);
});
