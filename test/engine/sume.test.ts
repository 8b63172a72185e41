import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { mill } from "../support/mill.ts";

const MIB = 1024 * 1024;
const failedKeys = (rows: Record<string, string>[]) =>
  rows.flatMap(({ SKU, result_status }) => (result_status === "done" ? [] : SKU));

async function withItems(items: unknown, simulator = {}) {
  const made = await mill({ provider: "sume", simulator });
  made.save(JSON.stringify(items), "items.json");
  Object.assign(made.job, {
    input: "items.json",
    key: undefined,
    steps: { result: { provider: "sume", format: "acme/clip" } },
  });
  return made;
}

test("sends 3,000 rows as 30 queues, a few at a time, and returns them in order", async () => {
  const { run, rows, simulator } = await mill({ provider: "sume", rows: 3000, simulator: { runMs: 60_000 } });
  const { spent_usd } = await run({ pollMs: 60_000 });
  const { batches, usd, keyLeaks } = simulator.bill();
  expect(batches.map((batch) => batch.rows)).toEqual(Array(30).fill(100));
  expect(
    Math.max(...batches.map(({ createdAtMs }) => batches.filter((other) => other.createdAtMs === createdAtMs).length)),
  ).toBe(3);
  expect({ spent_usd, keyLeaks }).toEqual({ spent_usd: usd, keyLeaks: 0 });
  const all = await rows();
  expect(all.findIndex(({ result }, row) => JSON.parse(result ?? "").text !== answerFor(`Say Product ${row}.`))).toBe(
    -1,
  );
  expect(all[7]).toMatchObject({
    result_run_id: expect.stringMatching(/^arun_/),
    result_media: expect.stringMatching(/^media\/\w+\.png$/),
  });
});

test.each(["item_invalid", "attachment_dead", "attachment_dead_no_index"] as const)(
  "fails only the rows at fault after %s, and sends the rest under a new key",
  async (fault) => {
    const keys: unknown[] = [];
    const onRequest = ({
      phase,
      operation,
      headers,
    }: {
      phase: string;
      operation: string;
      headers: Record<string, unknown>;
    }) => phase === "before" && operation === "create" && keys.push(headers["idempotency-key"]);
    const { run, rows, simulator } = await mill({ provider: "sume", rows: 100, simulator: { onRequest } });
    for (const row of [17, 83]) simulator.inject(fault, { match: `Product ${row}.` });
    await run();
    expect(failedKeys(await rows())).toEqual(["S17", "S83"]);
    expect(simulator.bill().requests).toBe(98);
    expect(new Set(keys).size).toBe(keys.length);
    expect(keys.length).toBeLessThan(30);
  },
);

test("splits by the limit that a 413 names", async () => {
  const { run, simulator } = await mill({ provider: "sume", rows: 100, simulator: { maxBatchBytes: 1000 } });
  expect((await run()).counts.done).toBe(100);
  expect(simulator.bill().refusals).toBe(1);
  expect(simulator.bill().batches[0]?.bytes).toBeGreaterThan(900);
});

test("keeps the cost and the run id of a failed run", async () => {
  const { run, rows, simulator } = await mill({ provider: "sume" });
  simulator.inject("run_failed", { match: "Product 2." });
  expect((await run()).spent_usd).toBe(5);
  expect((await rows())[2]).toMatchObject({
    result: "",
    result_status: "failed",
    result_run_id: expect.stringMatching(/^arun_/),
  });
});

test("spreads structured output into columns, with saved media in place of the provider's URLs", async () => {
  const schema = { type: "object", properties: { caption: { type: "string" }, clip: { $ref: "SumeMediaFile#" } } };
  const { run, rows, simulator, folder } = await mill({ provider: "sume", rows: 1, step: { schema } });
  await run();
  const [row] = await rows();
  expect(row?.result_caption).toContain(answerFor("Say Product 0."));
  expect(JSON.stringify(row?.result_clip)).toContain(row?.result_media);
  expect(JSON.stringify(row)).not.toContain(simulator.url);
  expect(
    readFileSync(join(folder, row?.result_media ?? ""))
      .subarray(1, 4)
      .toString(),
  ).toBe("PNG");
});

test("uploads a local image once, however many queues and runs use it", async () => {
  const { run, step, save, simulator } = await mill({
    provider: "sume",
    step: { images: ["logo.png"], limits: { max_rows: 3 } },
  });
  save(imageFor("logo") as never, "logo.png");
  expect((await run()).counts.done).toBe(10);
  step.prompt = "Another {{Name}}";
  expect((await run()).counts.done).toBe(10);
  expect(simulator.bill()).toMatchObject({ calls: { upload: 1 }, keyLeaks: 0 });
});

test("lists every bad item of a ready-made body in one pass", async () => {
  const good = { instruction: "Go" };
  const items = [
    good,
    7,
    {},
    { input: [] },
    { ...good, generation_spend_cap_usd: 501 },
    { ...good, generation_spend_cap_usd: null },
  ];
  const { check } = await withItems({ items, concurrency: 17 });
  const { problems, warnings } = await check();
  expect(problems.map(({ index }) => index)).toEqual([undefined, 1, 2, 3, 4]);
  expect(warnings).toMatchObject([{ index: 5, message: expect.stringContaining("500") }]);
});

test("names the row and the column of a bad cap, and leaves a blank one out", async () => {
  const { check, save } = await mill({
    provider: "sume",
    step: { params: { generation_spend_cap_usd: "{{Cap | number}}" } },
  });
  save("SKU,Name,Cap\na,A,2\nb,B,\nc,C,0\nd,D,lots\n");
  expect((await check()).problems).toMatchObject([
    { index: 2, row: 4, step: "result", column: "Cap", code: "spend_cap_out_of_range" },
    { index: 3, row: 5, column: "Cap", code: "not_a_number" },
  ]);
});

test("--one-body judges the file as one create, on both sides of each limit", async () => {
  const codes = async (items: unknown[]) =>
    (await (await withItems(items)).check({ oneBody: true })).problems.map(({ code }) => code);
  expect(await codes(Array(100).fill({ instruction: "Go" }))).toEqual([]);
  expect(await codes(Array(101).fill({ instruction: "Go" }))).toEqual(["too_many_items"]);
  const filling = (bytes: number) => {
    const items = [0, 1, 2].map(() => ({ input: { text: "é".repeat(MIB / 2) } }));
    const rest =
      bytes - Buffer.byteLength(JSON.stringify({ concurrency: 8, items: [...items, { input: { text: "" } }] }));
    return [...items, { input: { text: "a".repeat(rest) } }];
  };
  expect(await codes(filling(4 * MIB))).toEqual([]);
  expect(await codes(filling(4 * MIB + 1))).toEqual(["body_too_large"]);
  for (const [bytes, queues] of [
    [4 * MIB, [4]],
    [4 * MIB + 1, [1, 3]],
  ] as const) {
    const { run, simulator } = await withItems(filling(bytes));
    await run();
    expect(
      simulator
        .bill()
        .batches.map(({ rows }) => rows)
        .sort(),
    ).toEqual(queues);
  }
});

test("whatever preflight passes and the packer builds, the simulator accepts", async () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.integer({ min: -30, max: 0 }).map((slack) => "湯".repeat(699_050 + slack)),
  );
  const keyed = fc
    .integer({ min: 62, max: 66 })
    .map((count) => Object.fromEntries(Array.from({ length: count }, (_, key) => [key, 1])));
  const item = fc.record(
    {
      instruction: fc.oneof(fc.string({ unit: "grapheme" }), fc.constant(null)),
      input: fc.oneof({ arbitrary: fc.jsonValue({ maxDepth: 2 }), weight: 6 }, keyed, fc.record({ text })),
      previous_run_id: fc.constantFrom("", null, 5),
      attachments: fc.constantFrom([], [{ type: "input_image", image_url: "https://media.example/a.png" }], "x"),
      generation_spend_cap_usd: fc.constantFrom(null, 0, 0.01, 500, 500.01, "2"),
      output_schema: fc.constantFrom({ type: "object" }, "x"),
    },
    { requiredKeys: [] },
  );
  let sent = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof({ arbitrary: item, weight: 9 }, fc.jsonValue()), { minLength: 60, maxLength: 160 }),
      async (items) => {
        const { run, simulator } = await withItems([{ instruction: "Go" }, ...items]);
        const { counts } = await run({ skipInvalid: true });
        expect(simulator.bill()).toMatchObject({ refusals: 0, requests: items.length + 1 - counts.invalid });
        sent += simulator.bill().requests;
      },
    ),
    { seed: 3, numRuns: 8, endOnFailure: true },
  );
  expect(sent).toBeGreaterThan(50);
});

test("--one-body counts no bytes for a skipped row that has a problem of its own", async () => {
  const { check, save } = await mill({ step: { when: "{{Note}}" } });
  save(`SKU,Name,Note\na,${"x".repeat(100_000)},yes\n${",skipped,\n".repeat(3000)}`);
  const { problems } = await check({ oneBody: true });
  expect(new Set(problems.map(({ code }) => code))).toEqual(new Set(["blank_key"]));
});
