import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { InputFile } from "../connectors/formats/input-file.ts";
import { sourceName } from "../connectors/sources/source-name.ts";
import { isPath, placeIn } from "../definition/places.ts";
import { plainJob } from "../definition/program/plain-job.ts";
import type { ComputedColumn } from "../definition/program/row-functions.ts";
import type { JobFiles } from "../definition/resolve/file-reader.ts";
import type { WrittenJob } from "../definition/written-job.ts";
import { explainFileError } from "../ledger/drivers/storage-errors.ts";
import type { Input, JobRecord } from "../ledger/jobs/job-record.ts";
import { findJob, listJobs } from "../ledger/jobs/jobs.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { isDatabaseUrl, openLedgerIfAny } from "../ledger/open-ledger.ts";
import { didYouMean } from "../problems/did-you-mean.ts";
import { advise } from "../problems/remedies.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { Environment } from "../providers/adapter.ts";
import { checkOptions } from "./check-options.ts";
import { noteDamagedPlan } from "./damaged-plan.ts";
import { jobInForce } from "./in-force.ts";
import { requireSameSteps } from "./nameless-jobs.ts";
import type { LedgerOptions, Target } from "./options.ts";
import type { Remembered } from "./remembered.ts";
import { rememberedOf } from "./remembered.ts";

/** Where a job's description and its ledger are. Nothing has been read yet. */
export interface Located {
  name: string;
  state: string;
  environment: Environment;
  /** Where the job's relative paths start. */
  folder: string;
  source: /** A data file may be any input. */
    | { kind: "jobFile" | "dataFile"; path: string }
    | { kind: "object"; job: WrittenJob; computed: ComputedColumn[] }
    /** A definition and an upload from the job's own record. It has no folder, and its outputs are only names. */
    | { kind: "edition"; job: WrittenJob; file: InputFile }
    | { kind: "stored" };
  /** Set where `{ file }` may not read the folder: what it reads instead. */
  files?: JobFiles | "none";
  /** For the retry of a served job: the definition in force, which has its vars. */
  definition?: WrittenJob;
  /** Whether a URL that the job names may lead to this machine or its network. */
  allowPrivate: boolean;
  /** For a refresh: the rows that it has read, and those that they replace. */
  refresh?: { before: Input; after: Input };
  /** The queued command that is being carried out. */
  commandId?: number;
  /** What the name belongs to. Relative to the ledger, so that a folder can be moved with its `.rowmill`. */
  target: string;
  /** For a job that is given as an object with no name: what tells it from another such. */
  stepsDigest?: string;
}

export function stateOf({ state, environment = process.env }: LedgerOptions, folder = "."): string {
  const given = state || environment.ROWMILL_STATE || join(folder, ".rowmill");
  if (isDatabaseUrl(given)) return given;
  const scheme = /^[a-z][a-z\d+.-]+:\/\//i.exec(given)?.[0];
  if (!scheme) return resolve(given);
  // Only the scheme is shown, since the rest may hold a password.
  const fact = `The ledger is a folder or postgres://…, and cannot be at ${scheme}…. A bucket can hold the blobs of a ledger in PostgreSQL, as ROWMILL_BLOBS.`;
  throw new RowmillError("invalid_option", advise(fact, "check_state_folder"));
}

/** For a call that names no job. */
export function openWholeLedger(options: LedgerOptions): Promise<Ledger | undefined> {
  checkOptions(options);
  return openLedgerIfAny(stateOf(options, options.folder || "."), options.environment ?? process.env);
}

/** The files that describe a job. Its input is not among them. */
export function sourcesOf({ source, folder }: Located, given?: Pick<Remembered, "flags" | "files">): string[] {
  const schema = given?.flags.schema;
  return [
    ...(source.kind === "jobFile" ? [source.path] : []),
    ...(typeof schema === "string" ? [resolve(folder, schema)] : []),
    ...(given?.files ?? []).map((path) => resolve(folder, path)),
  ];
}

export function locateJob(target: Target, options: LedgerOptions): Located {
  const { environment = process.env } = options;
  const files = options.folder === false ? "none" : undefined;
  const allowPrivate = options.folder !== false;
  if (typeof target !== "string" && !("steps" in target)) {
    const folder = resolve(options.folder || ".");
    return {
      name: target.name,
      state: stateOf(options, folder),
      environment,
      folder,
      files,
      allowPrivate,
      source: { kind: "stored" },
      target: "",
    };
  }
  const isFile = typeof target === "string" && isPath(target);
  const folder = isFile ? dirname(resolve(target)) : resolve(options.folder || ".");
  const place = typeof target === "string" ? placeIn(".", target) : target.input && placeIn(folder, target.input);
  const path = place && isPath(place) ? place : undefined;
  const state = stateOf(options, path ? dirname(path) : folder);
  const name = options.name ?? (place ? sourceName(place) : "rows");
  const plain = typeof target === "string" ? undefined : plainJob(target, name);
  if (plain?.hasCheckFunctions && isDatabaseUrl(state))
    throw new RowmillError(
      "invalid_check",
      "A check cannot be a function on a ledger in PostgreSQL, whose workers do not have it.",
    );
  const source: Located["source"] = plain
    ? { kind: "object", job: plain.job, computed: plain.computed }
    : { kind: isFile && /\.ya?ml$/i.test(target) ? "jobFile" : "dataFile", path: place as string };
  if (name.trim() === "" || /\p{Cc}/u.test(name))
    throw new RowmillError("invalid_option", "A job's name must be a line of text.");
  const owner = !path
    ? ""
    : isDatabaseUrl(state)
      ? withRealFolder(path)
      : relative(withRealFolder(state), withRealFolder(path));
  return { name, state, environment, folder, files, allowPrivate, source, target: owner };
}

function withRealFolder(path: string): string {
  const folder = dirname(path);
  return join(existsSync(folder) ? realpathSync(folder) : withRealFolder(folder), basename(path));
}

/** Where the file was that a job's name belongs to. */
export function ownerPathOf({ state }: Located, { target }: JobRecord): string {
  return isDatabaseUrl(state) ? target : resolve(state, target);
}

/** The job's record, if it has been run. */
export async function recordOf(ledger: Ledger | undefined, located: Located): Promise<JobRecord | undefined> {
  const record = ledger && (await findJob(ledger.db, located.name));
  if (!record || located.source.kind === "stored" || record.target === located.target) return record;
  const owner = record.target ? ownerPathOf(located, record) : "rows that are not in a file";
  // A job whose rows are fetched is also known by the name that `status` lists.
  if (
    !record.target &&
    located.source.kind === "dataFile" &&
    rememberedOf(record)?.source &&
    !existsSync(located.source.path)
  )
    return record;
  // A file that was renamed or moved takes its job along.
  if (record.target && located.target && !existsSync(owner)) return record;
  throw new RowmillError(
    "name_taken",
    advise(`In this ledger the name "${located.name}" belongs to ${owner}.`, "give_name"),
  );
}

/** For the verbs that need a job which has been run. */
export async function withJob<T>(located: Located, use: (ledger: Ledger, record: JobRecord) => Promise<T>): Promise<T> {
  const ledger = await openLedgerIfAny(located.state, located.environment);
  try {
    const record = await recordOf(ledger, located);
    if (!ledger || !record) throw await unknownJob(ledger, located);
    requireSameSteps(located, record, jobInForce(record));
    return await use(ledger, record).catch(async (error: Error) => {
      await noteDamagedPlan(ledger, located.name, error);
      explainFileError(error);
    });
  } finally {
    await ledger?.close();
  }
}

export async function unknownJob(ledger: Ledger | undefined, { name, state }: Located): Promise<RowmillError> {
  const jobs = ledger ? await listJobs(ledger.db) : [];
  const where = isDatabaseUrl(state) ? "this ledger" : state;
  const fact = `No job named "${name}" has been run in ${where}.`;
  const names = jobs.map((job) => job.name);
  const hint = didYouMean(name, names);
  return new RowmillError("unknown_job", hint ? fact + hint : advise(fact, "run_first"));
}

/** Whether the job's last run has yet to end with its outputs written. */
export function isUnderWay({ state, progress }: JobRecord): boolean {
  return state === "running" || state === "paused" || (state === "finished" && progress.outputs === undefined);
}

/**
 * Throws if the target's file is missing, so that a mistyped path leaves no ledger behind. A job that is under way
 * needs none, and one whose job file is gone goes on as the ledger has it.
 */
export async function requireTarget(located: Located): Promise<Located> {
  const { source, state, environment } = located;
  if (!("path" in source) || !isPath(source.path) || statSync(source.path, { throwIfNoEntry: false })) return located;
  const ledger = await openLedgerIfAny(state, environment);
  const record = ledger && (await findJob(ledger.db, located.name).finally(() => ledger.close()));
  if (record?.target !== located.target || !isUnderWay(record))
    throw new RowmillError("file_not_found", `There is no file ${source.path}.`);
  return source.kind === "jobFile" ? { ...located, source: { kind: "stored" } } : located;
}
