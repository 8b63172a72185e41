import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { isFeed, isShop } from "../../connectors/sinks/output-format.ts";
import type { Job } from "../../definition/job-schema.ts";
import { holdsTemplate } from "../../definition/templates.ts";
import { StepGraph } from "../pipeline/step-graph.ts";

/** Whether anything may fail an answer for what its row holds: a step's checks or schema, a feed or an import file. */
export function hasChecks({ steps, outputs = [] }: Job): boolean {
  return (
    outputs.some(({ format }) => isFeed(format) || isShop(format)) ||
    Object.values(steps).some(({ checks, schema }) => Boolean(checks?.length) || holdsTemplate(schema))
  );
}

/** Whether the state of the job's cells cannot be told without its rows, so that even `check` must store them. */
export function needsStoredRows(layout: ResultLayout): boolean {
  return StepGraph.of(layout).isPipeline || hasChecks(layout.job);
}
