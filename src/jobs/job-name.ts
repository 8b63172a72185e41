import { readJobFile } from "../definition/read-job-file.ts";
import { isJsonObject } from "../json/json.ts";
import type { JobRecord } from "../ledger/jobs/job-record.ts";
import { listJobs } from "../ledger/jobs/jobs.ts";
import { openLedgerIfAny } from "../ledger/open-ledger.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { checkOptions } from "./check-options.ts";
import { type Located, locateJob } from "./locate-job.ts";
import { stepsDigest } from "./nameless-jobs.ts";
import type { LedgerOptions, Target } from "./options.ts";
import { rememberedOf } from "./remembered.ts";

/** `locateJob`, under the name that the job gives itself, if it gives one and the caller does not. */
export async function locateByName(target: Target, options: LedgerOptions): Promise<Located> {
  checkOptions(options);
  // The functions of a job that has a name must not be kept under that of the nameless ones.
  const unnamed = locateJob(target, {
    ...options,
    name: options.name ?? (typeof target === "object" ? target.name : undefined),
  });
  const { source, state, environment } = unnamed;
  if (options.name !== undefined || (source.kind !== "object" && source.kind !== "jobFile")) return unnamed;
  const own = source.kind === "object" ? source.job.name : await nameInFile(source.path);
  if (own === undefined && source.kind === "object") return { ...unnamed, stepsDigest: stepsDigest(source.job) };
  if (own === undefined) return unnamed;

  const ledger = await openLedgerIfAny(state, environment);
  const records = await (ledger ? listJobs(ledger.db).finally(() => ledger.close()) : []);
  // A job that is given a name, or another one, is still that job, with its spend and its redos. So is one whose
  // file cannot be read just now.
  const isOfThisFile = (record: JobRecord): boolean =>
    source.kind === "jobFile" &&
    record.target === unnamed.target &&
    (record.name === unnamed.name || rememberedOf(record)?.ownName !== undefined);
  const known =
    records.find(({ name }) => name === own) ??
    records.find((record) => own !== UNREADABLE && rememberedOf(record)?.ownName === own) ??
    records.find(isOfThisFile);
  const name = known?.name ?? (own === UNREADABLE ? undefined : own);
  const located = locateJob(target, { ...options, name });
  // A program that names its job may give it any input.
  return source.kind === "object" && known ? { ...located, target: known.target } : located;
}

const UNREADABLE = Symbol("unreadable");

/** What is wrong with the file is reported by the commands that need more of it than its name. */
async function nameInFile(path: string): Promise<string | typeof UNREADABLE | undefined> {
  const raw = await readJobFile(path).catch((error: unknown) => {
    if (error instanceof RowmillError) return undefined;
    throw error;
  });
  if (!isJsonObject(raw)) return UNREADABLE;
  return typeof raw.name === "string" || typeof raw.name === "number" ? String(raw.name) : undefined;
}
