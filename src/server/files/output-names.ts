import { basename } from "node:path";
import { isPath } from "../../definition/places.ts";
import { type AnyJob, hasRunInFull } from "../../ledger/jobs/job-record.ts";
import type { JobView } from "../api/job-reply.ts";
import { idOfName } from "../jobs/job-id.ts";
import { linkToken, type Secrets } from "../secrets.ts";

export const PICTURES = "pictures.zip";

/** Every job has these, besides its own. */
const STANDARD_OUTPUTS = [
  "results.csv",
  "results.xlsx",
  "results.jsonl",
  "results.json",
  "results.tsv",
  "results.parquet",
  "report.html",
  PICTURES,
];

/** A job's own outputs come first. One from the command line is known by the last part of its path. */
export function outputNames(own: { path: string }[] = []): string[] {
  return [
    ...new Set([...own.filter(({ path }) => isPath(path)).map(({ path }) => basename(path)), ...STANDARD_OUTPUTS]),
  ];
}

/** Links that need no header, so that a browser, Bubble or Merchant Center can fetch them. */
export function outputLinks(secrets: Secrets, job: AnyJob, baseUrl: string): JobView["outputs"] {
  const edition = job.applied ?? job.draft;
  // Without reading its plan, all that is known of the command line's outputs is which it has written.
  const written = hasRunInFull(job) ? job.progress?.outputs : undefined;
  return outputNames(edition ? edition.definition.outputs : written).map((name) => {
    const token = linkToken(secrets, job.name, name);
    return { name, url: `${baseUrl}/files/${idOfName(job.name)}/${token}/${encodeURIComponent(name)}` };
  });
}
