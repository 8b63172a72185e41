import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { type Job, mapRows, results, retry, run } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { mill } from "../support/mill.ts";
import { CLI } from "../support/rowmill.ts";

const model = "gpt-6-luna";
const products = (count: number) =>
  Array.from({ length: count }, (_, nth) => ({ sku: `S${nth}`, name: `{{Product}} ${nth}`, stock: nth }));

test("mapRows gives each row its typed answer, and the next call buys only what has changed", async () => {
  const { options, simulator } = await mill();
  const schema = z.object({ title: z.string(), size: z.enum(["S", "L"]), note: z.string().optional() });
  const map = (rows: ReturnType<typeof products>) =>
    mapRows(
      rows,
      {
        model,
        schema,
        when: ({ stock }) => stock > 0,
        prompt: async ({ name, stock }) => (stock ? `Say ${name}` : Promise.reject(new Error("Skipped"))),
      },
      { ...options, name: "titles", key: "sku" },
    );
  const rows = products(4);
  const first = await map(rows);
  expect(first.map(({ row, status }) => [row, status])).toEqual(
    rows.map((row) => [row, row.stock ? "done" : "skipped"]),
  );
  expect(first[2]?.answer).toMatchObject({
    title: `${answerFor("Say {{Product}} 2")} (title)`,
    size: expect.stringMatching(/^[SL]$/),
  });
  const next = await map(
    products(5)
      .map((row) => ({ ...row, stock: row.stock * 2 }))
      .toReversed(),
  );
  expect([next[2]?.answer, simulator.bill().requests]).toEqual([first[2]?.answer, 4]);
});

test("mapRows throws when the job pauses, and for a function or a schema that cannot be used", async () => {
  const { options, simulator } = await mill();
  const map = (step: object) => mapRows(products(2), { model, prompt: "{{name}}", ...step }, { ...options, name: "a" });
  await expect(map({ prompt: () => undefined })).rejects.toThrow("For row 1, mapped (prompt function) gave undefined");
  await expect(map({ schema: z.object({ at: z.date() }) })).rejects.toMatchObject({ code: "invalid_schema" });
  await expect(map({ schema: { "~standard": { vendor: "valibot" } } })).rejects.toThrow("toStandardJsonSchema");
  simulator.inject("out_of_credit");
  await expect(map({})).rejects.toMatchObject({ code: "out_of_credit" });
});

test("a check that is a function fails, repairs and passes answers, and no output shows what a function gave", async () => {
  const { options, simulator, folder } = await mill();
  let banned = 1;
  const job = {
    name: "shop",
    steps: {
      title: {
        model,
        prompt: ({ sku }) => `Say ${sku}`,
        checks: [(title, { stock }) => stock !== banned || !title.includes("Say") || "Say it otherwise."],
        repair: { rounds: 1 },
      },
    },
    outputs: [{ path: "out.csv" }],
  } satisfies Job<ReturnType<typeof products>[number]>;
  const read = async () => {
    const all = [];
    for await (const row of results(job, options)) all.push(row);
    return all;
  };
  await run(job, { ...options, rows: products(3) });
  expect([...simulator.billedPrompts().keys()].filter((prompt) => prompt.includes("Say it otherwise."))).toHaveLength(
    1,
  );
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toMatch(
    /^\ufeffsku,name,stock,title,title_status,title_error\r\nS0,\{\{Product\}\} 0,0,Reply/,
  );
  expect(Object.keys((await read())[0]?.cells ?? {})).toHaveLength(6);

  banned = 2;
  expect((await read())[2]?.answers.title).toBeUndefined();
  const other = `for await (const row of (await import(${JSON.stringify(join(dirname(CLI), "index.js"))})).results({ name: "shop" }));`;
  const { stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", other], {
    cwd: folder,
    env: {},
    encoding: "utf8",
  });
  expect(stderr).toContain("is a function");
});

test("steps whose names differ only in a sign each send their own function's prompt", async () => {
  const { options } = await mill();
  const job = {
    name: "shop",
    steps: { "c++": { model, prompt: () => "Say plus" }, "c--": { model, prompt: () => "Say minus" } },
  } satisfies Job;
  await run(job, { ...options, rows: products(1) });
  const answers = [];
  for await (const row of results(job, options)) answers.push(row.answers);
  expect(answers).toEqual([{ "c++": answerFor("Say plus"), "c--": answerFor("Say minus") }]);
});

test("mapRows sends a failed row again only when told to", async () => {
  const { options, simulator } = await mill();
  simulator.inject("truncated", { match: "Say {{Product}} 1" });
  const map = async (retryFailed: boolean) => {
    const step = { model, prompt: ({ name }: { name: string }) => `Say ${name}`, checks: [() => true] };
    const mapped = await mapRows(products(3), step, { ...options, name: "titles", retryFailed });
    return [mapped[1]?.status, simulator.bill().requests];
  };
  expect([await map(false), await map(false), await map(true), await map(true)]).toEqual([
    ["failed", 3],
    ["failed", 3],
    ["done", 4],
    ["done", 4],
  ]);
});

test.each([
  [{ budget: 0 }, "There is no option budget. Did you mean budgetUsd?"],
  [{ budget_usd: 0 }, "There is no option budget_usd. Did you mean budgetUsd?"],
  [{ keep_done: true }, "There is no option keep_done. Did you mean keepDone?"],
  [{ noWait: true }, "There is no option noWait. Did you mean wait?"],
  [{ yes: "false" }, "The option yes must be true or false."],
  [{ rows: "23" }, "The option rows must be a list."],
  [{ set: "max_output_tokens=20" }, "The option set must be a list."],
  [{ deadline: new Date(0) }, "The option deadline must be text."],
])("a program without types that passes %o buys nothing", async (wrong, message) => {
  const { options, simulator } = await mill();
  const job = { name: "titles", steps: { title: { model, prompt: "{{name}}" } } };
  await run(job, { ...options, rows: products(3), verbose: true });
  const refusal = { code: "invalid_option", message };
  await expect(run(job, { ...options, rows: products(5), ...wrong })).rejects.toMatchObject(refusal);
  await expect(retry(job, { ...options, rows: ["2"], ...wrong })).rejects.toMatchObject(refusal);
  expect(simulator.bill().requests).toBe(3);
});
