export type { Output } from "./definition/job-schema.ts";
export type {
  AnswersOf,
  CheckFunction,
  ProgramJob as Job,
  ProgramStep as Step,
} from "./definition/program/program-job.ts";
export type { FileRef } from "./definition/written-job.ts";
export { cancel } from "./jobs/commands/cancel.ts";
export { type CheckOptions, check } from "./jobs/commands/check.ts";
export { type Cleaned, type CleanOptions, clean } from "./jobs/commands/clean.ts";
export { compare } from "./jobs/commands/compare.ts";
export {
  approve,
  edits,
  type Imported,
  type ImportOptions,
  importEdits,
  importEdits as import,
  type Pinned,
  type PinOptions,
  restore,
} from "./jobs/commands/edits.ts";
export { type ExportOptions, exportJob, exportJob as export } from "./jobs/commands/export-job.ts";
export { type InitOptions, type InitResult, init } from "./jobs/commands/init.ts";
export { type MapOptions, type Mapped, type MapStep, mapRows } from "./jobs/commands/map-rows.ts";
export { type Result, results } from "./jobs/commands/results.ts";
export { type RetryOptions, retry } from "./jobs/commands/retry.ts";
export { run } from "./jobs/commands/run.ts";
export { type ShowOptions, show } from "./jobs/commands/show.ts";
export { type SpendOptions, spend } from "./jobs/commands/spend.ts";
export { jobs, status } from "./jobs/commands/status.ts";
export { type WorkOptions, work } from "./jobs/commands/work.ts";
export type { Comparison } from "./jobs/compare/comparison-schema.ts";
export type { CompareOptions } from "./jobs/compare/variants.ts";
export type { PinnedCell } from "./jobs/decisions/list-pins.ts";
export { type DemoOptions, type DemoResult, demo } from "./jobs/demo/demo.ts";
export { simulate } from "./jobs/demo/simulate.ts";
export type { JobStatus } from "./jobs/job-status.ts";
export type { DriveOptions, LedgerOptions, Progress, RunOptions, Target } from "./jobs/options.ts";
export { type CheckReport, ProblemsFound } from "./jobs/start/check-report.ts";
export type { ShownRow } from "./jobs/views/row-schema.ts";
export type { Spend } from "./jobs/views/spend-schema.ts";
export { type Json, JsonText } from "./json/json.ts";
export type { Problem } from "./problems/problem.ts";
export type { Remedy } from "./problems/remedies.ts";
export { RowmillError } from "./problems/rowmill-error.ts";
export { serve } from "./server/lazy-serve.ts";
export type { ServeOptions, Server } from "./server/serve.ts";
export type { SimulatorOptions } from "./simulator/options.ts";
export type { Simulator } from "./simulator/start-simulator.ts";
