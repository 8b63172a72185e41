import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as rowmill from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { mill } from "../support/mill.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";

const model = "gpt-6-luna";

async function jobFile(steps: string, files: Record<string, string> = {}) {
  const shop = await mill({ rows: 3 });
  const write = (text: string) => shop.save(`input: catalog.csv\nkey: SKU\n${text}`, "job.yaml");
  write(steps);
  for (const [name, text] of Object.entries(files)) shop.save(text, name);
  const path = join(shop.folder, "job.yaml");
  let bought = 0;
  const newlyBought = () => {
    const before = bought;
    bought = shop.simulator.bill().requests;
    return bought - before;
  };
  return {
    ...shop,
    path,
    write,
    check: (more: rowmill.CheckOptions = {}) => rowmill.check(path, { ...shop.options, ...more }),
    /** These two give how many requests they bought. */
    run: (more: rowmill.RunOptions = {}) => rowmill.run(path, { ...shop.options, ...more }).then(newlyBought),
    retry: (more: rowmill.RetryOptions) => rowmill.retry(path, { ...shop.options, ...more }).then(newlyBought),
    async firstRow() {
      for await (const { cells } of rowmill.results(path, shop.options)) return cells;
    },
  };
}

test("a file's change is a change of the steps that read it, and an unchanged job is not planned again", async () => {
  const job = await jobFile(
    `vars: { brand: { file: brand.md }, notes: { file: notes.csv } }
steps:
  a: { model: ${model}, system: "{{brand}}", prompt: "A {{Name}}" }
  b: { model: ${model}, prompt: { file: b.md } }
`,
    {
      "brand.md": "Be brief.\nBe kind.",
      "notes.csv": "SKU,Hint\nS0,oak\nS1,ash\n",
      "b.md": `B {{Name}} {{notes | where: "SKU", SKU | map: "Hint" | join}}`,
    },
  );
  expect(await job.run()).toBe(6);
  expect(await job.firstRow()).toMatchObject({ b: answerFor("B Product 0 oak") });
  const phases: string[] = [];
  expect(await job.run({ onProgress: ({ phase }) => phases.push(phase) })).toBe(0);
  expect(phases).not.toContain("checking");

  job.save("\ufeffBe brief.\r\nBe kind.\r\n", "brand.md");
  expect(await job.run()).toBe(0);
  job.save("SKU,Hint\nS0,elm\nS1,ash\n", "notes.csv");
  expect(await job.run()).toBe(1);

  job.save("Be bold.", "brand.md");
  const { steps } = await job.check();
  expect(steps).toMatchObject([{ requests: 3, replaces: 3 }, { requests: 0 }]);
  expect(JSON.stringify(steps[0]?.reasons)).toContain("system");
  await expect(job.run({ yes: false })).rejects.toMatchObject({ code: "needs_consent" });
  expect(await job.run({ keepDone: true })).toBe(0);
  job.save(catalog(4));
  expect(await job.run()).toBe(2);

  rmSync(join(job.folder, "b.md"));
  await expect(job.run()).rejects.toMatchObject({ problems: [{ code: "file_not_found", step: "b" }] });
  expect((await rowmill.exportJob(job.path, job.options)).outputs).toMatchObject([{ rows: 4 }]);
});

test("moving a prompt between a block, a file and a var buys nothing", async () => {
  const step = `steps:\n  a:\n    model: ${model}\n`;
  const job = await jobFile(`${step}    system: |\n      Be brief.\n    prompt: |\n      For Acme:\n      {{Name}}\n`, {
    "s.md": "Be brief.\n",
    "p.md": "For {{shop}}:\n{{Name}}",
  });
  expect(await job.run()).toBe(3);
  job.write(`vars: { shop: Acme }\n${step}    system: { file: s.md }\n    prompt: { file: p.md }\n`);
  expect((await job.check()).steps).toMatchObject([{ requests: 0 }]);
  expect(await job.run()).toBe(0);
  job.write(
    `vars:\n  shop: ACME\n  s: |\n    Be brief.\n${step}    system: "{{s}}"\n    prompt: "For {{shop | capitalize}}:\\n{{Name}}"\n`,
  );
  expect(await job.run()).toBe(0);
});

test("for_each buys only a new value's step, and flags reach all its steps or one", async () => {
  const text = (langs: string) =>
    `vars: { shop: Acme }
steps:
  local: { for_each: { lang: [${langs}] }, model: ${model}, prompt: "{{lang}}: {{Name}}" }
  local_note: { model: ${model}, prompt: "Note {{Name}}" }
`;
  const job = await jobFile(text("de, fr"), { "redo.md": "{{shop}} in {{lang | upcase}}: {{Name}}" });
  expect(await job.run()).toBe(9);
  job.write(text("it, de, fr"));
  expect(await job.run()).toBe(3);
  expect(await job.firstRow()).toMatchObject({
    local_it: answerFor("it: Product 0"),
    local_fr: answerFor("fr: Product 0"),
  });

  const requests = async (...set: string[]) => (await job.check({ set })).steps.map((step) => step.requests);
  expect(await requests("local.model=gpt-6-sol")).toEqual([3, 3, 3, 0]);
  expect(await requests("local_de.model=gpt-6-sol")).toEqual([0, 3, 0, 0]);
  expect(await requests('local.for_each.lang=["de","nl"]')).toEqual([0, 3, 0]);
  const listing = { code: "unknown_step", message: expect.stringContaining("local_it, local_de, local_fr") };
  await expect(requests("local_es.model=gpt-6-sol")).rejects.toMatchObject(listing);
  await expect(job.retry({ step: "local" })).rejects.toMatchObject(listing);
  await expect(job.retry({ set: ["local_es.model=gpt-6-sol"] })).rejects.toMatchObject(listing);

  await expect(job.retry({ set: ["vars.shop=Zenith"] })).rejects.toMatchObject({ code: "invalid_setting" });
  await job.retry({ rows: ["S0"], set: ["local.prompt.file=redo.md"] });
  expect(await job.firstRow()).toMatchObject({
    local_de: answerFor("Acme in DE: Product 0"),
    local_fr: answerFor("Acme in FR: Product 0"),
    local_note_status: "done",
  });
  expect(await job.run()).toBe(0);
});

test("for_each steps chain by their base names, and a new value buys only its own chain", async () => {
  const text = (langs: string, names: string) => `vars: { names: { ${names} }, tones: [{ id: S0, tone: dry }] }
steps:
  local: { for_each: { lang: [${langs}] }, model: ${model}, prompt: "{{names[lang]}}: {{Name}}" }
  slug:
    for_each: { lang: [${langs}] }
    model: ${model}
    prompt: "{{local}} {{tones | where: 'id', SKU | map: 'tone' | join}}"
`;
  const job = await jobFile(text("de, pt-BR", "de: German, pt-BR: Portuguese"));
  expect(await job.run()).toBe(12);
  expect(await job.firstRow()).toMatchObject({
    slug_de: answerFor(`${answerFor("German: Product 0")} dry`),
    "slug_pt-BR": answerFor(`${answerFor("Portuguese: Product 0")} dry`),
  });
  job.write(text("de, fr, pt-BR", "de: German, fr: French, pt-BR: Portuguese"));
  expect(await job.run()).toBe(6);

  job.write(text("de, fr, pt-BR", "de: German, fr: French, pt-BR: Portuguese").replace("dry", "warm"));
  expect(await job.run()).toBe(3);
});

test("vars reach when and outputs, may not be named like a column, and their files are never overwritten", async () => {
  const steps = `steps:\n  a: { model: ${model}, when: "{% if wanted contains SKU %}yes{% endif %}", prompt: "{{Name}}" }\n`;
  const vars = "vars: { wanted: [S0, S2], shop: { file: shop.csv } }\n";
  const job = await jobFile(
    `${vars}${steps}outputs: [{ path: out.csv, columns: { by: "{{shop[0].Label}} {{a_status}}" } }]`,
    {
      "shop.csv": "Label,Town\nAcme,Ulm\n",
    },
  );
  expect(await job.run()).toBe(2);
  expect(readFileSync(join(job.folder, "out.csv"), "utf8")).toMatch(/Acme done\s+Acme skipped\s+Acme done/);
  expect((await job.check({ set: ['vars.wanted=["S1"]'] })).steps).toMatchObject([{ requests: 1 }]);

  const out = [join(job.folder, "shop.csv")];
  await expect(job.run({ out })).rejects.toMatchObject({ problems: [{ code: "output_is_input" }] });
  await expect(job.run({ out, sample: 1 })).rejects.toMatchObject({ code: "output_is_input" });
  await expect(rowmill.exportJob(job.path, { ...job.options, out })).rejects.toMatchObject({
    problems: [{ code: "output_is_input" }],
  });

  const set = ["vars.note=x", "vars.a_status=y"];
  const problems = [
    { code: "name_clash", column: "Note" },
    { code: "name_clash", column: "a_status" },
  ];
  expect((await job.check({ set })).problems).toMatchObject(problems);
  await expect(job.run({ set, skipInvalid: true })).rejects.toMatchObject({ problems });
});

test("nothing that is written beside a file, or after a # in a var, is dropped in silence", async () => {
  const steps = (schema: string) => `steps: { a: { model: ${model}, prompt: x, schema: ${schema} } }`;
  const job = await jobFile(steps("{ file: s.json }"), { "s.json": '{"properties": {"a": {"type": "string"}}}' });
  await expect(job.check({ set: ["schema.title=x"] })).rejects.toMatchObject({ code: "invalid_setting" });
  job.write(steps("{ file: s.json, title: x }"));
  expect((await job.check()).problems).toMatchObject([{ code: "invalid_file" }]);
  job.write(`vars:\n  claim: We are #1\n${steps("{ file: s.json }")}`);
  await expect(job.check()).rejects.toMatchObject({ code: "invalid_yaml" });
});

test("with folder: false no file is read", async () => {
  const { folder, options, save } = await mill();
  save("Say {{Name}}", "p.md");
  const job: rowmill.Job = { steps: { a: { model, prompt: { file: join(folder, "p.md") } } } };
  const given = { ...options, state: join(folder, "state"), rows: [{ Name: "x" }] };
  expect((await rowmill.check(job, given)).problems).toEqual([]);
  expect((await rowmill.check(job, { ...given, folder: false })).problems).toMatchObject([
    { code: "local_file_refused" },
  ]);
});

test("the command line refuses a file's name as a prompt, and reads the file when told to", async () => {
  const shop = await workshop({
    "data/c.csv": catalog(2),
    "data/p.txt": "Say {{Name}}\n",
    "data/brand.md": "Be brief.\n",
  });
  const cli = (verb: string, ...args: string[]) =>
    shop.rowmill(verb, "data/c.csv", "--yes", "--json", ...QUICK, ...args);
  const first = ["--model", model, "--key", "SKU"];
  expect((await cli("run", ...first, "--prompt", "p.txt")).json.problems).toMatchObject([
    { code: "file_name_as_text", remedy: "name_file" },
  ]);
  expect(await cli("run", ...first, "--prompt-file", "data/p.txt", "--system-file", "data/brand.md")).toMatchObject({
    code: 0,
  });
  expect(shop.readCsv("data/c.out.csv")[0]?.result).toBe(answerFor("Say Product 0"));

  for (const flags of [
    ["--system", "brand.md"],
    ["--set", "system=brand.md"],
  ])
    expect((await cli("retry", "--rows", "S0", ...flags)).json.error.code).toBe("file_name_as_text");
  expect(shop.simulator.bill().requests).toBe(2);

  writeFileSync(join(shop.folder, "data/p.txt"), "Name {{Name}}");
  await cli("run");
  writeFileSync(join(shop.folder, "data/redo.txt"), "Redo {{Name}}");
  await cli("retry", "--rows", "S1", "--prompt-file", "data/redo.txt");
  expect(shop.readCsv("data/c.out.csv").map(({ result }) => result)).toEqual([
    answerFor("Name Product 0"),
    answerFor("Redo Product 1"),
  ]);
});
