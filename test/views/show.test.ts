import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import * as rowmill from "../../src/index.ts";
import { adapterFor } from "../../src/providers/adapter-for.ts";
import { answerFor, FIX, finishedShop, items, named, OTHER_PROMPT, shop } from "../cells/shop.ts";
import { pipeline } from "../pipelines/pipeline.ts";

type Shop = Pick<Awaited<ReturnType<typeof shop>>, "path" | "environment">;
const show = ({ path, environment }: Shop, row: string, more = {}) =>
  rowmill.show(path("job.yaml"), { environment, row, ...more });

test("before any run it gives the very body that is then sent, and leaves no ledger", async () => {
  const sent: unknown[] = [];
  const onRequest = ({ phase, operation, body }: { phase: string; operation: string; body: unknown }) =>
    phase === "before" && operation === "live" && sent.push(body);
  const made = await shop(named({ A: "mug" }), { simulator: { onRequest } });
  const before = await show({ ...made, environment: {} }, "A");
  expect(before).toMatchObject({ is_preview: true, row: 2, steps: [{ requests: [{ state: "unsent" }] }] });
  expect(existsSync(made.path(".rowmill"))).toBe(false);

  await made.run({ live: true });
  expect(sent).toEqual([JSON.parse(before.steps[0]?.requests[0]?.body ?? "")]);
  const after = await show(made, "row:2");
  expect(after).toMatchObject({ is_preview: false, steps: [{ value: answerFor("Say mug", 1) }] });
  expect(after.steps[0]?.cost_usd).toBeCloseTo(made.simulator.bill().usd, 8);
});

test("it gives redos, and the values from before an edit, both before and after the next run", async () => {
  const made = await finishedShop(named({ A: "mug", B: "lamp" }));
  await made.redo("B", FIX);
  const texts = [answerFor("Say lamp", 1), answerFor("Fix lamp", 1)].map((text) => ({ text }));
  expect((await show(made, "B")).steps[0]?.requests).toMatchObject([
    { ...texts[0], is_shown: false },
    { ...texts[1], is_shown: true, purpose: "redo", body: expect.stringContaining("Fix lamp") },
  ]);
  made.define({ prompt: OTHER_PROMPT });
  const body = expect.stringContaining("Shout lamp");
  expect((await show(made, "B")).steps).toMatchObject([{ requests: [{ state: "unsent", body }], past: texts }]);
  await made.run();
  expect((await show(made, "B")).steps).toMatchObject([{ requests: [{ state: "done", body }], past: texts }]);
});

test("it gives the text that was cut off", async () => {
  const made = await shop(items(1));
  made.simulator.inject("truncated");
  await made.run();
  const [cut] = (await show(made, "S0")).steps[0]?.requests ?? [];
  expect(cut).toMatchObject({ state: "failed", error: { code: "truncated" }, text: expect.stringMatching(/\w/) });
  expect(cut?.cost_usd).toBeGreaterThan(0);
});

test("verdicts and repairs are among a cell's requests, and in its cost", async () => {
  const step = { checks: [{ judge: "Is it good?" }], repair: { rounds: 1, model: "gpt-6-sol" } };
  const columns = { Label: "{{Label}}", model: "{{result_model}}", usd: "{{result_cost_usd}}" };
  const made = await shop(items(1), { step, job: { outputs: [{ path: "job.csv", columns }] } });
  made.simulator.inject("judge_objects");
  await made.run();
  const [shown] = (await show(made, "S0")).steps;
  expect(shown?.requests).toMatchObject([
    { purpose: "answer", is_shown: false, text: answerFor("Say item 0", 1) },
    { purpose: "judge", error: { check: "judge" }, body: expect.stringContaining("Is it good?") },
    { purpose: "repair", round: 1, is_shown: true, model: "gpt-6-sol" },
    { purpose: "judge", error: null },
  ]);
  expect(shown?.cost_usd).toBeCloseTo(made.simulator.bill().usd, 8);
  expect([made.written("model").S0, Number(made.written("usd").S0)]).toEqual(["gpt-6-sol", shown?.cost_usd]);
});

test("a later step says which results it waits for, and never shows its placeholder", async () => {
  const made = await pipeline();
  expect((await show(made, "A", { step: "copy" })).steps).toMatchObject([
    { requests: [], waiting: { missing: ["attrs_colour"], prompt: "Write mug in [missing: attrs_colour]" } },
  ]);
  await made.run();
  const { steps } = await show(made, "B");
  const body = expect.stringContaining(`Translate ${steps[1]?.value}`);
  expect(steps[2]).toMatchObject({ status: "done", waiting: null, requests: [{ body }] });
  await expect(show(made, "A", { step: "cpy" })).rejects.toMatchObject({ code: "unknown_step" });
  await expect(show(made, "Z")).rejects.toMatchObject({ code: "unknown_row" });
});

test("a group is shown by its name, and any of its rows by the request that they share", async () => {
  const made = await finishedShop(named({ A: "mug", B: "lamp", C: "mug" }), { step: { group_by: "Name" } });
  expect(await show(made, "mug")).toMatchObject({ key: "A", rows_named: 2 });
  expect((await show(made, "C")).steps).toMatchObject([
    { asked_from_row: 2, value: made.before.A, requests: [{ body: expect.stringContaining("Say mug") }] },
  ]);
});

test("a cell's text cannot drive the terminal", async () => {
  const made = await finishedShop(named({ A: "a\x1b[2J\x9b\u202eb\nresult: failed" }));
  const { stdout, code } = await made.cli("show", "job.yaml", "--row", "A");
  expect(code).toBe(0);
  expect(stdout).toContain("Say a\\u001b[2J\\u009b\\u202eb\n");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(stdout).not.toMatch(/^\s*result: failed/m);
});

const [url, title] = ["https://example.com/oak", "Oak"];
const annotated = { type: "output_text", text: "Hi", annotations: [{ type: "url_citation", url, title }] };
const nested = { content: "Hi", annotations: [{ type: "url_citation", url_citation: { url, title } }] };
const grounded = {
  content: { parts: [{ text: "Hi" }] },
  groundingMetadata: { groundingChunks: [{ web: { uri: url, title } }] },
};
test.each([
  ["openai", { response: { body: { output: [{ type: "message", content: [annotated] }] } } }],
  ["azure", { response: { body: { choices: [{ message: nested }] } } }],
  ["anthropic", { result: { message: { content: [{ type: "text", text: "Hi", citations: [{ url, title }] }] } } }],
  ["gemini", { response: { candidates: [grounded] } }],
])("%s's citations are read from its line", (provider, line) => {
  expect(adapterFor(provider).details?.(line)).toEqual({ text: "Hi", citations: [{ url, title }] });
  expect(adapterFor(provider).details?.(null)).toEqual({ text: "", citations: [] });
});

test("optional columns add up to the bill, stay out of default tables, and give way to real ones", async () => {
  const columns = {
    Label: "{{Label}}",
    m: "{{result_model}}",
    usd: "{{result_cost_usd}}",
    in: "{{result_input_tokens}}",
  };
  const outputs = [
    { path: "job.csv", columns: { ...columns, own: "{{result_sources}}" } },
    { path: "all.csv", when: "{% if result_output_tokens > 0 %}yes{% endif %}" },
  ];
  const rows = named({ A: "mug", B: "lamp", C: "mug" }).map((row) => ({ ...row, Result_Sources: "mine" }));
  const made = await finishedShop(rows, { step: { group_by: "Name" }, job: { outputs } });
  await made.redo("B");
  const sum = (column: string) => Object.values(made.written(column)).reduce((all, cell) => all + Number(cell), 0);
  expect(sum("usd")).toBeCloseTo(made.simulator.bill().usd, 8);
  expect(sum("in")).toBe(made.simulator.bill().batches.reduce((all, { inputTokens }) => all + inputTokens, 0));
  expect([made.written("m").C, made.written("own").C]).toEqual(["gpt-6-luna", "mine"]);
  expect(made.read("all.csv")).toMatch(/result_status,result_error\r?\n/);
  expect(Object.keys(made.written("result", "all.csv"))).toEqual(["A", "B"]);
});
