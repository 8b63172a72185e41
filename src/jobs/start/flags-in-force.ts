import { relative, resolve } from "node:path";
import { isPath } from "../../definition/places.ts";
import type { JobRecord } from "../../ledger/jobs/job-record.ts";
import type { Located } from "../locate-job.ts";
import type { PlanOptions } from "../options.ts";
import { type JobFlags, rememberedOf } from "../remembered.ts";

const FLAG_NAMES = [
  ...(["provider", "kind", "model", "prompt", "system", "format", "schema", "images", "set"] as const),
  ...(["input", "key", "out", "encoding", "delimiter", "sheet", "headerRow"] as const),
];

/** With or without a step's name before it. */
const PRICE_SETTING = /^\s*((?!params\.|input\.|schema\.)[^.=]+\.)?price(\.\w+)?\s*=/;
const MODEL_SETTING = /^\s*((?!params\.|input\.|schema\.)[^.=]+\.)?(model|provider)\s*=/;

/** A job file, or a new prompt or Format, inherits nothing from the last run. */
export function isWholeDescription({ source }: Located, { prompt, format }: JobFlags): boolean {
  return source.kind !== "dataFile" || prompt !== undefined || format !== undefined;
}

/** Less than a whole description, and any `retry` or `export`, builds on the last run's flags. */
export function flagsInForce(
  located: Located,
  given: PlanOptions,
  record: JobRecord | undefined,
  inherit: boolean,
): JobFlags {
  const flags: JobFlags = Object.fromEntries(
    FLAG_NAMES.flatMap((name) => (given[name] === undefined ? [] : [[name, given[name]]])),
  );
  const start = located.source.kind === "object" ? located.folder : ".";
  const portable = (path: string): string => (isPath(path) ? relative(located.folder, resolve(start, path)) : path);
  if (typeof flags.schema === "string") flags.schema = portable(flags.schema);
  for (const key of ["prompt", "system"] as const) {
    const text = flags[key];
    if (typeof text === "object" && typeof text?.file === "string" && !located.files)
      flags[key] = { file: portable(text.file) };
  }
  if (flags.input) flags.input = portable(flags.input);
  if (flags.out) flags.out = flags.out.map(portable);

  const last = rememberedOf(record)?.flags ?? {};
  const kept = inherit || !isWholeDescription(located, flags) ? last : {};
  // A run that names no other input is a run of its target.
  const merged = { ...kept, ...(!inherit && { input: undefined }), ...flags };
  const keyOf = (setting: string): string | undefined => setting.split("=")[0]?.replace(/\.file$/, "");
  const overridden = new Set([...Object.keys(flags), ...(flags.set ?? []).map(keyOf)]);
  if (kept.set) merged.set = [...kept.set.filter((setting) => !overridden.has(keyOf(setting))), ...(flags.set ?? [])];
  if (kept.set && modelNamedBy(merged) !== modelNamedBy(kept))
    merged.set = merged.set?.filter((setting) => flags.set?.includes(setting) || !PRICE_SETTING.test(setting));
  // A sample's `--out` is its own, and the job keeps the outputs that it had.
  if (given.sample) merged.out = last.out;
  return Object.fromEntries(FLAG_NAMES.flatMap((name) => (merged[name] === undefined ? [] : [[name, merged[name]]])));
}

/** A remembered price was given for this, and holds for nothing else. */
function modelNamedBy({ provider, model, set = [] }: JobFlags): string {
  return JSON.stringify([provider, model, set.filter((setting) => MODEL_SETTING.test(setting)).sort()]);
}

export function budgetInForce(
  given: number | undefined,
  ownUsd: number | undefined,
  record: JobRecord | undefined,
): number | undefined {
  const usd = given ?? (ownUsd !== rememberedOf(record)?.ownBudgetUsd ? ownUsd : undefined);
  return usd === undefined ? record?.budgetMicroUsd : Math.round(usd * 1e6);
}
