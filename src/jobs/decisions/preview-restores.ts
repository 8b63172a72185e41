import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import type { StoredValue } from "../../cells/decisions/decision-store.ts";
import { readStoredValues } from "../../cells/decisions/decision-store.ts";
import type { Choice, NewValue } from "../../cells/decisions/draft-decision.ts";
import { readResults } from "../../cells/result-reader.ts";
import { rowKeyReader } from "../../connectors/sinks/columns/row-key.ts";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import { valueText } from "../../connectors/sinks/job-results.ts";
import { groupBy } from "../../memory/group-by.ts";
import { jobHashOf } from "../../plan/plan-store.ts";

/** What a restore would do to one cell. */
export interface Restoration {
  /** The number that a spreadsheet shows. */
  row: number;
  key: string;
  step: string;
  /** These two are JSON for a step with a schema, and for media the names of the files. */
  before: string;
  after: string;
}

export async function previewRestores(
  blobs: Blobs,
  cells: Cells,
  choices: AsyncIterable<Choice[]>,
): Promise<Restoration[]> {
  const { layout } = cells.plan;
  const keyOf = rowKeyReader(layout);
  const ranges = new BlobRanges(blobs);
  const textOf = async (value: Choice["before"]): Promise<string> => {
    if (!value) return "";
    if (typeof value.text === "string") return valueText(value as NewValue);
    return (await readStoredValues(ranges, jobHashOf(cells.plan), [value as StoredValue])).map(valueText).join();
  };
  const found: Restoration[] = [];
  try {
    for await (const some of choices) {
      const byRow = groupBy(some, ({ position }) => Math.floor(position / layout.steps.length));
      for await (const rows of readResults(
        blobs,
        cells,
        [...byRow.keys()].sort((a, b) => a - b),
      )) {
        for (const { index, number, cells: own, results } of rows) {
          for (const { position, value, isLifted } of byRow.get(index) ?? []) {
            const step = position % layout.steps.length;
            found.push({
              row: number,
              key: keyOf?.(own) ?? "",
              step: (layout.steps[step] as StepLayout).name,
              before: valueText(results[step] as StepResult),
              after:
                isLifted && (value.isEdited || cells.answerAt(position).status !== "done") ? "" : await textOf(value),
            });
          }
        }
      }
    }
  } finally {
    ranges.close();
  }
  return found;
}
