import { z } from "zod";
import { MAX_PAGE_ROWS } from "../limits.ts";
import { jobViewSchema } from "./job-reply.ts";
import { paging } from "./row-replies.ts";

export const pinnedCells = z.int().describe("Those that were pinned. A group counts once.");

export const editSchema = z.object({
  row: z.int(),
  key: z.string(),
  step: z.string(),
  column: z.string(),
  before: z.string(),
  after: z.string(),
});

export const importedSchema = z.object({
  rows: z.int().describe("Those of the file."),
  cells: pinnedCells,
  edit_count: z.int(),
  edits: z.array(editSchema).describe(`The first ${MAX_PAGE_ROWS}, cut short for reading.`),
  warning_count: z.int(),
  warnings: z
    .array(z.object({ code: z.string(), message: z.string(), remedy: z.string(), row: z.int(), column: z.string() }))
    .describe(`The first ${MAX_PAGE_ROWS}.`),
  job: jobViewSchema,
});

export type ImportedView = z.infer<typeof importedSchema>;

export const pinsPageSchema = z.object({
  pins: z.array(
    z.object({
      key: z.string().describe("As rows takes it."),
      row: z.int().describe("0 if the job has no cell for it."),
      step: z.string(),
      kind: z.enum(["edit", "approval", "restore"]),
      edited: z.boolean(),
      state: z.enum(["current", "stale", "without_row"]),
      changed: z.string().describe("For a stale cell: row, files, inputs or fields."),
      value: z.string(),
      at: z.string().describe("ISO 8601."),
    }),
  ),
  ...paging,
});
