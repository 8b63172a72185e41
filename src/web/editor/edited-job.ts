import type { Job, Step } from "../../definition/job-schema.ts";

/** The API takes an object as JSON inside a string too, and a number, so these two are sent as they were typed. */
export type EditedStep = Omit<Step, "params" | "max_output_tokens"> & {
  params?: Step["params"] | string;
  max_output_tokens?: number | string;
};

export type EditedJob = Omit<Job, "steps"> & { steps: Record<string, EditedStep> };

/** The first file that a step names with `{ file }`. The form has no field for one, so it must not show such a step. */
export function fileNamedBy({ params: _params, input: _input, ...step }: EditedStep): string | undefined {
  const files = Object.values(step).map((value): unknown => Object(value).file);
  return files.find((file) => typeof file === "string");
}
