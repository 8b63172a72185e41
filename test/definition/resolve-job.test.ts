import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { resolveJob } from "../../src/definition/resolve/resolve-job.ts";
import { createTemplates } from "../../src/definition/templates.ts";
import { FolderFiles, NO_FILES } from "../../src/jobs/start/job-files.ts";
import { scratch } from "../support/scratch.ts";

type Files = Record<string, string | Uint8Array>;

const resolved = (job: object, files?: Files) => resolveJob(job, files ? new FolderFiles(scratch(files)) : NO_FILES);

async function stepOf(step: object, files: Files = {}, vars = {}) {
  const { job, problems } = await resolved({ vars, steps: { a: step } }, files);
  expect(problems).toEqual([]);
  return job?.steps.a ?? {};
}

async function problemsOf(job: object, files: Files = {}) {
  return (await resolved(job, files)).problems.map(({ code, message }) => `${code}: ${message}`);
}

function templatesOver(row: object) {
  return createTemplates(Object.keys(row), ({ message }) => expect.fail(message));
}

async function rendered(template: string, vars: object, row: Record<string, string> = {}, files?: Files) {
  const { job, problems } = await resolved({ vars, steps: { a: { when: template } } }, files);
  expect(problems).toEqual([]);
  return templatesOver(row).text(job?.steps.a?.when ?? "")(Object.values(row));
}

describe("vars", () => {
  const vars = {
    brand: "Acme",
    limit: 70,
    tags: ["oak", "ash"],
    style: { tone: "dry" },
    odd: "{{Title}} %} {",
    no: "",
  };
  const row = {
    Title: "Stool",
    "Body (HTML)": "<b>x</b>",
    Stock: "80",
    Names: '{"Acme":"ours"}',
    "brand name": "B",
    2024: "sold",
  };

  test.each([
    ["{{brand}}: {{ Title }} {{Body (HTML)}}", "Acme: Stool <b>x</b>"],
    ["{{Brand}} {{brand name}}", "Acme B"],
    ["{{brand | upcase}} {{Title | append: brand}}", "ACME StoolAcme"],
    ["{% if Stock > limit %}many{% endif %}", "many"],
    ["{% for tag in tags %}{{Title}} in {{tag}}. {% endfor %}", "Stool in oak. Stool in ash. "],
    ["{{style.tone}} {{tags}} {{tags.size}} {{Title}}", 'dry ["oak","ash"] 2 Stool'],
    ["{{Names[brand]}}", "ours"],
    ["{% if brand %}{{2024}}{% endif %} {{2024 | append: brand}}", "sold soldAcme"],
    ["{% for limit in tags %}{{brand | append: limit}}{% endfor %}", "AcmeoakAcmeash"],
    ['{{["brand"]}} {{- brand -}} {{Title}}', "AcmeAcmeStool"],
    ["{{odd}}{{Title}}", "{{Title}} %} {Stool"],
    ["{% if Title %}{{odd}}{% endif %}", "{{Title}} %} {"],
    ["{{odd}}", "{{Title}} %} {"],
    ["{% if no %}yes{% else %}no{% endif %}{{no}}", "no"],
    ["{% raw %}{{brand}}{% endraw %} {{brand}}", "{{brand}} Acme"],
    ["{% for brand in tags %}{{brand}}{% endfor %} {{brand}}", "oakash Acme"],
    ["{% if Stock < 0 %}{% assign brand = 'x' %}{% endif %}{{brand}}", "Acme"],
  ])("%s", async (template, text) => {
    expect(await rendered(template, vars, row)).toBe(text);
  });

  test("any text in a var renders as it would in a cell", async () => {
    const pieces = fc.constantFrom(
      "{",
      "}",
      "%",
      "{{",
      "{% endraw %}",
      "{{Title}}",
      " ",
      "\n",
      "|",
      '"',
      "\\",
      "a",
      "$&",
    );
    const marks = fc.constantFrom(
      "{{v}}",
      "{{ v }}",
      "{{- v -}}",
      "{{v | upcase}}",
      "{%- if v -%}",
      "%",
      " ",
      "{{Title}}",
    );
    await fc.assert(
      fc.asyncProperty(fc.array(pieces), fc.array(marks), async (text, parts) => {
        const v = text.join("").replace(/\n$/, "\n ");
        const template = parts.join("") + "{% endif %}".repeat(parts.filter((part) => part.includes("if")).length);
        const asCell = templatesOver({ Title: "", v }).text(template)(["T", v]);
        expect(await rendered(template, { v }, { Title: "T" })).toBe(asCell);
      }),
      { numRuns: 500 },
    );
  });

  test("a template comes out as it would have been typed, and one that reads no var as it was", async () => {
    const step = {
      system: "{% for tag in tags %}#{{tag}} {% endfor %}",
      prompt: "{{brand}} {{style.tone | upcase}} {{Title}}",
      when: "{{ Stock }}",
    };
    expect(await stepOf(step, {}, vars)).toEqual({
      system: "#oak #ash ",
      prompt: "Acme DRY {{Title}}",
      when: "{{ Stock }}",
    });
  });

  test("typed values keep their types, and blank ones are left out", async () => {
    const params = { n: "{{limit | number}}", stop: "{{tags | parse_json}}", user: "{{no}}" };
    const step = await stepOf({ params, max_output_tokens: "{{limit}}" }, {}, vars);
    expect(templatesOver({}).value(step.params ?? {}, { dropBlank: true })([])).toEqual({
      n: 70,
      stop: ["oak", "ash"],
    });
    expect(step.max_output_tokens).toBe(70);
  });

  test("a table is a list of rows, looked up by text", async () => {
    const files = { "t.csv": "\ufeffItem no;Note\r\n7;{{x}}\r\n8;\r\n;loose\r\n" };
    const table = { t: { file: "t.csv" }, sizes: [{ id: 7, name: "S" }] };
    const template = `{% assign row = t | find: "Item no", Id %}{% if row.Note %}{{row.Note}}{% else %}none{% endif %}`;
    const found = (Id: string, text = template) => rendered(text, table, { Id }, files);
    expect([await found("7"), await found("8"), await found("9")]).toEqual(["{{x}}", "none", "none"]);
    expect(await found("", `{{t | where: "Item no", Id | map: "Note" | join}}`)).toBe("loose");
    expect(await found("7", `{{sizes | where: "id", Id | map: "name" | join}}`)).toBe("S");
  });

  test("a table larger than any template may be serves every row", async () => {
    const lines = Array.from({ length: 40_000 }, (_, n) => `S${n},a note on item ${n}`);
    const prompt = `{{t | where: "SKU", SKU | map: "Note" | first}}`;
    const step = await stepOf({ prompt }, { "t.csv": `SKU,Note\n${lines.join("\n")}` }, { t: { file: "t.csv" } });
    const render = templatesOver({ SKU: "" }).text(step.prompt ?? "");
    expect(lines.map((_, n) => `S${n},${render([`S${n}`])}`)).toEqual(lines);
  });

  test("a name that is also a column's is a problem", async () => {
    const steps = { a: { prompt: "{{Size and fit}} {{terms}}" } };
    const { clashesWith } = await resolved({ vars: { brand: "x", size: 1, terms: "t" }, steps });
    const columns = ["Brand", "Size and fit", "Terms and conditions", "brand name"];
    expect(clashesWith(columns).map(({ column }) => column)).toEqual(["Brand", "Size and fit"]);
  });

  test("an entry that a var lacks is a problem, unless the template allows for it", async () => {
    const vars = { names: { de: "German", en: "" } };
    const problemsWith = (prompt: string) =>
      problemsOf({ vars, steps: { a: { for_each: { lang: ["de", "en", "cs"] }, prompt } } });
    expect(await problemsWith("Into {{names[lang]}}")).toEqual([
      expect.stringMatching(/^invalid_var.*no entry when lang is "cs"/),
    ]);
    expect(await problemsWith("Into {{ names.fr }}")).toEqual([
      expect.stringMatching(/^invalid_var.*names.fr }} finds no entry,/),
    ]);
    for (const prompt of [
      "{{names.en}}",
      "{{names[lang] | default: lang}}",
      "{% if names[lang] %}{{names[lang]}}{% endif %}",
      "{{names[Country]}}",
    ])
      await expect(resolved({ vars, steps: { a: { for_each: { lang: ["cs"] }, prompt } } })).resolves.toBeDefined();
  });

  test.each([[{ "my brand": 1 }], [{ blank: 1 }], [["a"]], [{ file: "vars.yaml" }]])("%j is refused", async (vars) => {
    expect(await problemsOf({ vars, steps: { a: {} } })).toEqual([expect.stringMatching(/^invalid_var/)]);
  });

  test("copies of a large var are bounded", async () => {
    const job = { vars: { v: "x".repeat(1e6) }, steps: { a: { prompt: "{{v}}".repeat(1000) } } };
    expect(await problemsOf(job)).toEqual([expect.stringMatching(/^job_file_too_large/)]);
  });
});

describe("{ file }", () => {
  test.each([
    "Für {{Title}}\nkurz",
    "\ufeffFür {{Title}}\r\nkurz\r\n\r\n",
    Buffer.from("\ufeffFür {{Title}}\r\nkurz\r\n", "utf16le"),
    Buffer.from("Für {{Title}}\rkurz\r", "latin1"),
  ])("every saving of a text is the same step: %#", async (content) => {
    expect(await stepOf({ prompt: { file: "p.md" } }, { "p.md": content })).toEqual({ prompt: "Für {{Title}}\nkurz" });
  });

  const pair = [{ prompt: "a", answer: "b" }];
  test.each([
    ["choose_from", "l.txt", "# Version: 2021-09-21\r\nA > B, C\r\n\r\n D \r\n", ["A > B, C", "D"]],
    ["choose_from", "l.txt", "#fff\n#000\n", ["#fff", "#000"]],
    ["choose_from", "l.json", '["a", 2]', ["a", "2"]],
    ["choose_from", "l.csv", "Colour\nred\nblue\n", ["red", "blue"]],
    ["examples", "e.yaml", "- prompt: a\n  answer: b", pair],
    ["examples", "e.json", JSON.stringify(pair), pair],
    ["examples", "e.csv", "SKU,Prompt,Answer\n1,a,b\n", pair],
    ["schema", "s.yaml", "type: number\nminimum: 0.50", { type: "number", minimum: 0.5 }],
    ["schema", "s.json", '\ufeff{"type": "string"}', { type: "string" }],
  ])("%s from %s", async (key, file, content, value) => {
    expect(await stepOf({ [key]: { file } }, { [file]: content })).toEqual({ [key]: value });
  });

  test("reaches keys inside lists, and leaves free-form fields alone", async () => {
    const own = { input: { file: "p.md" }, params: { file: "p.md" } };
    const examples = [{ prompt: { file: "p.md" }, answer: { file: "p.md" } }];
    expect(await stepOf({ ...own, examples }, { "p.md": "text" })).toEqual({
      ...own,
      examples: [{ prompt: "text", answer: { file: "p.md" } }],
    });
  });

  test("an example from a table is data", async () => {
    const files = { "e.csv": "prompt,answer\n{{brand}} {{Title}},b\n" };
    const { examples = [] } = await stepOf({ examples: { file: "e.csv" } }, files, { brand: "Acme" });
    expect(templatesOver({ Title: "" }).text(examples[0]?.prompt ?? "")(["T"])).toBe("{{brand}} {{Title}}");
  });

  test.each([
    ["prompt", "none.md", "", "file_not_found"],
    ["prompt", "p.md", " \n", "invalid_file"],
    ["prompt", "p.md", "A text with one \0 in it", "undecodable_text"],
    ["prompt", "p.md", "x".repeat(5_000_001), "file_too_large"],
    ["prompt", "{{Lang}}.md", "x", "invalid_file"],
    ["images", "p.png", "x", "invalid_file"],
    ["schema", "s.json", "{", "invalid_file"],
    ["schema", "s.json", "[]", "invalid_file"],
    ["choose_from", "l.csv", "a,b\n1,2\n", "invalid_file"],
    ["examples", "e.csv", "question,answer\n1,2\n", "invalid_file"],
    ["examples", "e.yaml", "&a [*a]", "too_deep"],
  ])("%s from a bad %s: %#", async (key, file, content, code) => {
    const problems = await problemsOf({ steps: { a: { [key]: { file } } } }, content ? { [file]: content } : {});
    expect(problems).toEqual([expect.stringMatching(new RegExp(`^${code}: ${key}: `))]);
  });

  test("stays inside the job's folder, and does not tell what is outside", async () => {
    const root = scratch({ "other.md": "other", "job/in/p.md": "inside" });
    symlinkSync(join(root, "other.md"), join(root, "job/link.md"));
    symlinkSync(join(root, "job/in/p.md"), join(root, "job/own.md"));
    const outcome = async (file: string) => {
      const { job, problems } = await resolveJob(
        { steps: { a: { prompt: { file } } } },
        new FolderFiles(join(root, "job")),
      );
      return problems[0]?.code ?? job?.steps.a?.prompt;
    };
    for (const file of ["../other.md", "../none.md", "link.md", join(root, "other.md")])
      expect(await outcome(file)).toBe("file_outside_folder");
    expect(await Promise.all(["own.md", "in\\p.md", "in"].map(outcome))).toEqual(["inside", "inside", "not_a_file"]);
  });

  test.each([
    "brand.md",
    " prompts/a.txt\n",
    "@brand.md",
    "{ file: brand.md }",
    '{"file":"b.md"}',
    "./my brand.md",
    "Our voice",
    "{{v}}",
  ])("%j is never bought as a prompt", async (system) => {
    const problems = await problemsOf({ vars: { v: "x.md" }, steps: { a: { system } } }, { "Our voice": "x" });
    expect(problems).toEqual([expect.stringMatching(/^file_name_as_text: system .*\{ file: .*--system-file/)]);
  });

  test.each(["Summarise README.md", "{{Name}}.md", "Node.js", "{% raw %}brand.md{% endraw %}"])(
    "%j is a prompt",
    async (prompt) => {
      expect(await stepOf({ prompt }, { "README.md": "x" })).toEqual({ prompt });
    },
  );

  test("a file's name where its content is meant says how to name one", async () => {
    const files = { "brand.md": "x" };
    expect(await problemsOf({ vars: { v: "brand.md" }, steps: { a: {} } }, files)).toEqual([
      expect.stringContaining("{ file: brand.md }"),
    ]);
    expect(await problemsOf({ steps: { a: { schema: "s.json" } } })).toEqual([
      expect.stringContaining("{ file: s.json }"),
    ]);
  });
});

describe("for_each", () => {
  const prompts = async (steps: object, files: Files = {}) => {
    const { job, problems } = await resolved({ vars: { names: { de: "German", fr: "French" } }, steps }, files);
    expect(problems).toEqual([]);
    return Object.entries(job?.steps ?? {}).map(([name, { prompt }]) => `${name}: ${prompt}`);
  };

  test("makes the product of its lists, in order", async () => {
    const for_each = { lang: { file: "langs.txt" }, tone: ["very warm", 1.5] };
    const files = { "langs.txt": "de\npt-BR\n", "de.md": "D {{tone}}", "pt-BR.md": "P {{tone}}" };
    expect(await prompts({ a: { for_each, prompt: { file: "{{lang}}.md" } }, z: { prompt: "z" } }, files)).toEqual([
      "a_de_very_warm: D very warm",
      "a_de_1_5: D 1.5",
      "a_pt-BR_very_warm: P very warm",
      "a_pt-BR_1_5: P 1.5",
      "z: z",
    ]);
  });

  test("another for_each step's name means its member with the same value", async () => {
    const schema = { properties: { title: {} } };
    const prompt = "{{local_title | upcase}} {{Local_title}} {{local_price}} {% if local_status %}{{slug}}{% endif %}";
    const steps = {
      slug: { for_each: { lang: ["fr"], n: [1] }, prompt },
      local: { for_each: { lang: ["de", "fr"] }, schema, prompt: "{{names[lang]}}" },
      other: { for_each: { tone: ["dry"] }, prompt: "{{local}}" },
    };
    expect(await prompts(steps)).toEqual([
      "slug_fr_1: {{local_fr_title | upcase}} {{Local_title}} {{local_price}} {% if local_fr_status %}{{slug}}{% endif %}",
      "local_de: German",
      "local_fr: French",
      "other_dry: {{local}}",
    ]);
    const { clashesWith } = await resolved({ vars: { names: {} }, steps });
    expect(clashesWith(["local_title", "Local_title", "local_price", "Lang"]).map(({ column }) => column)).toEqual([
      "local_title",
      "Lang",
    ]);
  });

  const many = Array.from({ length: 11 }, (_, n) => n);
  test.each([
    [{ a: { for_each: ["de"] } }, "invalid_for_each"],
    [{ a: { for_each: { lang: "de, fr" } } }, "invalid_for_each"],
    [{ a: { for_each: { lang: [] } } }, "invalid_for_each"],
    [{ a: { for_each: { lang: [{ code: "de" }] } } }, "invalid_for_each"],
    [{ a: { for_each: { lang: ["de", null] } } }, "invalid_for_each"],
    [{ a: { for_each: { lang: ["?"] } } }, "invalid_for_each"],
    [{ a: { for_each: { lang: ["de", "DE"] } } }, "name_clash"],
    [{ a: { for_each: { lang: ["de"] } }, a_de: {} }, "name_clash"],
    [{ a: { for_each: { brand: ["de"] } } }, "name_clash"],
    [{ a: { for_each: { x: many, y: many } } }, "too_many_steps"],
    [{ a: { for_each: { x: [1] } }, b: { for_each: { x: [1, 2] }, prompt: "{{a}}" } }, "invalid_for_each"],
    [{ a: { for_each: { x: [1, 2] }, prompt: { file: "none.md" } } }, "file_not_found"],
    [{ a: { foreach: { x: [1] } } }, 'unknown_key.*Did you mean "for_each"'],
  ])("%j is one problem", async (steps, start) => {
    expect(await problemsOf({ vars: { brand: "x" }, steps })).toEqual([expect.stringMatching(new RegExp(`^${start}`))]);
  });
});
