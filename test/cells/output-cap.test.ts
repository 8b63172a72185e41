import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { questionText } from "../../src/cells/carry/basis.ts";
import { settingsDigest } from "../../src/cost/settings-digest.ts";
import type { Step } from "../../src/index.ts";
import { settingFor } from "../../src/jobs/start/describe-job.ts";
import type { Route } from "../../src/plan/plan.ts";
import { answerFor, finishedShop, named, OTHER_PROMPT, shop } from "./shop.ts";

const ROWS = named({ A: "mug", B: "lamp" });
const GEMINI = { model: "gemini-3.1-flash-lite" };
/** A step, and its params with a cap. */
const SPELLINGS: [string, Step, (tokens: number) => Step["params"], Step["params"]?][] = [
  ["Responses", {}, (tokens) => ({ max_output_tokens: tokens })],
  ["chat", { endpoint: "chat" }, (tokens) => ({ max_completion_tokens: tokens, seed: 1 }), { seed: 1 }],
  ["chat's older name", { endpoint: "chat" }, (tokens) => ({ max_tokens: tokens })],
  ["Anthropic", { model: "claude-haiku-5-5" }, (tokens) => ({ max_tokens: tokens })],
  ["Gemini", GEMINI, (tokens) => ({ generationConfig: { maxOutputTokens: tokens } })],
  [
    "Gemini with other settings",
    GEMINI,
    (tokens) => ({ generationConfig: { maxOutputTokens: tokens, topK: 3 } }),
    { generationConfig: { topK: 3 } },
  ],
];

describe.each(SPELLINGS)("%s", (_, step, capped, others) => {
  const respelt = (tokens: number) => ({ params: others, max_output_tokens: tokens });

  test("respelling the cap buys nothing, and finds the cells that were set aside under the other spelling", async () => {
    const job = await finishedShop(ROWS, { step: { ...step, params: capped(800) } });
    await job.redo("B");
    const redone = await job.column();
    job.save(named({ A: "mug" }));
    await job.run();
    job.bought();

    job.define(respelt(800));
    await job.run();
    job.save(ROWS);
    await job.run();
    expect([job.bought(), job.written()]).toEqual([[], redone]);

    job.define({ ...respelt(800), prompt: OTHER_PROMPT });
    await job.run();
    job.bought();
    job.define();
    await job.run();
    expect([job.bought(), job.written()]).toEqual([[], redone]);
  });

  test("it bounds the cost as the parameter does", async () => {
    const job = await shop(ROWS, { step: { ...step, params: capped(800) } });
    const before = (await job.check()).max_cost_usd as number;
    expect(before).toBeGreaterThan(0);
    expect((await job.define(respelt(800)).check()).max_cost_usd).toBeCloseTo(before, 5);
  });

  test("retry --set raises a cap that was given the other way", async () => {
    const job = await finishedShop(ROWS, { step: { ...step, params: capped(16) } });
    expect((await job.column("result_error")).A).toContain("Raise max_output_tokens");
    await job.retry({ set: ["max_output_tokens=2000"] });
    expect(job.written()).toEqual({ A: answerFor("Say mug", 2), B: answerFor("Say lamp", 2) });
  });

  test("both spellings must give one value", async () => {
    const job = await shop(ROWS, { step: { ...step, params: capped(800), max_output_tokens: 800 } });
    expect((await job.check()).problems).toEqual([]);
    expect((await job.define({ max_output_tokens: 900 }).check()).problems).toMatchObject([
      { code: "parameter_conflict", message: expect.stringMatching(/is 900, and params\.\S+ is 800/) },
    ]);
  });
});

test("retry --set with the parameter raises the step's own cap", async () => {
  const job = await finishedShop(ROWS, { step: { params: undefined, max_output_tokens: 16 } });
  expect(await job.retry({ set: ["params.max_output_tokens=2000"] })).toMatchObject({ counts: { done: 2 } });
});

test("another cap is a change of the step", async () => {
  const job = await finishedShop(ROWS, { step: { params: undefined, max_output_tokens: 800 } });
  expect((await job.define({ max_output_tokens: 900 }).check()).steps).toMatchObject([
    { reasons: { step_changed: 2, changed_keys: ["max_output_tokens"] } },
  ]);
});

test("it raises the cap of ready-made lines, under each endpoint's name", async () => {
  const job = await shop(ROWS);
  const [model, messages] = ["gpt-6-luna", [{ role: "user", content: "Say mug" }]];
  const lines = [
    { url: "/v1/responses", body: { model, input: "Say lamp", max_output_tokens: 16 } },
    { url: "/v1/chat/completions", body: { model, messages, max_tokens: 16 } },
    { url: "/v1/chat/completions", body: { model, messages, max_completion_tokens: 16 } },
  ];
  writeFileSync(
    job.path("lines.jsonl"),
    lines.map((line, at) => JSON.stringify({ custom_id: `r${at}`, ...line })).join("\n"),
  );
  const ready = job.commands("lines.jsonl");
  expect(await ready.run()).toMatchObject({ counts: { failed: 3 } });
  expect(await ready.retry({ set: ["max_output_tokens=2000"] })).toMatchObject({ counts: { done: 3 } });
});

test("what past cells and measurements are stored under is as it was before a step had these keys", () => {
  const lane = { provider: "anthropic", host: "https://api.anthropic.com", model: "m", endpoint: "/v1/messages" };
  for (const cap of [{ params: { max_tokens: 800 } }, { max_output_tokens: 800 }]) {
    const route = { step: "copy", lane, options: { prompt: "Say {{Name}}", ...cap } } as Route;
    expect(questionText(route)).toBe(
      '["copy",{"provider":"anthropic","host":"https://api.anthropic.com/","model":"m","endpoint":"/v1/messages","kind":"null","system":"null","prompt":"\\"Say {{Name}}\\"","images":"null","schema":"null","input":"null","params":"{\\"max_tokens\\":800}"}]',
    );
    expect(settingsDigest(route)).toBe("7cf7f903ef72f4a2");
  }
});

test("a setting can still be meant for a step that is named files", () => {
  expect(settingFor("files", ["files", "copy"], "files.max_output_tokens=900")).toBe("max_output_tokens=900");
  expect(settingFor("copy", ["examples", "copy"], "examples.0.answer=Oak")).toBe("examples.0.answer=Oak");
});
