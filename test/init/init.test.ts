import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openTable } from "../../src/connectors/formats/open-table.ts";
import { parseJob } from "../../src/definition/parse-job.ts";
import { readJobFile } from "../../src/definition/read-job-file.ts";
import { createTemplates } from "../../src/definition/templates.ts";
import { type InitOptions, init } from "../../src/jobs/commands/init.ts";
import { stepRequests } from "../../src/plan/render/step-requests.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { scratch } from "../support/scratch.ts";

/** Writes a job for `content`, and renders the prompts that each of its steps would send. */
async function initialised(content: string, options: InitOptions = {}, { name = "a.csv", uncomment = false } = {}) {
  const file = join(scratch({ [name]: content }), name);
  const { path, shop } = await init(file, options);
  if (uncomment) writeFileSync(path, readFileSync(path, "utf8").replace(/^( *)# /gm, "$1"));
  const { job, problems } = parseJob(await readJobFile(path));
  expect(problems).toEqual([]);
  const table = await openTable(file, options);
  const rows = [];
  for await (const chunk of table.chunks) rows.push(...chunk.rows);
  const templates = createTemplates(table.columns, ({ message }) => expect.fail(message));
  const prompts: Record<string, string[]> = {};
  for (const [stepName, step] of Object.entries(job?.steps ?? {})) {
    templates.value(step, { dropBlank: true });
    prompts[stepName] = rows.filter(templates.condition(step.when ?? "true")).map(templates.text(step.prompt ?? ""));
  }
  return { shop, job, prompts, templates, rows };
}

test.each([
  ["Handle", "Handle,Title,Body (HTML),Vendor,Variant SKU,Image Src"],
  ["URL handle", "URL handle,Title,Description,Vendor,SKU,Product image URL"],
])("a Shopify export with %s costs one request a product", async (handle, header) => {
  const csv = `${header}\nmug,Mug,<p>Big &amp; blue</p>,Kiln,M1,a.png\nmug,,,,M2,\nmug,,,,,b.png\ncup,Cup,,Kiln,C1,\n`;
  const { shop, job, prompts } = await initialised(csv, {}, { uncomment: true });
  expect(shop).toBe("shopify");
  expect(job?.key).toBeUndefined();
  expect(job?.steps.copy).toMatchObject({ model: "gpt-6-luna", group_by: handle, max_output_tokens: 2000 });
  expect(prompts.copy).toEqual([
    expect.stringContaining(": <p>Big &amp; blue</p>\n"),
    expect.stringContaining("Title: Cup"),
  ]);
  expect(prompts.photo).toEqual([expect.stringMatching(/^Mug in use/)]);
});

test.each([
  ["gpt-6-luna", "openai", 2000],
  ["claude-haiku-4-5", "anthropic", 2000],
  ["gemini-2.5-flash", "gemini", 2000],
  ["text-embedding-3-small", "openai", expect.toBeOneOf([undefined, 0])],
  ["gpt-image-2.5-flare", "openai", undefined],
] as const)("the request for %s is one that %s takes", async (model, provider, cap) => {
  const { job, templates, rows } = await initialised("Handle,Title,Vendor\nmug,Mug,Kiln\n", { model });
  const findings = { problem: (_code: string, message: string) => expect.fail(message), warning() {} };
  const requests = stepRequests(job?.steps.copy ?? {}, templates, () => expect.unreachable(), findings);
  const { body, endpoint } = requests?.request(rows[0] ?? [], findings) ?? expect.unreachable();
  const lane = { provider, host: "http://127.0.0.1", model, endpoint };
  expect(ADAPTERS[provider].inspect(body, lane, findings).maxOutputTokens).toEqual(cap);
});

test("a WooCommerce export skips its variations", async () => {
  const csv = 'ID,Type,SKU,Name,Regular price,Images\n1,variable,,Mug,,\n2,"variation, virtual",M1,Mug - S,5,\n';
  const { shop, job, prompts } = await initialised(csv);
  expect([shop, job?.key]).toEqual(["woocommerce", "ID"]);
  expect(prompts).toEqual({ copy: [expect.stringContaining("Name: Mug\n")] });
});

test("a description goes in whole, as HTML, and with real line breaks for WooCommerce's written ones", async () => {
  const list = `<ul>${String.raw`\n<li>Oak</li>`.repeat(600)}</ul>`;
  const { job, prompts } = await initialised(`ID,Type,Name,Regular price,Description\n1,simple,Stool,5,${list}\n`);
  expect(prompts.copy?.[0]).toContain(`Description: <ul>${"\n<li>Oak</li>".repeat(600)}</ul>\n`);
  expect(job?.steps.copy?.max_output_tokens).toBe(4000);
});

test("a Merchant feed comes with a supplemental feed to switch on", async () => {
  const tsv = "id\ttitle\timage_link\nA1\tMug\ta.png\n";
  const { shop, job } = await initialised(tsv, {}, { name: "a.tsv", uncomment: true });
  expect(shop).toBe("merchant");
  expect(job?.outputs).toMatchObject([{ path: "a.out.tsv" }, { format: "merchant", columns: { id: "{{id}}" } }]);
});

test("a key is unique and filled down to the last row", async () => {
  const rows = Array.from({ length: 30_000 }, (_, row) => `${row},S${row},C${row},${"text ".repeat(10)}\n`).join("");
  const { job } = await initialised(`id,sku,code,note\n${rows}0 ,,last,x\n`);
  expect(job?.key).toBe("code");
});

test("the step's columns do not collide with the file's, and reading options are kept", async () => {
  const { job } = await initialised("Report\nText;Result_status\na;b\n", { delimiter: ";", headerRow: 2 });
  expect(job).toMatchObject({ input: "a.csv", delimiter: ";", header_row: 2, steps: { result2: {} } });
});

test("any headers and file name give a job whose prompt holds the cells", async () => {
  const header = fc.string({ minLength: 1, unit: fc.constantFrom(...` \n\t\u0085\u2028\u0007"'{}%|.,:#[]-\\a1😀`) });
  const holds = fc.asyncProperty(fc.uniqueArray(header, { minLength: 1, maxLength: 4 }), async (headers) => {
    const record = Object.fromEntries([
      ...headers.map((name, index) => [name, `cell${index}`]),
      [`${headers[0]} id`, "k"],
    ]);
    const { job, prompts } = await initialised(JSON.stringify([record]), {}, { name: "it's #1: a.json" });
    expect(job).toMatchObject({ input: "it's #1: a.json" });
    for (const index of headers.keys()) expect(prompts.result?.[0]).toContain(`: cell${index}\n`);
  });
  await fc.assert(holds, { seed: 3, numRuns: 150 });
});

test("never overwrites unasked, and never the data", async () => {
  const folder = scratch({ "a.csv": "Title\nMug\n", "a.yaml": "mine" });
  const file = join(folder, "a.csv");
  await expect(init(file)).rejects.toMatchObject({ code: "file_exists" });
  await expect(init(file, { out: file, force: true })).rejects.toMatchObject({ code: "invalid_option" });
  expect(readFileSync(join(folder, "a.yaml"), "utf8")).toBe("mine");
  expect(await init(file, { force: true })).toEqual({ path: join(folder, "a.yaml"), shop: "" });
  const { path } = await init(file, { out: join(folder, "jobs/b.yml") });
  expect(await readJobFile(path)).toMatchObject({ input: "../a.csv" });
});
