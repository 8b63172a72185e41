import { dirname, resolve } from "node:path";
import { isPath } from "../definition/places.ts";
import type { JobStatus } from "../jobs/job-status.ts";
import { shellWord, shortPath } from "./terminal.ts";

/** Gives the command line for a verb on a job. That of `run` goes on with this very run, and buys nothing else. */
export function commandFor(
  target: string,
  { state, name }: Record<string, unknown>,
  job: JobStatus,
): (verb: string) => string {
  // A database's URL may hold a password.
  const ledger = typeof state === "string" && state.includes("://") ? ["--state …"] : flag("state", state);
  return (verb) =>
    [
      "rowmill",
      verb,
      shellWord(target),
      ...(verb === "run" ? runFlags(target, job) : []),
      ...ledger,
      ...flag("name", name),
    ].join(" ");
}

function runFlags(target: string, { started_with: given, trial_waiting }: JobStatus): string[] {
  const { sample, live, pilot, images, input, schema, out, headerRow, skipInvalid, rawCells, keepDone, ...same } =
    given;
  const ofRun = { sample, live, "no-pilot": pilot === false, "keep-done": Boolean(sample) && keepDone };
  const path = (stored: unknown): unknown =>
    typeof stored !== "string"
      ? undefined
      : isPath(stored)
        ? shortPath(resolve(isPath(target) ? dirname(target) : ".", stored))
        : stored;
  // A data file's other flags are remembered. A job file's are not, and nor are a trial's.
  const overrides = (/\.ya?ml$/i.test(target) || (sample && trial_waiting)) && {
    ...same,
    ...(typeof same.prompt === "object" && { prompt: undefined, "prompt-file": path(same.prompt.file) }),
    ...(typeof same.system === "object" && { system: undefined, "system-file": path(same.system.file) }),
    image: images,
    schema: path(schema),
    out: sample ? undefined : out?.map(path),
    "header-row": headerRow,
    "skip-invalid": skipInvalid,
    "raw-cells": rawCells,
  };
  return Object.entries({ ...overrides, input: path(input), ...ofRun }).flatMap(([name, value]) => flag(name, value));
}

function flag(name: string, value: unknown): string[] {
  if (value === undefined || typeof value === "boolean") return value ? [`--${name}`] : [];
  return [value].flat().map((each) => `--${name} ${shellWord(String(each))}`);
}
