import { types } from "node:util";
import { isJsonObject } from "../../json/json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { WrittenJob } from "../written-job.ts";
import { keepCheckFunction } from "./check-functions.ts";
import type { ProgramJob, ProgramStep, StandardSchema } from "./program-job.ts";
import { type ComputedColumn, computedColumn } from "./row-functions.ts";

interface PlainJob {
  job: WrittenJob;
  /** To be added to each row. */
  computed: ComputedColumn[];
  hasCheckFunctions: boolean;
}

/** A program's job as a job file could have it. `name` is its name in the ledger. What is not shaped as a job is passed on, for `parseJob` to name. */
export function plainJob(given: ProgramJob, name: string): PlainJob {
  const plain: PlainJob = { job: given as WrittenJob, computed: [], hasCheckFunctions: false };
  if (!isJsonObject(given.steps)) return plain;

  function plainStep(stepName: string, step: ProgramStep): ProgramStep {
    const made = { ...step };
    let onlyWhen: string | undefined;
    for (const key of ["when", "prompt"] as const) {
      const compute = step[key];
      if (typeof compute !== "function") continue;
      if (step.for_each && key === "prompt")
        throw new RowmillError(
          "invalid_value",
          `The step "${stepName}" has for_each, whose values a function cannot read. Make a step for each.`,
        );
      const column = computedColumn(stepName, key, plain.computed);
      plain.computed.push({ name: column, type: key === "when" ? "boolean" : "string", compute, onlyWhen });
      onlyWhen = column;
      made[key] = `{{${column}}}`;
    }
    if (Object(step.schema)["~standard"]) made.schema = jsonSchemaOf(step.schema as StandardSchema, stepName);
    if (Array.isArray(step.checks))
      made.checks = step.checks.map((check, nth) => {
        if (typeof check !== "function") return check;
        if (types.isAsyncFunction(check))
          throw new RowmillError("invalid_check", "A check that is a function must not be async.");
        const id = JSON.stringify([name, stepName, nth]).replaceAll("{", "(");
        keepCheckFunction(id, check);
        plain.hasCheckFunctions = true;
        return { function: id };
      });
    return made;
  }
  const steps = Object.entries(given.steps as ProgramJob["steps"]).map(([stepName, step]) => [
    stepName,
    isJsonObject(step) ? plainStep(stepName, step as ProgramStep) : step,
  ]);
  return { ...plain, job: { ...given, steps: Object.fromEntries(steps) } };
}

const CONVERTERS: Record<string, string> = {
  valibot: "Wrap it in toStandardJsonSchema",
  zod: 'Import Zod 4.2 or later as "zod", or pass z.toJSONSchema(schema)',
};

/** The model writes what the schema takes in. */
function jsonSchemaOf({ "~standard": { jsonSchema, vendor } }: StandardSchema, step: string): Record<string, unknown> {
  try {
    if (!jsonSchema)
      throw new Error(`This schema of ${vendor} gives none. ${CONVERTERS[vendor] ?? "Convert it first"}`);
    const { $schema: _dialect, ...schema } = jsonSchema.input({ target: "draft-2020-12" });
    return withRequiredLists(schema) as Record<string, unknown>;
  } catch (error) {
    throw new RowmillError(
      "invalid_schema",
      `The schema of the step "${step}" cannot be written as JSON Schema. ${(error as Error).message}.`,
    );
  }
}

/** In a job file, an object with no such list requires every field. A library means none. */
function withRequiredLists(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withRequiredLists);
  if (!isJsonObject(value)) return value;
  const members = Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withRequiredLists(member)]));
  return value.type === "object" && value.properties ? { ...members, required: value.required ?? [] } : members;
}
