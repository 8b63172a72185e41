import { z } from "zod";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { fileName } from "../../connectors/sources/source-name.ts";
import { requireJob } from "../../jobs/change-job.ts";
import type { Deciding } from "../../jobs/decisions/decide.ts";
import { editCell, restoreValue, valuesOfCell } from "../../jobs/decisions/edit-cell.ts";
import { importSheet } from "../../jobs/decisions/import-sheet.ts";
import { listPins } from "../../jobs/decisions/list-pins.ts";
import { pinRows } from "../../jobs/decisions/pin-rows.ts";
import { requireSeen } from "../../jobs/drafts/drafts.ts";
import { inputFileOf, storeFile } from "../../jobs/drafts/stored-input.ts";
import { jobInForce } from "../../jobs/in-force.ts";
import { isStarted } from "../../ledger/jobs/job-record.ts";
import { earlierCall } from "../jobs/change-once.ts";
import { answerOf, shortened, wholeSelectionOf } from "../jobs/result-pages.ts";
import { requireSameRows } from "../jobs/same-rows.ts";
import { MAX_PAGE_ROWS } from "../limits.ts";
import { announceRests } from "../webhooks/announce.ts";
import { refuseFormData } from "./draft-endpoints.ts";
import { editSchema, importedSchema, pinnedCells, pinsPageSchema } from "./edit-replies.ts";
import { type Call, type Endpoint, endpoint } from "./endpoint.ts";
import { idempotencyKeyOf, replyWithJob } from "./job-endpoints.ts";
import { jobViewSchema } from "./job-reply.ts";
import { forCaller } from "./remedy-words.ts";
import { approveSchema, cellQuery, cellSchema, editsQuery, importQuery, pageOf, restoreSchema } from "./requests.ts";
import { historySchema } from "./row-replies.ts";

async function decidingOf(
  { front, name }: Call<unknown, unknown>,
  snapshot?: string,
  once?: { verb: string; key?: string; request: object },
): Promise<Deciding> {
  requireSeen(await requireJob(front.ledger.db, name), { snapshot });
  return {
    ledger: front.ledger,
    name,
    async isRepeat(write) {
      requireSeen(await requireJob(write.db, name), { snapshot });
      // A rest that has not been announced yet would be hidden by what follows.
      await announceRests(front, write, name);
      const scope = { scope: `${once?.verb} ${name}`, key: once?.key, job: name };
      return (await earlierCall(write, scope, once?.request ?? {})) !== undefined;
    },
  };
}

function forReading<Edit extends { before: string; after: string }>(edits: Edit[]): Edit[] {
  return edits
    .slice(0, MAX_PAGE_ROWS)
    .map((edit) => ({ ...edit, before: shortened(edit.before), after: shortened(edit.after) }));
}

function pinEndpoint(verb: "approve" | "restore", summary: string): Endpoint {
  return endpoint({
    operation: `${verb}Rows`,
    method: "post",
    path: `/v1/jobs/{id}/${verb}`,
    summary,
    body: (verb === "approve" ? approveSchema : restoreSchema) as z.ZodType<
      z.infer<typeof approveSchema> & z.infer<typeof restoreSchema>
    >,
    reply: z.object({
      cells: pinnedCells,
      unchanged: z.int().describe("Chosen cells that are left as they were."),
      changes: z
        .array(editSchema.omit({ column: true }))
        .describe(`For a restore's dry run: the first ${MAX_PAGE_ROWS}, cut short for reading.`),
      job: jobViewSchema,
    }),
    async answer(call) {
      const { rows, indexes, all, stale, step, undo, dry_run: dryRun } = call.body;
      const request = {
        rows: rows?.length ? rows : undefined,
        indexes: indexes?.length ? indexes : undefined,
        all,
        stale,
        step,
        undo,
        dryRun,
      };
      await requireSameRows(call.front, call.name, call.body);
      const deciding = await decidingOf(call, call.body.snapshot, { verb, key: idempotencyKeyOf(call), request });
      const { differing: _, ...pinned } = await pinRows(deciding, verb === "approve" ? "approval" : "restore", {
        ...request,
        folder: false,
      });
      call.front.nudge();
      return { ...pinned, changes: forReading(pinned.changes ?? []), job: await replyWithJob(call) };
    },
  });
}

export const EDIT_ENDPOINTS = [
  endpoint({
    operation: "importEdits",
    method: "post",
    path: "/v1/jobs/{id}/import",
    summary:
      "Takes the body as one of the job's tables that a person has corrected, and gives the changes. With yes, pins them",
    body: "file",
    query: importQuery,
    reply: importedSchema,
    async answer(call) {
      const { front, context, query } = call;
      const { blobs } = front.ledger;
      const { headers, body } = context.req.raw;
      refuseFormData(context.req.raw);
      const deciding = await decidingOf(call);
      const name = fileName(query.name ?? "", headers.get("content-type") ?? "");
      const file = await storeFile(blobs, call.name, { name, bytes: body ?? [] });
      const { yes, as_is: asIs, encoding, delimiter, sheet, header_row: headerRow } = query;
      const options = { yes, dryRun: !yes, asIs, encoding, delimiter, sheet, headerRow };
      const { edits, warnings, ...counts } = await inputFileOf(blobs, file)
        .then((stored) => importSheet(deciding, stored, options))
        .finally(() => blobs.remove(file.blobKey));
      front.nudge();
      return {
        ...counts,
        edit_count: edits.length,
        edits: forReading(edits),
        warning_count: warnings.length,
        warnings: warnings
          .slice(0, MAX_PAGE_ROWS)
          .map(({ code, row = 0, column = "", ...advice }) => ({ code, ...forCaller(advice), row, column })),
        job: await replyWithJob(call),
      };
    },
  }),
  endpoint({
    operation: "putCell",
    method: "put",
    path: "/v1/jobs/{id}/cell",
    summary: "Pins one cell to a value that a person has typed, or to one from its history",
    body: cellSchema,
    reply: z.object({ cells: pinnedCells, job: jobViewSchema }),
    async answer(call) {
      const { field, value = "", was, restore, snapshot, in_force, ...place } = call.body;
      await requireSameRows(call.front, call.name, { indexes: [place.index], in_force });
      const deciding = await decidingOf(call, snapshot);
      function isAsSeen(layout: StepLayout, held: StepResult): boolean {
        const { result, fields } = answerOf(layout, held, call);
        return was === undefined || was === (fields.find(({ name }) => name === field)?.value ?? result);
      }
      const count = await (restore
        ? restoreValue(deciding, place, restore)
        : editCell(deciding, place, field, value, isAsSeen));
      call.front.nudge();
      return { cells: count, job: await replyWithJob(call) };
    },
  }),
  endpoint({
    operation: "getCellHistory",
    method: "get",
    path: "/v1/jobs/{id}/cell",
    summary: "Lists the values that one cell has and has had, whole",
    query: cellQuery,
    reply: historySchema,
    async answer({ front, name, query, baseUrl }) {
      const job = await requireJob(front.ledger.db, name);
      requireSeen(job, query);
      await requireSameRows(front, name, { ...query, indexes: [query.index] });
      if (!isStarted(job)) return { values: [] };
      const { cells: jobCells, plan } = await wholeSelectionOf(front, job);
      const values = await valuesOfCell(front.ledger.blobs, jobCells, jobInForce(job).setup, query);
      const step = plan.layout.steps.find((each) => each.name === query.step) as StepLayout;
      return {
        values: values.map(({ id, origin, isShown, value }) => ({
          id,
          origin,
          is_shown: isShown,
          answer: answerOf(step, { ...value, status: "done", error: "" }, { baseUrl }),
        })),
      };
    },
  }),
  pinEndpoint("approve", "Pins cells to the values that they show"),
  pinEndpoint("restore", "Pins cells to the values that they had before"),
  endpoint({
    operation: "listEdits",
    method: "get",
    path: "/v1/jobs/{id}/edits",
    summary: "Pages the stale cells and the edits that have no row",
    query: editsQuery,
    reply: pinsPageSchema,
    async answer({ front: { ledger }, name, query }) {
      const { cursor, limit } = pageOf(query);
      await requireJob(ledger.db, name);
      const { pins, total } = await listPins(ledger, name, { all: query.all, cursor, limit });
      return { pins, cursor: cursor + pins.length, remaining: Math.max(0, total - cursor - pins.length) };
    },
  }),
];
