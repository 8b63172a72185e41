import type { Job, Step } from "../../definition/job-schema.ts";

/** The API takes an object as JSON inside a string too, and a number, so these two are sent as they were typed. */
export type EditedStep = Omit<Step, "params" | "max_output_tokens"> & {
  params?: Step["params"] | string;
  max_output_tokens?: number | string;
};

export type EditedJob = Omit<Job, "steps"> & { steps: Record<string, EditedStep> };
