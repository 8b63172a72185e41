import { renameSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { finishedShop, items, OTHER_PROMPT, shop } from "../cells/shop.ts";

const BUDGET_ALONE = { yes: false, budgetUsd: 100 };
const output = (more: object) => ({ outputs: [{ path: "out.csv", ...more }] });

test.each([
  [{ when: "Name" }, {}, "Write {{Name}}"],
  [{ when: 'Name == "mug"' }, {}, "{% if"],
  [{}, output({ when: "result_approved" }), "Write {{result_approved}}"],
  [{}, output({ when: '{{Name}} == "mug"' }), "{% if"],
  [{}, output({ replace: { Name: "Result" } }), "Write {{result}}"],
  [{}, output({ columns: { title: "Buy {result} now" } }), "Write {{result}}"],
])("a step with %j, or a job with %j, lacks its braces", async (step, job, remedy) => {
  const { problems } = await (await shop(items(2), { step, job })).check();
  expect(problems).toMatchObject([{ code: "missing_braces", message: expect.stringContaining(remedy) }]);
});

test.each([
  [{ when: "{{Name}} {{Label}}" }, output({ when: "yes", columns: { kind: "label", title: '{{ "Name" }}' } })],
  [{ when: '{% if Name != "mug" and Label %}yes{% endif %}' }, {}],
])("a step with %j and a job with %j are as they were meant", async (step, job) => {
  expect((await (await shop(items(2), { step, job })).check()).problems).toEqual([]);
});

test("a column that only the key names is said to be the key's", async () => {
  const { problems } = await (await shop(items(2), { job: { key: "Code" } })).check();
  expect(problems[0]).toMatchObject({
    code: "unknown_column",
    remedy: "choose_key",
    message: expect.stringContaining("The key names it"),
  });
});

test("check doubts banned phrases with commas between", async () => {
  const job = await shop(items(2), { step: { checks: [{ banned: "free shipping, buy now" }] } });
  expect((await job.check()).warnings.map(({ code }) => code)).toContain("comma_in_phrase");
});

test.each([
  ["S12,mug,4", ["row_cut_short"]],
  ["S12,mug,4\n", []],
  ["S12,mug,49.50,3", []],
])("a file that ends in %j has the problems %j", async (last, codes) => {
  const job = await shop(items(1));
  const rows = items(12).map(({ Label, Name }) => `${Label},${Name},49.50,3\n`);
  writeFileSync(job.path("catalog.csv"), `SKU,Name,Price,Stock\n${rows.join("")}${last}`);
  expect((await job.check()).problems.map(({ code }) => code)).toEqual(codes);
});

test("a Shopify import is refused for variants whose options it would leave out", async () => {
  const job = await shop(items(1), {
    job: { key: undefined, ...output({ format: "shopify", replace: { Title: "{{result}}" } }) },
    step: { prompt: "Say {{Title}}", when: "{{Title}}" },
  });
  writeFileSync(job.path("catalog.csv"), "Handle,Title,Option1 Name,Size,Variant SKU\nmug,Mug,Size,S,1\nmug,,,L,2\n");
  expect((await job.check()).problems).toMatchObject([{ code: "shop_column_missing", row: 3 }]);
});

test("a budget alone does not buy again, under a new prompt, what the provider is still working on", async () => {
  const job = await shop(items(120), { simulator: { runMs: 3_600_000 } });
  await job.run({ wait: false, pilot: false });
  const changed = job.define({ prompt: OTHER_PROMPT });
  const tick = () => changed.run({ ...BUDGET_ALONE, keepDone: true, wait: false });
  await expect(tick()).rejects.toThrow("can be kept once they are in");
  job.clock.ms += 3_600_000;
  await expect(tick()).rejects.toMatchObject({ code: "needs_consent" });
  expect(await tick()).toMatchObject({ state: "finished", counts: { done: 120 } });
  expect(job.simulator.bill().requests).toBe(120);
});

test("a job file that was renamed does not write over its old job's output unasked", async () => {
  const job = await finishedShop(items(2));
  renameSync(job.path("job.yaml"), job.path("acme.yaml"));
  await expect(job.commands("acme.yaml").run(BUDGET_ALONE)).rejects.toThrow('is an output of "job.yaml"');
  const named = job.define({}, { name: "job.yaml", outputs: [{ path: "job.csv" }] }, "acme.yaml");
  expect(await named.run(BUDGET_ALONE)).toMatchObject({ job: "job.yaml", state: "finished" });
  expect(job.bought()).toEqual([]);
});
