import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { z } from "zod";
import { addEditCommands } from "../../src/cli/edit-commands.ts";
import { libraryOptions } from "../../src/cli/flags.ts";
import { addJobCommands } from "../../src/cli/job-commands.ts";
import { addViewCommands } from "../../src/cli/view-commands.ts";
import { approve, cancel, clean, type Job, jobs, mapRows, results, retry, run } from "../../src/index.ts";
import { checkOptions } from "../../src/jobs/check-options.ts";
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
  [{ limit: 1 }, expect.stringContaining("There is no option limit.")],
  [{ monthlyBudgetUsd: 1 }, "There is no option monthlyBudgetUsd. A job has monthly_budget_usd."],
  [{ dryRun: true }, expect.stringContaining("call check")],
  [{ plan_only: true }, expect.stringContaining("call check")],
  [{ rows: Promise.resolve([]) }, "The option rows must be a list."],
  [{ signal: new AbortController() }, "The option signal must be an AbortSignal."],
  [{ yes: "false" }, "The option yes must be true or false."],
  [{ rows: "23" }, "The option rows must be a list."],
  [{ set: "max_output_tokens=20" }, "The option set must be a list."],
  [{ deadline: new Date(0) }, "The option deadline must be text."],
])("a program without types that passes %o buys nothing", async (wrong, message) => {
  const { options, simulator } = await mill();
  const job = { name: "titles", steps: { title: { model, prompt: "{{name}}" } } };
  await run(job, { ...options, rows: products(3) });
  const refusal = { code: "invalid_option", message };
  await expect(run(job, { ...options, rows: products(5), ...wrong })).rejects.toMatchObject(refusal);
  await expect(retry(job, { ...options, rows: ["2"], ...wrong })).rejects.toMatchObject(refusal);
  await expect(clean(job, { ...options, ...wrong })).rejects.toMatchObject(refusal);
  expect(simulator.bill().requests).toBe(3);
});

const SAY = { model, prompt: "Say {{name}}" };

test("mapRows pairs the answers with the rows as they were given, though the caller sorts its list meanwhile", async () => {
  const { options } = await mill();
  const rows = products(3);
  const onProgress = ({ phase }: { phase: string }) => phase === "planned" && rows.reverse();
  const mapped = await mapRows(rows, SAY, { ...options, name: "titles", onProgress });
  expect(mapped.map(({ row, answer }) => [row, answer])).toEqual(
    products(3).map((row) => [row, answerFor(`Say ${row.name}`)]),
  );
});

test.each([
  [{}, { sample: 2 }, "no option sample"],
  [{}, { wait: false }, "no option wait"],
  [{}, { name: undefined }, "needs a name"],
  [{ for_each: { lang: ["de"] } }, {}, "For for_each, use run"],
  [{ checks: [async () => true] }, {}, "must not be async"],
  [{}, { monthlyBudgetUsd: 1e-6 }, "month"],
])("mapRows with %o and %o buys nothing", async (step, more, message) => {
  const { options, simulator } = await mill();
  const mapping = mapRows(products(3), { ...SAY, max_output_tokens: 99, ...step }, { ...options, name: "a", ...more });
  await expect(mapping).rejects.toThrow(message);
  expect(simulator.bill().requests).toBe(0);
});

test("a check that gives neither a verdict nor a complaint passes nothing, and its answers are kept", async () => {
  const { options, simulator } = await mill();
  const map = (check: () => unknown) => mapRows(products(2), { ...SAY, checks: [check] }, { ...options, name: "a" });
  await expect(map(() => undefined)).rejects.toThrow("gave undefined. It must give true, false or a complaint.");
  expect(await map(() => true)).toMatchObject([{ status: "done" }, { status: "done" }]);
  expect(simulator.bill()).toMatchObject({ requests: 2, billedTwice: 0 });
});

test("mapRows takes a cancelled job up again when told to, with the rows that it is given then", async () => {
  const { options, simulator } = await mill({ simulator: { runMs: 3_600_000 } });
  const named = { ...options, name: "titles" };
  await run({ steps: { mapped: SAY } }, { ...named, rows: products(2), wait: false });
  await cancel({ name: "titles" }, named);
  const rows = products(4).slice(1);
  await expect(mapRows(rows, SAY, named)).rejects.toThrow("give retryFailed: true");
  const mapped = await mapRows(rows, SAY, { ...named, retryFailed: true });
  expect(mapped.map(({ answer }) => answer)).toEqual(rows.map(({ name }) => answerFor(`Say ${name}`)));
  expect(simulator.bill().requests).toBe(3);
  expect(await jobs({ folder: options.folder, environment: {} })).toMatchObject([{ job: "titles" }]);
});

test("an answer of another type is not kept, and a pinned one says that it is stale", async () => {
  const { options } = await mill();
  const named = { ...options, name: "prices", key: "sku" } as const;
  const map = (price: z.ZodType, more = {}, rows = products(1)) =>
    mapRows(rows, { ...SAY, schema: z.object({ sizes: z.array(z.object({ price })) }) }, { ...named, ...more });
  const [first] = await map(z.int());
  await expect(map(z.string(), { keepDone: true })).rejects.toMatchObject({ code: "cannot_keep" });
  expect(await map(z.number().min(1e6), { keepDone: true })).toEqual([first]);
  await approve({ name: "prices" }, { ...options, all: true });
  const changed = await map(z.int(), {}, [{ sku: "S0", name: "Other", stock: 0 }]);
  expect([first?.stale, changed[0]?.stale, changed[0]?.answer]).toEqual([false, true, first?.answer]);
});

test("each flag of a command on a job is an option that the library knows", () => {
  const program = new Command();
  for (const add of [addJobCommands, addViewCommands, addEditCommands]) add(program);
  const flags = program.commands.flatMap((command) => command.options);
  expect(flags.length).toBeGreaterThan(100);
  for (const flag of flags.filter(({ long }) => long !== "--dry-run")) {
    const check = () => checkOptions(libraryOptions({ [flag.attributeName()]: Symbol("given") }));
    expect(check, flag.long).not.toThrow(/There is no option/);
  }
});
