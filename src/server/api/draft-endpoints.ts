import { parseDocument, stringify } from "yaml";
import { z } from "zod";
import { removeBlobs } from "../../blobs/remove-blobs.ts";
import { fileTooLarge, MAX_FILE_BYTES } from "../../connectors/sources/source.ts";
import { fileName } from "../../connectors/sources/source-name.ts";
import { requireJob, unlessUnknown } from "../../jobs/change-job.ts";
import { addChunk, chunkedInput, storeChunk } from "../../jobs/drafts/chunks.ts";
import { copyJob } from "../../jobs/drafts/copy-job.ts";
import {
  createDraft,
  discardDraft,
  dropBudget,
  latestEdition,
  putDefinition,
  putFile,
  removeUnstarted,
  requireSeen,
  twoInputs,
} from "../../jobs/drafts/drafts.ts";
import { storeFile } from "../../jobs/drafts/stored-input.ts";
import { putSchedule } from "../../jobs/queue/schedules.ts";
import { stringifyRecord } from "../../json/stringify-json.ts";
import type { Edition } from "../../ledger/jobs/job-record.ts";
import { change } from "../../ledger/ledger.ts";
import { saveChunk } from "../../ledger/service/chunks.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { changeOnce, earlierCall } from "../jobs/change-once.ts";
import { newJobName } from "../jobs/job-id.ts";
import { previewOf } from "../jobs/preview.ts";
import { surveyOf } from "../jobs/survey.ts";
import { jobOf, scheduleOf, sourceInput, webhookOf } from "./describe.ts";
import { type Call, endpoint } from "./endpoint.ts";
import { changeAndReply, idempotencyKeyOf, replyWithJob } from "./job-endpoints.ts";
import { jobViewSchema } from "./job-reply.ts";
import {
  chunkSchema,
  createSchema,
  definitionQuery,
  definitionSchema,
  fileQuery,
  previewSchema,
  putDefinitionSchema,
  sourceSchema,
} from "./requests.ts";
import { previewReplySchema, surveySchema } from "./row-replies.ts";

export const DRAFT_ENDPOINTS = [
  endpoint({
    operation: "createJob",
    method: "post",
    path: "/v1/jobs",
    summary: "Makes a draft, and spends nothing",
    body: createSchema,
    takesUpload: true,
    reply: jobViewSchema,
    answer: async (call) => replyWithJob({ ...call, name: await createJob(call) }),
  }),
  endpoint({
    operation: "addRows",
    method: "post",
    path: "/v1/jobs/{id}/rows",
    summary: "Adds a chunk of rows. Chunks may come in any order, at once, or twice",
    body: chunkSchema,
    reply: jobViewSchema,
    async answer(call) {
      const { chunk_index, input_number = 0, rows, chunk_count: count, row_count, replace } = call.body;
      await editionOf(call);
      const chunk = await storeChunk(call.front.ledger.blobs, { job: call.name, input_number, chunk_index }, rows);
      // The blob's key holds the input's number.
      const request = { ...chunk, input_number: undefined, replace: replace || undefined };
      return changeAndReply(call, {
        once: { verb: "rows", key: idempotencyKeyOf(call), request },
        apply: (write, job) => addChunk(write, job, chunk, { count, rows: row_count, replace }),
      });
    },
  }),
  endpoint({
    operation: "putInput",
    method: "put",
    path: "/v1/jobs/{id}/input",
    summary: "Takes the body as the input file for the job's next start",
    body: "file",
    query: fileQuery,
    reply: jobViewSchema,
    async answer(call) {
      const { headers, body } = call.context.req.raw;
      const type = headers.get("content-type") ?? "";
      if (Number(headers.get("content-length")) > MAX_FILE_BYTES) throw fileTooLarge();
      refuseFormData(call.context.req.raw);
      await editionOf(call);
      const name = fileName(call.query.name ?? "", type);
      const file = await storeFile(call.front.ledger.blobs, call.name, { name, bytes: body ?? [] });
      return changeAndReply(call, { blobKey: file.blobKey, apply: (write, job) => putFile(write, job, file) });
    },
  }),
  endpoint({
    operation: "putSource",
    method: "put",
    path: "/v1/jobs/{id}/source",
    summary: "Takes the input for the job's next start from a URL or from Bubble",
    body: sourceSchema,
    reply: jobViewSchema,
    async answer(call) {
      const input = await sourceInput(call.front.settings, call.body.input_url);
      return changeAndReply(call, { apply: (write, job) => putFile(write, job, input) });
    },
  }),
  endpoint({
    operation: "getDefinition",
    method: "get",
    path: "/v1/jobs/{id}/definition",
    summary: "Gives the job's latest steps and settings, as the job file's keys",
    query: definitionQuery,
    reply: definitionSchema,
    async answer({ front, name, query }) {
      const job = await requireJob(front.ledger.db, name);
      const { definition: latest, input } = latestEdition(job);
      const definition = { ...latest, steps: (query.earlier && job.applied?.earlierSteps) || latest.steps };
      if (query.format !== "yaml")
        return new Response(stringifyRecord(definition), {
          headers: { "content-type": "application/json" },
        });
      const outputs = [
        { path: "results.csv" },
        ...(definition.outputs ?? []).filter(({ path }) => path !== "results.csv"),
      ];
      const file = {
        input: input.url ?? input.name,
        budget_usd: job.budgetMicroUsd && job.budgetMicroUsd / 1e6,
        ...definition,
        outputs,
      };
      const text = stringify(parseDocument(stringifyRecord(file), { intAsBigInt: true }).toJS(), { lineWidth: 0 });
      return new Response(text, { headers: { "content-type": "application/yaml; charset=utf-8" } });
    },
  }),
  endpoint({
    operation: "putDefinition",
    method: "put",
    path: "/v1/jobs/{id}/definition",
    summary: "Replaces the steps and settings for the job's next start",
    body: putDefinitionSchema,
    reply: jobViewSchema,
    async answer(call) {
      const definition = jobOf(call.body, call.front.settings);
      return changeAndReply(call, {
        apply(write, job) {
          requireSeen(job, call.body);
          return putDefinition(write, job, definition, call.body.budget_usd);
        },
      });
    },
  }),
  endpoint({
    operation: "dropBudget",
    method: "delete",
    path: "/v1/jobs/{id}/budget",
    summary: "Takes away the budget for all the job's runs, where it has a monthly one",
    reply: jobViewSchema,
    answer: (call) => changeAndReply(call, { apply: dropBudget }),
  }),
  endpoint({
    operation: "discardDraft",
    method: "delete",
    path: "/v1/jobs/{id}/draft",
    summary: "Goes back to the definition and the rows that are in force",
    reply: jobViewSchema,
    answer: (call) => changeAndReply(call, { apply: discardDraft }),
  }),
  endpoint({
    operation: "preview",
    method: "post",
    path: "/v1/jobs/{id}/preview",
    summary: "Gives the first rows, and a template as each renders it",
    body: previewSchema,
    reply: previewReplySchema,
    answer: async ({ front, name, body }) => previewOf(front, await requireJob(front.ledger.db, name), body),
  }),
  endpoint({
    operation: "survey",
    method: "get",
    path: "/v1/jobs/{id}/survey",
    summary: "Reads all the rows, and proposes a key and steps as init does",
    reply: surveySchema,
    answer: async ({ front, name }) => surveyOf(front, await requireJob(front.ledger.db, name)),
  }),
  endpoint({
    operation: "copyJob",
    method: "post",
    path: "/v1/jobs/{id}/copy",
    summary: "Makes a draft with the job's latest definition, rows and files",
    reply: jobViewSchema,
    async answer(call) {
      const name = newJobName();
      await copyJob(call.front.ledger, call.name, { name, baseUrl: call.baseUrl });
      return replyWithJob({ ...call, name });
    },
  }),
  endpoint({
    operation: "deleteDraft",
    method: "delete",
    path: "/v1/jobs/{id}",
    summary: "Removes a job that has never been started",
    reply: z.object({ deleted: z.boolean() }),
    async answer({ front, name }) {
      await unlessUnknown(changeOnce(front, name, { apply: removeUnstarted }));
      await removeBlobs(front.ledger.blobs, servedPrefix(name), () => true);
      return { deleted: true };
    },
  }),
];

export function refuseFormData({ headers }: Request): void {
  if (/^multipart\//i.test(headers.get("content-type") ?? ""))
    throw new RowmillError("invalid_form", "This call takes the file itself as its body, and not form data.");
}

export async function editionOf({ front, name }: Call<unknown, unknown>): Promise<Edition> {
  return latestEdition(await requireJob(front.ledger.db, name));
}

/** Returns the job's name, which for a repeated call is that of the job which the first made. */
async function createJob(call: Call<z.infer<typeof createSchema>, unknown>): Promise<string> {
  const { front, body, upload, baseUrl } = call;
  const { ledger, settings } = front;
  const { input_url, webhook_url, chunk_count: chunkCount, budget_usd: budgetUsd } = body;
  const rows = body.rows?.length ? body.rows : undefined;
  if ([rows ?? chunkCount, upload, input_url].filter(Boolean).length > 1) throw twoInputs();
  const source = input_url ? await sourceInput(settings, input_url) : undefined;
  const definition = jobOf(body, settings);
  const webhook = webhook_url ? await webhookOf(settings, webhook_url, body.webhook_token) : undefined;

  const name = newJobName();
  const chunk = rows && (await storeChunk(ledger.blobs, { job: name, input_number: 0, chunk_index: 0 }, rows));
  const uploaded =
    upload &&
    (await storeFile(ledger.blobs, name, {
      name: fileName(upload.name, upload.type),
      bytes: [Buffer.from(await upload.arrayBuffer())],
    }));
  const file = source ?? uploaded;
  const schedule = scheduleOf(body);
  const title = body.title ?? file?.name ?? "";
  const request = {
    job: definition,
    chunkCount,
    webhook,
    budgetUsd,
    title,
    rows,
    schedule,
    file: file && { ...file, blobKey: undefined, endsInNewline: undefined },
  };
  let made: string | undefined;
  try {
    made = await change(ledger, Date.now(), async (write) => {
      const earlier = await earlierCall(write, { scope: "create", key: idempotencyKeyOf(call), job: name }, request);
      if (earlier) return earlier;
      const input = file ?? chunkedInput(0, chunkCount, body.row_count);
      await createDraft(write, { name, title, budgetUsd, definition, input, webhook, baseUrl });
      if (chunk) await saveChunk(write, chunk);
      if (schedule) await putSchedule(write, await requireJob(write.db, name), schedule);
      return name;
    });
    return made;
  } finally {
    if (made !== name && (chunk || upload)) await removeBlobs(ledger.blobs, servedPrefix(name), () => true);
  }
}
