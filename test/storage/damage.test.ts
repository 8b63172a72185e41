import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { BlobRanges } from "../../src/blobs/blob-ranges.ts";
import { openBlobs } from "../../src/blobs/open-blobs.ts";
import * as rowmill from "../../src/index.ts";
import { mill } from "../support/mill.ts";
import { catalog } from "../support/rowmill.ts";
import { scratch } from "../support/scratch.ts";

const MONTH_MS = 40 * 24 * 3_600_000;
const SCHEMA = { type: "object", properties: { title: { type: "string" } }, required: ["title"] };

type Harm = (bytes: Buffer) => Buffer | undefined;
const flip = (at: (bytes: Buffer) => number): Harm => {
  return (bytes) => bytes.fill((bytes[at(bytes)] as number) ^ 1, at(bytes), at(bytes) + 1);
};
const HARMS: Record<string, Harm> = {
  changed: flip((bytes) => bytes.length - 100),
  zeroed: (bytes) => bytes.fill(0),
  cut: (bytes) => bytes.subarray(0, bytes.length >> 1),
  emptied: (bytes) => bytes.subarray(0, 0),
  removed: () => undefined,
};

function blobFiles(folder: string, kind: string): string[] {
  const root = join(folder, ".rowmill/blobs", kind);
  const paths = readdirSync(root, { recursive: true }).map((name) => join(root, String(name)));
  return paths.filter((path) => statSync(path).isFile());
}

function spoil(path: string | undefined, harm: Harm | undefined): void {
  const bytes = harm?.(readFileSync(path as string));
  chmodSync(path as string, 0o644);
  if (bytes) writeFileSync(path as string, bytes);
  else rmSync(path as string);
}

async function finished(setting: Parameters<typeof mill>[0] = {}) {
  const made = await mill(setting);
  made.job.outputs = [{ path: "out.csv" }];
  await made.run();
  const table = (name = "out.csv"): Record<string, string>[] =>
    parse(readFileSync(join(made.folder, name)), { columns: true, bom: true });
  const exportTo = (name: string) => rowmill.exportJob(made.job, { ...made.options, out: [join(made.folder, name)] });
  return { ...made, table, exportTo, whole: table() };
}

test.each([0, 1, 4095, 4096, 4097, 8192])("a blob of %i bytes reads back, and no harm to it passes", async (size) => {
  const blobs = await openBlobs(scratch(), {});
  const content = Buffer.alloc(size, "rowmill");
  for (const harm of [flip((bytes) => bytes.length >> 1), HARMS.zeroed, HARMS.cut, HARMS.removed]) {
    await blobs.put("plans/a.crc", content);
    expect((await blobs.get("plans/a.crc")).equals(content)).toBe(true);
    const ranges = new BlobRanges(blobs);
    expect(await ranges.read("plans/a.crc", size >> 1, size - (size >> 1), String)).toBe(
      String(content.subarray(size >> 1)),
    );
    ranges.close();
    spoil(await blobs.path("plans/a.crc"), harm);
    await expect(blobs.get("plans/a.crc")).rejects.toMatchObject({ code: "plan_damaged" });
  }
});

test("a block that has passed its checksum does not vouch for the next", async () => {
  const blobs = await openBlobs(scratch(), {});
  await blobs.put("plans/a.crc", Buffer.alloc(10_000, "a"));
  spoil(
    await blobs.path("plans/a.crc"),
    flip(() => 8000),
  );
  const ranges = new BlobRanges(blobs);
  for (let pass = 0; pass < 2; pass++) {
    for (const offset of [0, 4094, 8192]) expect(await ranges.read("plans/a.crc", offset, 2, String)).toBe("aa");
    for (const offset of [4095, 4096, 8191])
      await expect(ranges.read("plans/a.crc", offset, 2, String)).rejects.toMatchObject({ code: "plan_damaged" });
    ranges.close();
  }
});

test.each(["changed", "zeroed", "cut"])("a feed's history that is %s leaves the feed as it was", async (harm) => {
  const { folder, job, run, save, simulator } = await finished();
  job.outputs = [{ path: "meta.csv", format: "meta", columns: { id: "{{SKU}}", title: "{{result}}" } }];
  await run();
  const feed = () => readFileSync(join(folder, "meta.csv"), "utf8");
  const before = feed();
  spoil(blobFiles(folder, "feeds")[0], HARMS[harm]);
  save(catalog(10).replace("Product 9", "Mug"));
  simulator.inject("row_invalid");
  expect((await run()).outputs).toMatchObject([{ error: { code: "feed_history_damaged" } }]);
  expect(feed()).toBe(before);
  expect((await run({ allowShrink: true })).outputs).toMatchObject([{ rows: 9 }]);
  expect(before).toContain(feed());
});

describe("damaged answers", () => {
  test.each(Object.keys(HARMS))("%s: are exported as failed, and then fetched again for nothing", async (harm) => {
    const { folder, exportTo, table, whole, run, simulator } = await finished();
    spoil(blobFiles(folder, "answers")[0], HARMS[harm]);
    expect(await exportTo("now.csv")).toMatchObject({
      counts: { done: 0, failed: 10 },
      errors: [{ code: "answer_damaged" }],
    });
    expect(table("now.csv")[3]).toMatchObject({
      SKU: "S3",
      result: "",
      result_error: expect.stringMatching(/^answer_damaged/),
    });
    expect(await run()).toMatchObject({ state: "finished", counts: { done: 10, failed: 0 } });
    expect(table()).toEqual(whole);
    expect(simulator.bill()).toMatchObject({ requests: 10, creates: 1 });
  });

  test.each(["openai", "anthropic", "gemini"] as const)(
    "a run on %s that meets them writes whole rows",
    async (provider) => {
      for (const step of [{}, { schema: SCHEMA }]) {
        const { folder, table, whole, run, simulator, save } = await finished({ provider, step });
        spoil(blobFiles(folder, "answers")[0], HARMS.zeroed);
        save(catalog(11));
        expect((await run()).counts).toMatchObject({ done: 11, failed: 0 });
        expect(table().slice(0, 10)).toEqual(whole);
        expect(simulator.bill().requests).toBe(11);
      }
    },
  );

  test("the checks of a feed meet them too", async () => {
    const { folder, job, run, simulator } = await finished();
    job.outputs = [{ path: "meta.csv", format: "meta", columns: { id: "{{SKU}}", title: "{{result}}" } }];
    await run();
    const feed = readFileSync(join(folder, "meta.csv"), "utf8");
    spoil(blobFiles(folder, "answers")[0], HARMS.zeroed);
    rmSync(join(folder, "meta.csv"));
    expect((await run({ budgetUsd: 5 })).counts).toMatchObject({ done: 10, failed: 0 });
    expect(readFileSync(join(folder, "meta.csv"), "utf8")).toBe(feed);
    expect(simulator.bill().requests).toBe(10);
  });

  test.each(["rate_limited", "download_error"] as const)("a retry buys none of them for meeting %s", async (fault) => {
    const { folder, exportTo, retry, simulator } = await finished();
    spoil(blobFiles(folder, "answers")[0], HARMS.emptied);
    await exportTo("now.csv");
    simulator.inject(fault, { times: Infinity });
    await expect(retry()).rejects.toMatchObject({ code: "answer_damaged", remedy: "resend_unknown" });
    simulator.clearFaults();
    simulator.inject(fault, { times: 2 });
    expect((await retry()).counts.done).toBe(10);
    expect(simulator.bill().requests).toBe(10);
  });

  test("a retry fetches what it can before it buys", async () => {
    const { folder, exportTo, retry, simulator } = await finished();
    spoil(blobFiles(folder, "answers")[0], HARMS.cut);
    await exportTo("now.csv");
    expect((await retry()).counts.done).toBe(10);
    expect(simulator.bill().requests).toBe(10);
  });

  test.each([{}, { schema: SCHEMA }])("past fetching, only the rows near a changed byte fail: %j", async (step) => {
    const { folder, clock, table, whole, run, retry, status, simulator, save } = await finished({ rows: 900, step });
    clock.ms += MONTH_MS;
    spoil(
      blobFiles(folder, "answers")[0],
      flip((bytes) => bytes.length - 900 * 32 - 5000),
    );
    save(catalog(901));
    const { counts, outputs } = await run();
    expect(counts.failed).toBeGreaterThan(0);
    expect(counts.failed).toBeLessThan(300);
    expect((await status()).counts).toEqual(counts);
    const done = table().filter((row) => row.result_status === "done" && row.SKU !== "S900");
    expect(done).toEqual(whole.filter(({ SKU }) => done.some((row) => row.SKU === SKU)));
    expect(done.length).toBe(900 - counts.failed);
    // The last output is now the only place that has them.
    expect(table(/kept as .*\/(.*)\.$/.exec(outputs[0]?.warnings[0]?.message ?? "")?.[1])).toEqual(whole);
    await run();
    expect(simulator.bill().requests).toBe(901);
    expect((await retry()).counts.done).toBe(901);
    expect(simulator.bill().requests).toBe(901 + counts.failed);
  });

  test("a file that is put back from a backup is whole again", async () => {
    const { folder, clock, exportTo, run, simulator } = await finished();
    clock.ms += MONTH_MS;
    const [path = ""] = blobFiles(folder, "answers");
    const backup = readFileSync(path);
    spoil(path, HARMS.removed);
    await exportTo("now.csv");
    expect((await run()).counts.failed).toBe(10);
    writeFileSync(path, backup);
    expect((await run()).counts.done).toBe(10);
    expect(simulator.bill().requests).toBe(10);
  });

  test("a changed image fails its own row, is never published, and is fetched again", async () => {
    const step = { kind: "image", model: "gpt-image-2.5-flare", params: {} } as const;
    const { folder, rows, run, simulator } = await finished({ rows: 3, step });
    rmSync(join(folder, "media"), { recursive: true });
    const [path = ""] = blobFiles(folder, "media");
    const image = readFileSync(path);
    spoil(path, HARMS.changed);
    expect((await rows()).map((row) => row.result_status).sort()).toEqual(["done", "done", "failed"]);
    expect(readdirSync(join(folder, "media"))).toHaveLength(2);
    expect((await run()).counts.done).toBe(3);
    expect(readFileSync(join(folder, "media", path.slice(path.lastIndexOf("/"))))).toEqual(image);
    expect(simulator.bill().requests).toBe(3);
  });
});

describe("a damaged plan", () => {
  test.each(["0", "header", "requests"])("in its %s is made again from the input, and buys nothing", async (name) => {
    const { folder, exportTo, table, whole, run, simulator, save } = await finished();
    const spoilPlan = () =>
      spoil(
        blobFiles(folder, "plans").find((path) => path.endsWith(`/${name}`)),
        flip(() => 20),
      );
    spoilPlan();
    await expect(exportTo("now.csv")).rejects.toMatchObject({ code: "plan_damaged" });
    expect((await run()).counts.done).toBe(10);
    expect(table()).toEqual(whole);

    // Next week's plan reads the last one.
    spoilPlan();
    save(catalog(12));
    await expect(run({ yes: false, budgetUsd: 10 })).rejects.toMatchObject({
      code: "needs_consent",
      message: expect.stringMatching(/was damaged/),
    });
    expect((await run()).counts.done).toBe(12);
    expect(simulator.bill().requests).toBe(12);
  });
});

test.runIf(process.platform === "linux")("reads of one blob that start together leave no file open", async () => {
  const blobs = await openBlobs(scratch({}), {});
  await blobs.put("answers/a", Buffer.from("abc"));
  const ranges = new BlobRanges(blobs);
  const before = readdirSync("/proc/self/fd").length;
  expect(await Promise.all([0, 1, 2].map((at) => ranges.read("answers/a", at, 1, String)))).toEqual(["a", "b", "c"]);
  ranges.close();
  expect(readdirSync("/proc/self/fd")).toHaveLength(before);
});
