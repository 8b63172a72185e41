import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { embeddingFor } from "../../src/simulator/answers/embedding-for.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { CLI, catalog, QUICK, workshop } from "../support/rowmill.ts";

const GO = ["--yes", "--json", ...QUICK];
const STEP = ["--model", "gpt-6-luna", "--prompt", "Say {{Name}}."];
const linesOf = (text: string) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("runs a job of text, schema, vision, image, edit and embedding steps on three providers", async () => {
  const job = `
input: in/catalog.csv
steps:
  copy: { model: claude-haiku-5-5, prompt: "Copy {{Name}}", schema: { type: object, properties: { title: { type: string }, stock: { type: integer } } } }
  seen: { model: gpt-6-luna, endpoint: chat, prompt: "See {{Name}}", images: ["{{Photo}}"] }
  short: { model: gemini-3.1-flash-lite, when: "{{Photo}}", prompt: "Short {{Name}}" }
  photo: { kind: image, model: gpt-image-2.5-flare, prompt: "Draw {{Name}}", images: ["{{Photo}}"], when: "{{Photo}}" }
  vector: { kind: embedding, model: text-embedding-3-small, prompt: "{{Name}}", params: { dimensions: 4 } }
outputs: [{ path: out/all.jsonl }, { path: out/all.tsv }]
`;
  const files = {
    "job.yaml": job,
    "in/catalog.csv": "Name,Photo\nChair,chair.png\nDesk,\n",
    "chair.png": imageFor("a chair"),
  };
  const { rowmill, simulator, read, folder } = await workshop(files);
  expect(await rowmill("run", "job.yaml", ...GO)).toMatchObject({ code: 0, json: { counts: { done: 8, skipped: 2 } } });
  const [chair, desk] = linesOf(read("out/all.jsonl"));
  const image = imageFor("Draw Chair");
  expect(chair).toMatchObject({
    copy_title: `${answerFor("Copy Chair")} (title)`,
    copy_stock: expect.any(Number),
    seen: answerFor("See Chair"),
    short: answerFor("Short Chair"),
    photo: `../media/${createHash("sha256").update(image).digest("hex").slice(0, 32)}.png`,
    vector: embeddingFor("Chair", 4).map((value) => expect.closeTo(value, 6)),
  });
  expect(readFileSync(join(folder, "out", chair.photo)).equals(image)).toBe(true);
  expect(desk).toMatchObject({ seen: answerFor("See Desk"), photo: "", photo_status: "skipped" });
  expect(read("out/all.tsv").split("\r\n")[0]).toContain(
    "Photo\tcopy_title\tcopy_stock\tcopy_status\tcopy_error\tseen",
  );

  // A local image counts by its bytes, and not by its name.
  renameSync(join(folder, "chair.png"), join(folder, "seat.png"));
  writeFileSync(join(folder, "in/catalog.csv"), "Name,Photo\nChair,seat.png\nDesk,\n");
  await rowmill("run", "job.yaml", ...GO);
  expect(simulator.bill().requests).toBe(8);
  writeFileSync(join(folder, "seat.png"), imageFor("another chair"));
  await rowmill("run", "job.yaml", ...GO);
  expect(simulator.bill().requests).toBe(10);
});

test("downloads an image that comes as a URL, and lets no provider's URL reach an output", async () => {
  const { rowmill, simulator, read, readCsv, folder } = await workshop({ "catalog.csv": catalog(2) });
  simulator.inject("image_as_url", { times: Infinity });
  await rowmill(
    "run",
    "catalog.csv",
    "--kind",
    "image",
    "--model",
    "gpt-image-2.5-flare",
    "--prompt",
    "{{Name}}",
    ...GO,
  );
  expect(read("catalog.out.csv")).not.toContain("http");
  expect(readFileSync(join(folder, readCsv("catalog.out.csv")[1]?.result ?? "")).equals(imageFor("Product 1"))).toBe(
    true,
  );
});

test("answers ready-made lines of mixed models and endpoints with result lines, in order and under their own ids", async () => {
  const line = (custom_id: string, url: string, body: object) =>
    JSON.stringify({ custom_id, method: "POST", url: `/v1/${url}`, body });
  const lines = (prefix: string) => [
    line(`${prefix}: 1`, "responses", { model: "gpt-6-luna", input: "One" }),
    line(`${prefix}2`, "chat/completions", {
      model: "gpt-6-sol",
      messages: [{ role: "user", content: "Two" }],
    }).replace('"model"', '"seed":9007199254740993,"model"'),
    line(`${prefix}3`, "images/generations", { model: "gpt-image-2.5-flare", prompt: "Three" }),
    line(`${prefix}4`, "images/generations", { model: "gpt-image-2.5-flare", prompt: "By URL" }),
    line(`${prefix}5`, "moderations", { model: "omni-moderation-latest", input: "Five" }),
    line(`${prefix}6`, "responses", { model: "gpt-6-luna", input: "Six" }),
  ];
  const { rowmill, simulator, read, folder } = await workshop({ "requests.jsonl": lines("a").join("\n") });
  simulator.inject("image_as_url", { match: "By URL" });
  simulator.inject("truncated", { match: "Six" });
  expect((await rowmill("run", "requests.jsonl", "--out", "results.jsonl", ...GO)).code).toBe(2);
  const results = linesOf(read("results.jsonl"));
  expect(results.map(({ custom_id, error }) => `${custom_id} ${error?.code ?? ""}`.trim())).toEqual([
    "a: 1",
    "a2",
    "a3",
    "a4",
    "a5",
    "a6 truncated",
  ]);
  expect(results[1].response.body.choices[0].message.content).toBe(answerFor("Two"));
  expect(results.slice(2, 4).map(({ response }) => response.body.data[0].b64_json)).toEqual(
    ["Three", "By URL"].map((prompt) => imageFor(prompt).toString("base64")),
  );
  expect(read("results.jsonl")).not.toContain(simulator.url);

  writeFileSync(join(folder, "requests.jsonl"), lines("b").reverse().join("\n"));
  await rowmill("run", "requests.jsonl", ...GO);
  expect(linesOf(read("results.jsonl"))[4]).toMatchObject({ custom_id: "b2", response: results[1].response });
  expect(simulator.bill().requests).toBe(6);
});

test("closes a batch of embeddings at 50,000 inputs", async () => {
  const line = (id: number) => ({
    custom_id: `${id}`,
    method: "POST",
    url: "/v1/embeddings",
    body: { model: "text-embedding-3-small", dimensions: 1, input: Array(2000).fill(`t${id}`) },
  });
  const { rowmill, simulator } = await workshop({
    "requests.jsonl": Array.from({ length: 30 }, (_, id) => JSON.stringify(line(id))).join("\n"),
  });
  // The sample shows that the answers are small, so that their expected size closes no batch.
  await rowmill("run", "requests.jsonl", "--sample", "1", ...GO);
  expect((await rowmill("run", "requests.jsonl", ...GO)).code).toBe(0);
  expect(
    simulator
      .bill()
      .batches.map(({ rows }) => rows)
      .sort((a, b) => a - b),
  ).toEqual([1, 4, 25]);
});

test("keeps a large integer of the job whole, on both threads", async () => {
  const job =
    "input: catalog.csv\nsteps:\n  copy: { model: gpt-6-luna, endpoint: chat, prompt: '{{Name}}', params: { seed: 9007199254740993 } }\n";
  const { rowmill } = await workshop({ "job.yaml": job, "catalog.csv": catalog(60_000) });
  const { json } = await rowmill("check", "job.yaml", "--json");
  const names = Array.from({ length: 60_000 }, (_, row) => `Product ${row}`).join("");
  const line =
    '{"custom_id":"0123456789abcdef-000000","method":"POST","url":"/v1/chat/completions","body":{"model":"gpt-6-luna","messages":[{"role":"user","content":""}],"seed":9007199254740993}}\n';
  expect(json).toMatchObject({ problems: [], steps: [{ bytes: 60_000 * line.length + names.length }] });
});

test("a sample counts towards the full run, and never touches the job's outputs", async () => {
  const { rowmill, simulator, readCsv, folder } = await workshop({ "catalog.csv": catalog(20) });
  expect(await rowmill("run", "catalog.csv", ...STEP, "--sample", "4", ...GO)).toMatchObject({
    code: 0,
    json: { rows: 4, sample: true },
  });
  expect(readCsv("catalog.sample.csv").map(({ SKU }) => SKU)).toEqual(["S0", "S5", "S10", "S15"]);
  expect((await rowmill("check", "catalog.csv", ...STEP, "--sample", "4")).stdout).toContain(
    "catalog.csv: 4 of 20 rows",
  );
  expect(existsSync(join(folder, "catalog.out.csv"))).toBe(false);
  await rowmill("run", "catalog.csv", "--out", "titles.csv", ...GO);
  expect(simulator.bill().requests).toBe(20);
  await rowmill(
    "run",
    "catalog.csv",
    "--model",
    "gpt-6-luna",
    "--prompt",
    "New {{Name}}",
    "--out",
    "titles.csv",
    "--sample",
    "2",
    ...GO,
  );
  expect([readCsv("titles.csv").length, readCsv("titles.sample.csv").length]).toEqual([20, 2]);
});

test("a sample that is asked for the job's compressed output writes one of the same format beside it", async () => {
  const { rowmill, folder } = await workshop({ "catalog.csv": catalog(5) });
  const line = ["catalog.csv", ...STEP, "--out", "titles.csv.gz", ...GO];
  await rowmill("run", ...line);
  expect(await rowmill("run", ...line, "--sample", "2")).toMatchObject({
    code: 0,
    json: { outputs: [{ path: join(folder, "titles.sample.csv.gz"), rows: 2 }] },
  });
});

test("--no-wait exits 4 until the job is done, and a rerun writes only an output that is missing", async () => {
  const clock = { ms: Date.now() };
  const { rowmill, folder } = await workshop({ "catalog.csv": catalog(3) }, { runMs: 1000, now: () => clock.ms });
  const tick = () => rowmill("run", "catalog.csv", ...STEP, "--budget", "1", "--no-wait", ...QUICK);
  expect([(await tick()).code, (await tick()).code]).toEqual([4, 4]);
  clock.ms += 1000;
  expect((await tick()).code).toBe(0);
  rmSync(join(folder, "catalog.out.csv"));
  expect((await tick()).code).toBe(0);
  expect(existsSync(join(folder, "catalog.out.csv"))).toBe(true);
});

test("--urls names the dead URLs and those that are no media, under each row that uses one", async () => {
  const { rowmill, simulator, folder } = await workshop();
  const urls = [`${simulator.url}/absent.png`, `${simulator.url}/simulator/bill`, `${simulator.url}/absent.png`];
  writeFileSync(join(folder, "catalog.csv"), `Name,Photo\n${urls.map((url) => `Chair,${url}`).join("\n")}`);
  const check = ["check", "catalog.csv", ...STEP, "--image", "{{Photo}}", "--json"];
  expect((await rowmill(...check)).json).toMatchObject({
    ok: true,
    notes: expect.arrayContaining([expect.stringContaining("--urls")]),
  });
  expect((await rowmill(...check, "--urls")).json.problems).toMatchObject([
    { row: 2, code: "dead_url" },
    { row: 3, code: "not_media" },
    { row: 4, code: "dead_url" },
  ]);
});

test("demo --chaos meets faults, returns every row and pays nothing twice", async () => {
  const { rowmill, read } = await workshop();
  const { code, json, stderr } = await rowmill("demo", "--chaos", "--json");
  expect({ code, ...json }).toMatchObject({ code: 0, rows_in: 600, rows_out: 600, billed_twice: 0 });
  expect(Object.keys(json.faults).length).toBeGreaterThan(10);
  expect(stderr).toContain("Rows billed twice: 0");
  expect(read("rowmill-demo/job.yaml").match(/max_attempts: 10/g)).toHaveLength(3);
});

test("the command that it prints for resuming goes on with the same run", async () => {
  const job = "input: catalog.csv\nbudget_usd: 5\nsteps:\n  copy: { model: gpt-6-luna, prompt: '{{Name}}' }\n";
  const clock = { ms: Date.now() };
  const { rowmill, simulator, folder, environment } = await workshop(
    { "job.yaml": job, "catalog.csv": catalog(20) },
    { runMs: 1000, now: () => clock.ms },
  );
  const { stderr } = await rowmill(
    "run",
    "job.yaml",
    "--prompt",
    "It's {{Name}},\n$(really)",
    "--sample",
    "3",
    "--no-wait",
  );
  clock.ms += 1000;
  const command = /rowmill (run .*)/.exec(stderr)?.[1];
  await promisify(execFile)("bash", ["-c", `"$0" "$1" ${command}`, process.execPath, CLI], {
    cwd: folder,
    env: environment,
  });
  expect([...simulator.billedPrompts().keys()].sort()).toEqual(
    [0, 13, 6].map((row) => `It's Product ${row},\n$(really)`),
  );
});

test.each([
  ["/dev/stdin", "not_a_file"],
  ["empty.json", "invalid_schema"],
  ["notes.json", "invalid_schema"],
])("--schema %s is refused, and the rows are not sent without one", async (schema, code) => {
  const { rowmill, simulator } = await workshop({
    "catalog.csv": catalog(3),
    "empty.json": "",
    "notes.json": "# to do\n",
  });
  const { json } = await rowmill("run", "catalog.csv", ...STEP, "--schema", schema, ...GO);
  expect(json.error.code).toBe(code);
  expect(simulator.bill().requests).toBe(0);
});
