import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type * as rowmill from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { PNG } from "../providers/harness.ts";
import { mill } from "../support/mill.ts";
import { PDF_FIXTURES, pdfOf } from "../support/pdf.ts";
import type { Provider } from "../support/providers.ts";
import { QUICK, workshop } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";

/** Row n is named `item n`, and its Sheet is `cells[n]`. */
async function datasheets(
  provider: Provider,
  cells: string[],
  files: Record<string, Buffer>,
  step: rowmill.Step = {},
  simulator: rowmill.SimulatorOptions = {},
) {
  const made = await mill({ provider, step: { files: "{{Sheet}}", ...step }, simulator });
  const write = (name: string, bytes: Buffer) => writeFileSync(join(made.folder, name), bytes);
  for (const [name, bytes] of Object.entries(files)) write(name, bytes);
  made.save(`SKU,Name,Sheet\n${cells.map((cell, row) => `S${row},item ${row},"${cell}"\n`).join("")}`);
  return { ...made, write };
}

const PAGE_TOKENS = [
  ["openai", 3750, 3000],
  ["azure", 3750, 3000],
  ["anthropic", 3750, 3000],
  ["gemini", 560, 560],
] as const;

test.each(PAGE_TOKENS)(
  "%s: local PDFs are estimated and billed by their pages",
  async (provider, estimated, billed) => {
    const files = { "a.pdf": pdfOf(2), "b c.pdf": PDF_FIXTURES["object-streams"] };
    const job = await datasheets(provider, ["a.pdf", "a.pdf, b c.pdf", ""], files);
    const { steps, problems, notes } = await job.check();
    expect(problems).toEqual([]);
    expect(Math.floor((steps[0]?.input_tokens as number) / estimated)).toBe(11);
    expect(notes.join()).toContain(`${estimated.toLocaleString("en")} tokens a page`);
    expect(notes.join()).not.toContain("taken to have");

    await job.run();
    expect((await job.rows()).map(({ result }) => result)).toEqual(
      [0, 1, 2].map((row) => answerFor(`Say item ${row}.`)),
    );
    expect(Math.floor(job.billedInputTokens() / billed)).toBe(11);
  },
);

test.each(["openai", "anthropic", "gemini"] as const)(
  "%s: the plan says what it assumes of a URL or an id",
  async (provider) => {
    const job = await datasheets(provider, ["https://docs.example/a.pdf", "file:f1"], {});
    const { steps, notes } = await job.check();
    expect(Math.floor((steps[0]?.input_tokens as number) / (provider === "gemini" ? 560 : 3750))).toBe(10);
    expect(notes.join()).toContain("is taken to have 5 pages");
    expect(await job.run()).toMatchObject({ counts: { done: 2 } });
  },
);

test("a budget holds back a PDF whose pages it does not cover", async () => {
  const sent = async (pages: number) => {
    const job = await datasheets("anthropic", ["a.pdf"], { "a.pdf": pdfOf(pages) }, { price: { input: 1, output: 1 } });
    await job.run({ budgetUsd: 0.1 });
    return job.simulator.timesBilled("Say item 0.");
  };
  expect([await sent(2), await sent(200)]).toEqual([1, 0]);
});

test("a changed PDF is a changed row, and a renamed one is not", async () => {
  const job = await datasheets("openai", ["a.pdf", "b.pdf"], { "a.pdf": pdfOf(1, "a"), "b.pdf": pdfOf(1, "b") });
  await job.run();
  job.write("b.pdf", pdfOf(1, "revised"));
  expect((await job.check()).steps).toMatchObject([
    { requests: 1, reasons: { changed_rows: 1, changed_columns: [{ column: "(local file)", count: 1 }] } },
  ]);
  await job.run();
  job.write("c.pdf", pdfOf(1, "a"));
  job.save("SKU,Name,Sheet\nS0,item 0,c.pdf\nS1,item 1,b.pdf\n");
  await job.run();
  expect([0, 1].map((row) => job.simulator.timesBilled(`Say item ${row}.`))).toEqual([1, 2]);
});

test("PDFs are sent from the ledger's copies, so the sender needs none of the job's files", async () => {
  const files = { "a.pdf": pdfOf(2, "a"), "b.pdf": pdfOf(4, "b") };
  const onRequest = () => {
    for (const name of Object.keys(files)) rmSync(join(job.folder, name), { force: true });
  };
  const step = { limits: { max_rows: 1, max_open_batches: 1 } };
  const job = await datasheets("openai", Object.keys(files), files, step, { onRequest });
  const { counts } = await job.run();
  expect([counts.done, Math.floor(job.billedInputTokens() / 3000)]).toEqual([2, 6]);
});

test("each file that a provider would refuse is its row's problem", async () => {
  const whole = PDF_FIXTURES["object-streams"];
  const cases: [cell: string, content: Buffer | undefined, code: string, words: string][] = [
    ["page.pdf", Buffer.from("<html>Not found</html>"), "not_a_pdf", "is not a PDF"],
    ["photo.pdf", PNG, "not_a_pdf", "step's images"],
    ["https://docs.example/a.png", undefined, "not_a_pdf", "step's images"],
    ["junk.pdf", Buffer.from("%PDF-1.7\nhello"), "not_a_pdf", "not a whole PDF"],
    ["cut.pdf", whole.subarray(0, whole.length / 2), "not_a_pdf", "not a whole PDF"],
    ["password.pdf", PDF_FIXTURES.password, "pdf_encrypted", "no password"],
    ["restricted.pdf", PDF_FIXTURES.restricted, "pdf_encrypted", "no restrictions"],
    ["long.pdf", pdfOf(101), "too_many_pages", "101 pages, and this model takes 100"],
    ["half.pdf|half.pdf", undefined, "too_many_pages", "2 PDFs have 102 pages"],
    ["large.pdf", pdfOf(1, "x".repeat(24_000_000)), "pdf_too_large", "takes 24,000,000"],
    ["gone.pdf", undefined, "pdf_not_found", "is no file"],
    ["../a.pdf", undefined, "pdf_outside_folder", "Move it there"],
    ["link.pdf", undefined, "pdf_outside_folder", "Move it there"],
    ["asset:a1", undefined, "unsupported_file", "asset:ID"],
  ];
  const files = Object.fromEntries(cases.flatMap(([cell, content]) => (content ? [[cell, content]] : [])));
  const cells = [...cases.map(([cell]) => cell), "half.pdf"];
  const job = await datasheets("anthropic", cells, { ...files, "half.pdf": pdfOf(51) }, { model: "claude-haiku-4-5" });
  symlinkSync(join(scratch({ "a.pdf": pdfOf(1) }), "a.pdf"), join(job.folder, "link.pdf"));
  expect((await job.check()).problems).toMatchObject(
    cases.map(([, , code, words], at) => ({
      row: at + 2,
      column: "Sheet",
      code,
      message: expect.stringContaining(words),
    })),
  );
});

test("images_dir does not move the folder that PDFs must be in", async () => {
  const job = await datasheets("openai", ["a.pdf"], { "a.pdf": pdfOf(1) });
  mkdirSync(join(job.folder, "photos"));
  job.job.images_dir = "photos";
  expect(await job.check()).toMatchObject({ problems: [], steps: [{ requests: 1 }] });
});

test("chat takes no PDF by URL", async () => {
  const job = await datasheets(
    "openai",
    ["https://docs.example/a.pdf", "file:f1"],
    {},
    { endpoint: "chat", params: {} },
  );
  expect((await job.check()).problems).toMatchObject([
    { row: 2, code: "unsupported_file", message: expect.stringContaining("endpoint to responses") },
  ]);
});

test("a PDF among the images is pointed to files", async () => {
  const step = { files: undefined, images: "{{Sheet}}" };
  const job = await datasheets("openai", ["a.pdf", "https://docs.example/a.pdf"], { "a.pdf": pdfOf(1) }, step);
  const problem = { code: "not_an_image", message: expect.stringContaining("the step's files") };
  expect((await job.check()).problems).toMatchObject([problem, problem]);
});

test("the built command counts pages, and what the library logs of a file stays unseen", async () => {
  const shop = await workshop({
    "catalog.csv": "Name,Sheet\nmug,a.pdf\nlamp,locked.pdf\n",
    "a.pdf": PDF_FIXTURES["object-streams"],
    "locked.pdf": PDF_FIXTURES.restricted,
  });
  const step = ["--model", "gpt-6-luna", "--prompt", "Say {{Name}}", "--set", "files={{Sheet}}"];
  const { stdout, stderr } = await shop.rowmill("run", "catalog.csv", ...step, "--skip-invalid", "--yes", ...QUICK);
  expect(stdout + stderr).toContain("is encrypted");
  expect(stdout + stderr).not.toMatch(/decrypt|AES/);
  expect(shop.simulator.timesBilled("Say mug")).toBe(1);
});
