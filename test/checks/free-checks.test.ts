import { cpSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Check } from "../../src/definition/job-schema.ts";
import * as rowmill from "../../src/index.ts";
import { finishedPipeline } from "../pipelines/pipeline.ts";
import { HOST } from "../support/fixture-site.ts";
import { mill } from "../support/mill.ts";
import { QUICK, workshop } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";

const TWO_FIELDS = { type: "object", properties: { title: { type: "string" }, body: { type: "string" } } };
const CATALOG = "SKU,Name,Vendor\nA,7 Chakra Bracelet,Kiln\nB,Mug,\n";

/** Row A is answered with `text`, and row B with "Mug". */
async function answering(text: string, step: rowmill.Step) {
  const site = await mill({ step });
  site.save(CATALOG);
  site.simulator.inject("breaks_check", { check: "that", text, match: "Chakra" });
  site.simulator.inject("breaks_check", { check: "that", text: "Mug", match: "Mug" });
  return { ...site, errors: async () => (await site.rows()).map((row) => row.result_error) };
}

test.each<[Check, string, string]>([
  [{ contains: ["{{Vendor}}"] }, "Bracelet", 'contains: The answer must contain "Kiln".'],
  [{ contains: "{{Vendor}}" }, "<b>K</b>iln&nbsp;bracelet", ""],
  [{ contains: "{{Vendor}}" }, '<a href="kiln">Bracelet</a>', 'contains: The answer must contain "Kiln".'],
  [{ banned: ["best", "cures"] }, "BEST, it cures", 'banned: The answer must not contain "best", "cures".'],
  [{ banned: "strong" }, "<strong>Bracelet</strong>", ""],
  [{ banned: "{{Vendor}}", say: "Leave {{Vendor}} out." }, "By Kiln", "banned: Leave Kiln out."],
  [{ banned: '{{"a;kiln" | split: ";"}}' }, "By Kiln", 'banned: The answer must not contain "kiln".'],
  [{ numbers_from: "{{Name}}" }, "<h2>7 stones</h2>\n1. Red\n2. Blue", ""],
  [
    { numbers_from: "{{Name}}" },
    "7 Chakra 24k",
    'numbers_from: The answer has "24", which the source does not give. Use only its numbers.',
  ],
  [{ max_length: 4 }, "<p>e\u0301&amp;😀a</p>", ""],
  [{ max_length: 4 }, "Brace", "max_length: The answer has 5 characters, and may have at most 4."],
  [
    { that: "{% if result != Name or SKU == 'B' %}yes{% endif %}" },
    "7 Chakra Bracelet",
    "that: The answer must meet this condition: {% if result != Name or SKU == 'B' %}yes{% endif %}",
  ],
  [
    { that: "{% if SKU == 'A' %}{{result | number}}{% else %}yes{% endif %}" },
    "Many",
    'that: The answer cannot be checked: "Many" is not a number.',
  ],
])("%j of %j", async (check, answer, error) => {
  const site = await answering(answer, { checks: [check] });
  await site.run();
  expect(await site.errors()).toEqual([error && `check_failed: ${error}`, ""]);
});

test("adding, changing and dropping a check buys nothing, and check counts what would fail", async () => {
  const site = await answering("Best bracelet", {});
  await site.run();
  site.step.checks = [{ banned: "best" }];
  expect((await site.check()).steps).toMatchObject([{ requests: 0, already_done: 1, failed: 1 }]);
  expect((await site.run()).errors).toMatchObject([{ code: "check_failed", check: "banned", count: 1 }]);
  site.step.checks = [{ max_length: 2 }];
  expect((await site.run()).counts).toMatchObject({ failed: 2 });
  site.step.checks = undefined;
  expect((await site.run()).counts).toMatchObject({ done: 2 });
  expect(site.simulator.bill().requests).toBe(2);
});

test("a check reads its field, or each text and no key, and the message lists every fault", async () => {
  const checks = [{ banned: "title" }, { banned: "best", field: "title" }, { max_length: 9, field: "body" }];
  const site = await answering("Best bracelet", { schema: TWO_FIELDS, checks });
  await site.run();
  expect(await site.errors()).toEqual([
    `check_failed: banned(title): The answer's "title" must not contain "best". The answer's "body" has 13 characters, and may have at most 9.`,
    "",
  ]);
});

test("a file's lines are data, and its name alone is refused", async () => {
  const site = await answering("Says {{Name}}", { checks: [{ banned: "banned.txt" }] });
  site.save("\ufeffother\r\n{{Name}}\r\n\r\n", "banned.txt");
  expect((await site.check()).problems).toMatchObject([{ code: "file_name_as_text" }]);
  Object.assign(site.step, { checks: [{ banned: { file: "banned.txt" } }] });
  await site.run();
  expect(await site.errors()).toEqual([expect.stringContaining('must not contain "{{Name}}"'), ""]);
});

test.each<[object, string]>([
  [{ maxLength: "{{Name | size | number}}" }, "must not have more than 17 characters"],
  [{ enum: ["{{Name}}", "Other"] }, "is none of the schema's 2 choices"],
  [{ pattern: "^{{Name}}$" }, "must match pattern"],
])("the schema's keyword %j is checked", async (keyword, fact) => {
  const title = { type: "string", description: "For {{SKU}}", ...keyword };
  const site = await answering("A bracelet of many stones", { schema: { type: "object", properties: { title } } });
  expect((await site.run()).errors).toMatchObject([
    { check: "schema", count: 1, message: expect.stringContaining(fact) },
  ]);
});

test("a group's answer is checked against the row that it was asked from", async () => {
  const site = await answering("7 stones", { group_by: "Vendor", checks: [{ numbers_from: "{{Name}}" }] });
  site.save("SKU,Name,Vendor\nA,7 Chakra Bracelet,Kiln\nB,,Kiln\n");
  expect((await site.run()).counts).toMatchObject({ done: 2 });
  site.step.checks = [{ contains: "{{Name}}" }];
  expect(await site.run()).toMatchObject({ counts: { failed: 2 }, grouped_counts: { failed: 1 } });
});

test("a check reads the original where the input holds the job's own output", async () => {
  const that = "{% if result != Name or SKU == 'B' %}yes{% endif %}";
  const site = await answering("Stone bracelet", { checks: [{ that }] });
  await site.run();
  site.save(CATALOG.replace("7 Chakra Bracelet", "Stone bracelet"));
  expect((await site.run()).counts).toMatchObject({ done: 2 });
  expect(site.simulator.bill().requests).toBe(2);
});

test("a check reads another step's result, and a failed answer blocks what reads it", async () => {
  const site = await answering("Red", {});
  site.job.steps.copy = { ...site.step, prompt: "Sell {{SKU}} {{result}}", checks: [{ banned: "{{result}}" }] };
  site.job.steps.last = { ...site.step, prompt: "Translate {{copy}}" };
  site.simulator.inject("breaks_check", { check: "contains", match: "Sell B" });
  await site.run();
  expect(await site.rows()).toMatchObject([
    { copy_error: expect.stringContaining('must not contain "Red"'), last_status: "blocked" },
    { copy: "Something else", last_status: "done" },
  ]);
});

test("a redo that breaks a check leaves the cell its value, and a flaw can be one model's", async () => {
  const site = await mill({ rows: 1, step: { checks: [{ banned: "best" }] } });
  site.simulator.inject("breaks_check", { model: "gpt-6-sol", times: Infinity });
  await site.run();
  expect(await site.retry({ rows: ["S0"], set: ["model=gpt-6-sol"] })).toMatchObject({
    counts: { done: 1 },
    failed_redos: 1,
  });
});

test.each<[rowmill.Step, string, string]>([
  [{ checks: [{ say: "No" }] }, "invalid_check", "checks[0] does not say what to check"],
  [{ checks: [{ banned: "a", max_length: 3 }] }, "invalid_check", "has banned and max_length"],
  [{ checks: [{ banned: "a", model: "gpt-6-sol" }] }, "invalid_check", "only a judge asks a model"],
  [{ checks: [{ banned: "a", field: "title" }] }, "invalid_check", 'the field "title"'],
  [{ schema: TWO_FIELDS, checks: [{ judge: "Good?", field: "titel" }] }, "invalid_check", 'Did you mean "title"?'],
  [{ checks: [{ max_length: 3 }, { contains: "{{Vendr}}" }] }, "unknown_column", "checks[1]: There is no column"],
  [{ checks: [{ judge: "{{Nope}}?" }] }, "unknown_column", "Nope"],
  [{ kind: "image", model: "gpt-image-2.5-flare", checks: [{ banned: "a" }] }, "invalid_check", "a picture"],
  [{ kind: "embedding", model: "text-embedding-3-small", checks: [{ max_length: 3 }] }, "invalid_check", "embedding"],
])("check refuses %j", async (step, code, fact) => {
  const site = await mill({ step: { params: undefined, ...step } });
  expect((await site.check()).problems).toMatchObject([
    { code, step: "result", message: expect.stringContaining(fact) },
  ]);
});

test.each<Check>([{ that: "result != Name" }, { numbers_from: "Name" }])("check doubts %j", async (check) => {
  const site = await mill({ step: { checks: [check] } });
  expect((await site.check()).warnings).toContainEqual(expect.objectContaining({ code: "constant_check" }));
});

test.each<Check>([
  { numbers_from: "{{Name | times: 2}}" },
  { that: "{{result | date: '%Y'}}", say: "{{Name | times: 2}} {{result}}" },
  { judge: "Under {{Name | times: 2}}?" },
])("check finds the row whose own cell %j cannot take", async (check) => {
  const site = await mill({ step: { when: "{% if SKU != 'C' %}yes{% endif %}", checks: [check] } });
  site.save("SKU,Name\nA,10\nB,on request\nC,skipped\n");
  expect((await site.check()).problems).toMatchObject([
    { code: "not_a_number", row: 3, column: "Name", step: "result" },
  ]);
});

test("a pilot that mostly fails its checks pauses the job until they are changed", async () => {
  const site = await mill({ rows: 1100, step: { checks: [{ banned: "product" }] } });
  const paused = { state: "paused", reason: "pilot_failed", message: expect.stringContaining("banned") };
  expect([await site.run(), await site.run()]).toMatchObject([paused, paused]);
  expect(site.simulator.bill().requests).toBe(20);
  site.step.checks = [{ banned: "best" }];
  expect((await site.run()).counts).toMatchObject({ done: 1100 });
  expect(site.simulator.bill().requests).toBe(1100);
});

test("such a pilot does not pause a step that has a repair", async () => {
  const site = await mill({ rows: 1100, step: { checks: [{ max_length: 3 }], repair: { rounds: 1 } } });
  expect(await site.run()).toMatchObject({ state: "finished", counts: { failed: 1100 } });
});

test("status and the report count failures by check, and the report has the model and the prompt", async () => {
  const checks = [{ banned: "mug" }, { max_length: 20 }];
  const steps = { copy: { model: "gpt-6-luna", prompt: "<Sell> {{Name}}", checks } };
  const job = { input: "a.csv", steps, outputs: [{ path: "report.html" }] };
  const shop = await workshop({ "a.csv": "Name\nMug\nLamp\nDesk\n", "job.yaml": JSON.stringify(job) });
  expect((await shop.rowmill("run", "job.yaml", "--yes", ...QUICK)).code).toBe(2);
  expect((await shop.rowmill("status", "job.yaml")).stdout).toMatch(
    /2 × check_failed: max_length: .*\n.*1 × check_failed: banned: /,
  );
  const page = shop.read("report.html");
  expect(page).toMatch(/<code>max_length<\/code>.*>2<\/td>.*<code>banned<\/code>.*>1<\/td>/);
  expect(page).toMatch(/gpt-6-luna.*&#60;Sell&#62; \{\{Name\}\}/);
});

test("a shop's job from init finishes cleanly, and catches an invented number", async () => {
  const site = await mill();
  site.save("Handle,Title,Body (HTML),Vendor\nmug,Mug,<p>300 ml</p>,Kiln\ncup,Cup,,Kiln\n");
  const { path } = await rowmill.init(join(site.folder, "catalog.csv"));
  expect(readFileSync(path, "utf8")).toContain("repair: { rounds: 1 }");
  expect((await rowmill.run(path, site.options)).counts).toMatchObject({ done: 2, failed: 0 });
  site.save("Handle,Title,Body (HTML),Vendor\nring,Ring,,Kiln\n");
  site.simulator.inject("breaks_check", { check: "numbers_from", text: "24k", field: "title", times: Infinity });
  expect((await rowmill.run(path, site.options)).errors).toMatchObject([{ check: "numbers_from" }]);
});

test("a check that is added and dropped in a pipeline leaves every later value and redo as it was", async () => {
  const shop = await finishedPipeline();
  await shop.redo("A", { step: "local" });
  shop.bought();
  const before = await shop.rows();
  await shop.change({ copy: { checks: [{ banned: "mug" }] } }).run();
  expect(await shop.statuses("A")).toEqual(["done", "failed", "blocked"]);
  await shop.change({}).run();
  expect([await shop.rows(), shop.bought()]).toEqual([before, []]);
});

test("a group whose first row is invalid is checked all the same", async () => {
  const site = await answering("Best", { group_by: "Vendor", checks: [{ banned: "best" }] });
  site.save("SKU,Name,Vendor\n,7 Chakra Bracelet,Kiln\nB,7 Chakra Bracelet,Kiln\n");
  expect((await site.run({ skipInvalid: true })).counts).toMatchObject({ done: 0, failed: 1, invalid: 1 });
});

test("a value that is kept through a change of schema is not held to the new one", async () => {
  const schema = (limit: object) => ({ type: "object", properties: { title: { type: "string", ...limit } } });
  const site = await answering("A bracelet of many stones", { schema: schema({}) });
  await site.run();
  site.step.schema = schema({ maxLength: "{{Name | size | number}}" });
  expect((await site.run({ keepDone: true })).counts).toMatchObject({ done: 2 });
});

test("a check that is added to a job of format 1 reads its stored answers", async () => {
  // No key is set, so any call to a provider would fail the test.
  const environment = { OPENAI_BASE_URL: `${HOST}/v1`, ANTHROPIC_BASE_URL: HOST };
  const folder = scratch();
  cpSync("test/fixtures/ledger-1", folder, { recursive: true });
  renameSync(join(folder, "state"), join(folder, ".rowmill"));
  const job = join(folder, "job.yaml");
  writeFileSync(job, readFileSync(job, "utf8").replace("    schema:", "    checks: [{ banned: чайник }]\n    schema:"));
  expect((await rowmill.check(job, { environment })).steps[0]).toMatchObject({ requests: 0, failed: 1 });
  expect((await rowmill.run(job, { environment })).counts).toMatchObject({ done: 7, failed: 2 });
});
