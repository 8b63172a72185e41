import { foldName } from "../../../definition/column-names.ts";
import type { Output } from "../../../definition/job-schema.ts";
import { createTemplates } from "../../../definition/templates.ts";
import { type JobResults, OPTIONAL_FACTS, type OptionalColumn, type ResultLayout } from "../job-results.ts";
import { joinedColumns } from "./joined-rows.ts";

/** Those that an output's templates read. They follow `joinedColumns`, and a real column of the same name wins. */
export function optionalColumnsIn(layout: ResultLayout, { when, columns, replace }: Output): OptionalColumn[] {
  const real = joinedColumns(layout);
  const taken = new Set(real.map(foldName));
  const offered = layout.steps
    .flatMap(({ name }, step) => OPTIONAL_FACTS.map((fact) => ({ name: `${name}_${fact}`, step, fact })))
    .filter(({ name }) => !taken.has(foldName(name)));
  const templates = createTemplates([...real, ...offered.map(({ name }) => name)], () => {});
  const read = templates.columnsIn([when ?? "", columns ?? {}, replace ?? {}]);
  return offered.filter(({ name }) => read.includes(name));
}

/** The results as one output needs them. If it reads no optional column they are the same, and cost no more. */
export function withOptionalColumns(results: JobResults, output: Output): JobResults {
  const columns = optionalColumnsIn(results, output);
  if (columns.length === 0 || !results.withOptional) return results;
  const { withOptional } = results;
  return {
    ...results,
    async *chunks(indexes) {
      for await (const rows of results.chunks(indexes)) yield await withOptional(rows, columns);
    },
    rowsAt: async (indexes) => withOptional(await results.rowsAt(indexes), columns),
  };
}
