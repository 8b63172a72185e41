import { existsSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as rowmill from "../../src/index.ts";
import { finishedShop, items, OTHER_PROMPT, STEP, shop } from "../cells/shop.ts";
import { finishedPipeline, pipeline } from "../pipelines/pipeline.ts";
import { eventually, products, service } from "../server/harness.ts";
import { Crash } from "../support/virtual-clock.ts";

type Shop = Pick<Awaited<ReturnType<typeof shop>>, "path" | "environment" | "clock">;
const PROMPTS = [OTHER_PROMPT, "Sing {{Name}}"];
const compare = ({ path, environment, clock }: Shop, more: rowmill.CompareOptions = {}) =>
  rowmill.compare(path("job.yaml"), { environment, clock, yes: true, prompts: PROMPTS, sample: 2, ...more });

test("it leaves the job and its trial alone, and the winner's sample is not bought again among identical rows", async () => {
  const made = await finishedShop(items(6, () => "mug"));
  await made.run({ sample: 1, prompt: "Try {{Name}}" });
  made.bought();
  const [{ spent_usd: spent, ...status }, written] = [await made.status(), made.read("job.csv")];

  const comparison = await compare(made);
  expect(comparison).toMatchObject({ state: "finished", rows: [{ key: "S0" }, { key: "S3" }] });
  expect(made.bought()).toEqual(["Shout mug", "Shout mug", "Sing mug", "Sing mug"]);
  expect(await made.status()).toMatchObject({ ...status, trial_waiting: true });
  expect([made.read("job.csv"), await made.column()]).toEqual([written, made.before]);
  expect((await rowmill.jobs({ state: made.path(".rowmill") })).map(({ job }) => job)).toEqual(["job.yaml"]);
  const { rows } = await rowmill.spend(made.path("job.yaml"));
  expect(rows).toMatchObject([{ job: "job.yaml", requests: 11 }]);
  expect(rows[0]?.cost_usd).toBeGreaterThan(spent);
  expect(await compare(made, { yes: false })).toEqual(comparison);

  await made.run({ prompt: PROMPTS[1] });
  expect(made.bought()).toEqual(Array(4).fill("Sing mug"));
  expect((await made.column()).S3).toBe(comparison.rows[1]?.answers[1]?.text);
  const [, { whole_file_cost_usd: whole = 0, sample_cost_usd: sample = 0 } = {}] = comparison.variants;
  expect(whole).toBeCloseTo(3 * Number(sample), 8);
});

test("a later step's inputs are in the plan and are bought once, and steps after it are not run", async () => {
  const made = await pipeline({ rows: items(4, () => "mug") });
  const plans: unknown[] = [];
  const confirm = ({ steps }: rowmill.CheckReport) => plans.push(steps.map((s) => [s.name, s.requests])) > 0;
  const prompts = ["Shout {{attrs_colour}}", "Sing {{attrs_colour}}"];
  const comparison = await compare(made, { step: "copy", prompts, yes: false, confirm });
  expect(plans).toEqual([Object.entries({ attrs: 2, "copy A": 2, "copy B": 2 })]);
  expect(comparison.variants).toMatchObject([{ passed: 2 }, { passed: 2 }]);
  expect(made.verbs()).toEqual(["Look", "Look", "Shout", "Shout", "Sing", "Sing"]);
  await expect(made.status()).rejects.toMatchObject({ code: "unknown_job" });

  await made.run({ set: [`copy.prompt=${prompts[1]}`] });
  expect(made.verbs()).toEqual(["Look", "Look", "Sing", "Sing", ...Array(4).fill("Translate")]);
});

test("variants are at the provider together, also while the job is running", async () => {
  const made = await shop(items(4), { simulator: { runMs: 3_600_000 } });
  await made.run({ wait: false });
  expect(await compare(made, { wait: false })).toMatchObject({ state: "running", page: "" });
  expect(made.simulator.bill().batches.map(({ state }) => state)).toEqual(["running", "running", "running"]);
  expect(await compare(made, { yes: false })).toMatchObject({ state: "finished" });
  expect(await made.run()).toMatchObject({ state: "finished", counts: { done: 4 } });
  expect(made.simulator.bill()).toMatchObject({ requests: 8, billedTwice: 0 });
});

test.each([
  ["before its first run", false, "cancelled"],
  ["once it has finished", true, "finished"],
])("a cancel of a job stops its comparison, %s", async (_, hasRun, state) => {
  const made = await shop(items(4), { simulator: { runMs: 3_600_000 } });
  if (hasRun) await made.run();
  await compare(made, { wait: false });
  const { environment, clock } = made;
  const status = await rowmill.cancel(made.path("job.yaml"), { environment, clock });
  expect(status).toMatchObject({
    state,
    reserved_usd: 0,
    message: expect.stringContaining("The comparison was cancelled"),
  });
  const batches = made.simulator.bill().batches.slice(hasRun ? 1 : 0);
  expect(batches.map(({ state }) => state)).toEqual(["cancelled", "cancelled"]);

  await expect(compare(made, { yes: false })).rejects.toMatchObject({ code: "needs_consent" });
  expect((await compare(made)).variants).toMatchObject([{ passed: 2 }, { passed: 2 }]);
  expect(made.simulator.bill()).toMatchObject({ requests: hasRun ? 8 : 4, billedTwice: 0 });
});

test("the service's cancel stops a comparison that is at the provider", async () => {
  const { server, simulator } = await service([], { runMs: 3_600_000 });
  const path = `/v1/jobs/${await server.create({ ...STEP, key: "SKU", rows: products(4) })}`;
  await server.ok("POST", `${path}/compare`, { prompts: PROMPTS, sample: 2, yes: true });
  await eventually(async () => expect(simulator.bill().batches).toHaveLength(2));
  await server.ok("POST", `${path}/cancel`);
  await eventually(async () =>
    expect(await server.ok("GET", `${path}/comparison`)).toMatchObject({ state: "paused", reason: "cancelled" }),
  );
  expect(simulator.bill().batches.map(({ state }) => state)).toEqual(["cancelled", "cancelled"]);
});

test.each([4, 25, 50, 80])("after a crash at the clock's reading %i, a rerun buys nothing twice", async (readings) => {
  const made = await shop(items(4));
  made.clock.lifeLeft = readings;
  await expect(compare(made)).rejects.toBeInstanceOf(Crash);
  made.clock.lifeLeft = Infinity;
  expect((await compare(made)).variants).toMatchObject([{ passed: 2 }, { passed: 2 }]);
  expect(made.bought()).toEqual(["Shout item 0", "Shout item 2", "Sing item 0", "Sing item 2"]);
});

test("neither its own budget nor the job's is passed, and the job counts what it spent", async () => {
  const price = { input: 0, output: 1000 };
  const made = await shop(items(40), { step: { price }, job: { budget_usd: 0.5 } });
  const spent = async () => (await rowmill.spend(undefined, { state: made.path(".rowmill") })).total.cost_usd;
  expect(await compare(made, { sample: 40, budgetUsd: 0.25 })).toMatchObject({ state: "paused", reason: "budget" });
  expect(await spent()).toBeGreaterThan(0);
  await compare(made, { sample: 40, budgetUsd: 0.25 });
  expect(await spent()).toBeLessThanOrEqual(0.25);
  expect(await compare(made, { sample: 40, budgetUsd: 100 })).toMatchObject({ state: "paused", reason: "budget" });
  expect(await made.run()).toMatchObject({ state: "paused", reason: "budget" });
  expect(await spent()).toBeLessThanOrEqual(0.5);
});

test("it asks first, and refuses what it cannot do before it spends", async () => {
  const made = await pipeline();
  const refusals: [rowmill.CompareOptions, string][] = [
    [{ step: "attrs", yes: false }, "needs_consent"],
    [{}, "invalid_option"],
    [{ step: "atrs" }, "unknown_step"],
    [{ step: "attrs", prompts: [OTHER_PROMPT, OTHER_PROMPT] }, "invalid_option"],
    [{ step: "attrs", prompts: [OTHER_PROMPT, "{{Nmae}}"] }, "problems"],
    [{ step: "attrs", page: made.path("catalog.csv") }, "output_is_input"],
  ];
  for (const [options, code] of refusals) await expect(compare(made, options)).rejects.toMatchObject({ code });
  expect(made.bought()).toEqual([]);
});

test("the command prints and writes the answers, the checks and the agreement", async () => {
  const step = { checks: [{ judge: "Is it good?" }] };
  const made = await shop(
    items(2, (row) => `<b>${row}`),
    { step, simulator: { numberAnswers: false, now: Date.now } },
  );
  made.simulator.inject("judge_objects", { match: "Shout <b>1" });
  writeFileSync(made.path("short.md"), OTHER_PROMPT);
  const failing = await made.cli("compare", "job.yaml", "--prompt", STEP.prompt, "--prompt-file", "short.md", "--yes");
  expect(failing.code).toBe(0);
  expect(failing.stdout).toMatch(/B +gpt-6-luna +50% \(1 of 2\) +judge \(1\)/);
  expect(failing.stdout).toContain("[judge] Reply to Shout <b>1");

  made.define({ checks: undefined });
  const models = ["--model", "gpt-6-luna", "--model", "gpt-6-sol"];
  const { json } = await made.cli("compare", "job.yaml", ...models, "--live", "--yes", "--json");
  expect(json.agreement).toEqual([{ between: ["A", "B"], column: "result", rows: 2, same: 2 }]);
  expect(made.read("catalog.compare.html")).toContain("&#60;b&#62;1");
  expect(made.read("catalog.compare.html")).not.toContain("<b>");
  expect(existsSync(made.path("job.csv"))).toBe(false);
});

test("pictures are in the page", async () => {
  const made = await shop(items(1), { step: { kind: "image", model: "gpt-image-2", params: {} } });
  await compare(made);
  expect(made.read("catalog.compare.html").match(/<img src="data:image/g)).toHaveLength(2);
});

test("the service shows a draft's row, compares on it, and gives the spend", async () => {
  const { server, simulator } = await service();
  const id = await server.create({ ...STEP, key: "SKU", rows: products(4) });
  const path = `/v1/jobs/${id}`;
  expect((await server.ok("GET", `${path}/row?row=S1`)).steps[0].requests[0].body).toContain("Say Product 1");
  const compared = async (more: object, state: string) => {
    await server.ok("POST", `${path}/compare`, { prompts: [STEP.prompt, OTHER_PROMPT], sample: 2, ...more });
    return eventually(async () => {
      const reply = await server.ok("GET", `${path}/comparison`);
      expect(reply.state).toBe(state);
      return reply;
    });
  };
  expect((await compared({ plan_only: true }, "planned")).plan.steps).toMatchObject([{ requests: 2 }, { requests: 2 }]);
  expect((await compared({}, "refused")).reason).toBe("needs_consent");
  expect((await compared({ budget_usd: 1 }, "finished")).comparison.variants).toHaveLength(2);
  expect(await (await server.send(`${path}/comparison/page`)).text()).toContain("Product 2");
  expect((await server.ok("GET", "/v1/jobs")).jobs).toMatchObject([{ id, state: "draft" }]);

  await server.ok("POST", `${path}/start`, { budget_usd: 5 });
  await server.until(id, { state: "finished" });
  expect(simulator.bill()).toMatchObject({ requests: 6, billedTwice: 0 });
  expect((await server.ok("GET", `${path}/row?row=S2`)).steps).toMatchObject([{ status: "done" }]);
  expect((await server.ok("GET", "/v1/spend")).rows).toMatchObject([{ job: id, requests: 6 }]);
  expect(await (await server.send(`/v1/spend?job=${id}&by=model&format=csv`)).text()).toContain("gpt-6-luna,6,");
  expect((await server.ok("GET", "/openapi.json")).paths).toHaveProperty(["/v1/spend"]);
});

test("approved cells are sampled and asked again, agreement with them is counted, and show lists the decision", async () => {
  const made = await finishedShop(items(6), { simulator: { numberAnswers: false } });
  const options = { environment: made.environment, yes: true };
  await rowmill.approve(made.path("job.yaml"), { ...options, rows: ["S5"] });
  const comparison = await compare(made, { prompts: [STEP.prompt, OTHER_PROMPT] });
  expect(made.bought()).toEqual(["Shout item 0", "Shout item 5"]);
  expect(comparison.rows.map(({ approved }) => approved)).toEqual([null, made.before.S5]);
  expect(comparison.agreement).toMatchObject([
    { between: ["A", "B"], rows: 2, same: 0 },
    { between: ["A", "approved"], rows: 1, same: 1 },
    { between: ["B", "approved"], rows: 1, same: 0 },
  ]);
  expect((await rowmill.show(made.path("job.yaml"), { ...options, row: "S5" })).steps).toMatchObject([
    { pinned: "approval", decisions: [{ kind: "approval", value: made.before.S5 }], requests: [{ is_shown: true }] },
  ]);
});

test("a variant reads the edits of the steps before it, as the job's next run does", async () => {
  const steps = { first: STEP, copy: { ...STEP, prompt: "Write {{first}}" } };
  const made = await finishedPipeline({ rows: items(1), steps });
  const options = { environment: made.environment, yes: true };
  writeFileSync(made.path("fixed.csv"), made.read("job.csv").replace(made.before.S0?.first ?? "", "Oak"));
  await rowmill.importEdits(made.path("job.yaml"), made.path("fixed.csv"), options);
  await compare(made, { step: "copy", prompts: ["Shout {{first}}", "Sing {{first}}"] });
  await made.run({ set: ["copy.prompt=Sing {{first}}"] });
  expect(made.bought()).toEqual(["Shout Oak", "Sing Oak"]);
  expect((await rowmill.show(made.path("job.yaml"), { ...options, row: "S0" })).steps).toMatchObject([
    { value: "Oak", pinned: "edit", requests: [{ is_shown: false }] },
    { requests: [{ body: expect.stringContaining("Sing Oak") }] },
  ]);
});

test("it counts failures under the name of their check, and show gives that name with the rejected text", async () => {
  const schema = { type: "object", properties: { title: { type: "string" } } };
  const checks = [{ max_length: 500 }, { banned: "best", field: "title" }];
  const made = await shop(items(2), { step: { schema, checks }, simulator: { now: Date.now } });
  made.simulator.inject("breaks_check", { match: "Say item 1" });
  const compared = await made.cli("compare", "job.yaml", "--prompt", STEP.prompt, "--prompt", OTHER_PROMPT, "--yes");
  expect(compared.stdout).toMatch(/A +gpt-6-luna +50% \(1 of 2\) +banned\(title\) \(1\)/);
  expect(compared.stdout).toMatch(/B +gpt-6-luna +100% \(2 of 2\)/);
  expect(made.read("catalog.compare.html")).toContain("banned(title)");

  expect((await made.cli("run", "job.yaml")).code).toBe(2);
  const { stdout } = await made.cli("show", "job.yaml", "--row", "S1");
  expect(stdout).toMatch(/banned\(title\).* must not contain "best"/);
  expect(stdout).toMatch(/Reply to Say item 1.* best/);
});
