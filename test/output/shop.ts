import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { XMLParser, XMLValidator } from "fast-xml-parser";
import { expect } from "vitest";
import { openBlobs } from "../../src/blobs/open-blobs.ts";
import type { Cell } from "../../src/connectors/formats/table.ts";
import type { JobResults, ResultLayout, StepResult } from "../../src/connectors/sinks/job-results.ts";
import { type OutputContext, type WrittenOutput, writeOutputs } from "../../src/connectors/sinks/write-outputs.ts";
import type { Job, Output } from "../../src/definition/job-schema.ts";
import { describeMedia } from "../../src/media/describe-media.ts";
import { type MediaFile, mediaKey } from "../../src/media/media-file.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { scratch } from "../support/scratch.ts";

export const AWKWARD_TITLES = [
  'Monitor 27" black: matte, tilting',
  '"Quoted" from the start',
  "Tab\there, line\r\nthere\u2028and on",
  "Größe 38 🛋️ 沙发 & <b>bold</b> ]]>",
  "=SUM(A1:A9)",
  "trained_algorithmic_media:not really",
];

export type TestRow = [cells: Cell[], ...results: StepResult[]];

function result(status: StepResult["status"], rest: Partial<StepResult> = {}): StepResult {
  return { status, text: "", media: [], error: "", runId: "", ...rest };
}

export const done = (text: string, ...media: MediaFile[]) => result("done", { text, media });
export const failed = (error = "refused: The model declined.") => result("failed", { error });
export const [pending, skipped, invalid] = [result("pending"), result("skipped"), result("invalid")];

/** A job's folder, with real blobs, whose results a test dictates. */
export async function openShop(given: Partial<Omit<ResultLayout, "job">> & { job?: Partial<Job> } = {}) {
  const folder = scratch({ "catalog.csv": "SKU,Title\n" });
  const blobs = await openBlobs(join(folder, "blobs"), {});
  const steps = given.steps ?? [{ name: "copy", yields: "text", runIds: false }];
  const layout: ResultLayout = {
    columns: ["SKU", "Title"],
    writtenHeaders: {},
    detected: { format: "csv" },
    resultLines: false,
    ...given,
    steps,
    job: {
      input: join(folder, "catalog.csv"),
      steps: Object.fromEntries(steps.map(({ name }) => [name, { prompt: "{{Title}}" }])),
      ...given.job,
      media: { dir: join(folder, "media"), ...given.job?.media },
    },
  };
  const placed = (outputs: Output[]) => outputs.map((output) => ({ ...output, path: join(folder, output.path) }));
  const layoutWith = (...outputs: Output[]) => ({ ...layout, job: { ...layout.job, outputs: placed(outputs) } });

  function results(testRows: TestRow[], ...outputs: Output[]): JobResults {
    const rows = testRows.map(([cells, ...results], index) => ({ index, number: index + 2, cells, results }));
    const counts = { done: 0, failed: 0, pending: 0, skipped: 0, invalid: 0 };
    const errors = new Map<string, JobResults["errors"][number]>();
    for (const { status, error } of rows.flatMap((row) => row.results)) {
      counts[status]++;
      const [code = "", message = ""] = error.split(": ");
      if (code) errors.set(code, { code, message, count: (errors.get(code)?.count ?? 0) + 1 });
    }
    async function* read(indexes = rows.map(({ index }) => index)) {
      yield { indexes, rows: indexes.map((index) => rows[index]?.cells ?? []) };
    }
    return {
      ...layoutWith(...outputs),
      name: "job.yaml",
      rowCount: rows.length,
      input: { count: rows.length, read, hasOriginals: false, readOriginals: read },
      counts,
      groupedCounts: counts,
      spentUsd: 12.4,
      errors: [...errors.values()],
      statusAt: (index, step) => rows[index]?.results[step]?.status ?? "pending",
      async *chunks() {
        const size = Math.max(2, Math.ceil(rows.length / 10));
        for (let at = 0; at < rows.length; at += size) yield rows.slice(at, at + size);
      },
      withdrawn: async (some) => some.map(() => []),
      rowsAt: async (indexes) => indexes.flatMap((index) => rows[index] ?? []),
    };
  }

  const context = { blobs, environment: {}, folder };
  const writeAll = (rows: TestRow[], outputs: Output[], options: Partial<OutputContext> = {}) =>
    writeOutputs(results(rows, ...outputs), placed(outputs), { ...context, ...options });

  async function store(bytes: Buffer): Promise<MediaFile> {
    const file = describeMedia(bytes) as MediaFile;
    await blobs.put(mediaKey(file.name), bytes);
    return file;
  }

  return {
    folder,
    blobs,
    context,
    layout,
    layoutWith,
    results,
    writeAll,
    store,
    write: async (rows: TestRow[], output: Output, options?: Partial<OutputContext>) =>
      (await writeAll(rows, [output], options))[0] as WrittenOutput,
    read: (name: string) => readFileSync(join(folder, name), "utf8"),
    image: (prompt: string, side = 600, format: "png" | "jpeg" | "webp" = "png") =>
      store(imageFor(prompt, { format, width: side, height: side })),
  };
}

export function csvRecords(text: string, delimiter = ","): Record<string, string>[] {
  return parse(text, { columns: true, bom: true, delimiter });
}

/** As Merchant Center reads text by default: a cell that starts with a quote runs to the closing one. */
export function merchantRecords(text: string): Record<string, string>[] {
  return parse(text, { columns: true, delimiter: "\t", relax_quotes: true });
}

export function xmlItems(text: string): Record<string, unknown>[] {
  expect(XMLValidator.validate(text)).toBe(true);
  const parser = new XMLParser({ parseTagValue: false, removeNSPrefix: true, isArray: (name) => name === "item" });
  return parser.parse(text).rss.channel.item ?? [];
}
