import { z } from "zod";
import { requireJob } from "../../jobs/change-job.ts";
import { snapshotOf } from "../../jobs/drafts/drafts.ts";
import { readProblems } from "../../jobs/queue/stored-check.ts";
import { isStarted } from "../../ledger/jobs/job-record.ts";
import { sendOutput, summariseFeed } from "../files/outputs.ts";
import { matchingRows, rowsPage, tablePage } from "../jobs/result-pages.ts";
import { endpoint } from "./endpoint.ts";
import { forCaller } from "./remedy-words.ts";
import { filterQuery, keyedRowsQuery, outputQuery, pageOf, problemsQuery, tableQuery } from "./requests.ts";
import { feedSummarySchema, problemsPageSchema, rowsPageSchema, tablePageSchema } from "./row-replies.ts";

export const RESULT_ENDPOINTS = [
  endpoint({
    operation: "listProblems",
    method: "get",
    path: "/v1/jobs/{id}/problems",
    summary: "Pages the problems, or the warnings, that the latest check or start found",
    query: problemsQuery,
    reply: problemsPageSchema,
    async answer({ front: { ledger }, name, query }) {
      const { cursor, limit } = pageOf(query);
      const { check } = await requireJob(ledger.db, name);
      if (!check) return { problems: [], cursor, remaining: 0, checked: false };
      const [first, count] = query.kind === "warnings" ? [check.problems, check.warnings] : [0, check.problems];
      const end = Math.max(cursor, Math.min(count, cursor + limit));
      const found = await readProblems(ledger.blobs, check, first + cursor, first + end);
      const problems = found.map(({ code, index = -1, row = 0, step = "", column = "", ...advice }) => {
        return { code, ...forCaller(advice), index, row, step, column };
      });
      return { problems, cursor: end, remaining: Math.max(0, count - end), checked: true };
    },
  }),
  endpoint({
    operation: "listRows",
    method: "get",
    path: "/v1/jobs/{id}/rows",
    summary: "Pages the results in row order, one entry for each row and step",
    query: keyedRowsQuery,
    reply: rowsPageSchema,
    async answer({ front, name, query, baseUrl }) {
      const job = await requireJob(front.ledger.db, name);
      const page = { ...query, ...pageOf(query), baseUrl };
      return isStarted(job) ? rowsPage(front, job, page) : { rows: [], cursor: page.cursor, remaining: 0 };
    },
  }),
  endpoint({
    operation: "getTable",
    method: "get",
    path: "/v1/jobs/{id}/table",
    summary: "Gives rows with their cells and answers, cut short for reading. The cursor counts rows that match",
    query: tableQuery,
    reply: tablePageSchema,
    async answer({ front, name, query, baseUrl }) {
      const job = await requireJob(front.ledger.db, name);
      if (!isStarted(job))
        return { columns: [], key: [], steps: [], rows: [], first: 0, total: 0, counts: {}, errors: [] };
      return tablePage(front, job, { ...query, ...pageOf(query), baseUrl });
    },
  }),
  endpoint({
    operation: "listMatches",
    method: "get",
    path: "/v1/jobs/{id}/matches",
    summary: "Gives the index of every row that matches, for a retry, an approval or a restore",
    query: filterQuery,
    reply: z.object({ indexes: z.array(z.int()), snapshot: z.string() }),
    async answer({ front, name, query }) {
      const job = await requireJob(front.ledger.db, name);
      return {
        indexes: isStarted(job) ? [...(await matchingRows(front, job, query)).matches] : [],
        snapshot: snapshotOf(job),
      };
    },
  }),
  endpoint({
    operation: "getFeedSummary",
    method: "get",
    path: "/v1/jobs/{id}/outputs/{name}/summary",
    summary: "Says how many products a feed has, and which it leaves out",
    query: outputQuery,
    reply: feedSummarySchema,
    answer: async ({ front, context, name, query, baseUrl }) =>
      summariseFeed(front, await requireJob(front.ledger.db, name), {
        name: context.req.param("name") ?? "",
        baseUrl,
        allowShrink: query.allow_shrink,
      }),
  }),
  endpoint({
    operation: "getOutput",
    method: "get",
    path: "/v1/jobs/{id}/outputs/{name}",
    summary: "Streams a table, a feed or the report",
    query: outputQuery,
    reply: "file",
    answer: async ({ front, context, name, query, baseUrl }) =>
      sendOutput(front, await requireJob(front.ledger.db, name), {
        name: context.req.param("name") ?? "",
        baseUrl,
        http: context.req.raw,
        rawCells: query.raw_cells,
        allowShrink: query.allow_shrink,
      }),
  }),
];
