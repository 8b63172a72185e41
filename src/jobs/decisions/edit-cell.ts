import { hash } from "node:crypto";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cells } from "../../cells/cells.ts";
import { decisionsAt } from "../../cells/decisions/cell-decisions.ts";
import { shownValue } from "../../cells/decisions/choices.ts";
import type { CellValue } from "../../cells/decisions/decision-store.ts";
import type { Choice, NewValue } from "../../cells/decisions/draft-decision.ts";
import { EarlierAnswers } from "../../cells/decisions/earlier-answers.ts";
import { editableColumns } from "../../cells/import/sheet-columns.ts";
import { answerIn, editedValue, fieldReader, wholeValueReader } from "../../cells/import/typed-values.ts";
import { readResults } from "../../cells/result-reader.ts";
import type { StepLayout, StepResult } from "../../connectors/sinks/job-results.ts";
import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import type { JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import type { DecisionKind } from "../../ledger/tables.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { unknownStep } from "../start/describe-job.ts";
import type { Deciding } from "./decide.ts";
import { decide } from "./decide.ts";

interface CellPlace {
  index: number;
  step: string;
}

/** A value that a cell has or has had. */
interface PastValue {
  /** The same for the same content. */
  id: string;
  origin: "answer" | "rejected" | DecisionKind;
  isShown: boolean;
  value: NewValue;
  /** Whether it was made on a row with other values. */
  isStale?: boolean;
  inputs?: Choice["inputs"];
}

function idOf({ text, media }: CellValue): string {
  return hash("sha256", JSON.stringify([text, media.map(({ name }) => name)])).slice(0, 16);
}

async function cellAt(
  blobs: Blobs,
  cells: Cells,
  { index, step }: CellPlace,
): Promise<{ position: number; layout: StepLayout; result: StepResult }> {
  const { layout, rowCount } = cells.plan;
  const names = layout.steps.map(({ name }) => name);
  const at = names.indexOf(step);
  if (at < 0) throw unknownStep(step, names);
  for await (const [row] of readResults(blobs, cells, index < rowCount ? [index] : []))
    return {
      position: index * names.length + at,
      layout: layout.steps[at] as StepLayout,
      result: row?.results[at] as StepResult,
    };
  throw new RowmillError("unknown_row", `No row has the index ${index}; the last is ${rowCount - 1}.`);
}

/** Each distinct value once: people's decisions, and then the model's answers, each with the latest first. */
export async function valuesOfCell(
  blobs: Blobs,
  cells: Cells,
  setup: JobSetup,
  place: CellPlace,
): Promise<PastValue[]> {
  const { position, result } = await cellAt(blobs, cells, place);
  const [answers = []] = await new EarlierAnswers(blobs, cells, setup).at([position]);
  const edits = (await decisionsAt(blobs, cells, position)).filter(({ kind }) => kind === "edit");
  const all = [
    ...edits.map(({ text, media, runId }) => ({
      origin: "edit" as const,
      value: { text, media, runId, isEdited: true as const },
    })),
    ...answers.map((value) => ({
      origin: value.hasFailed ? ("rejected" as const) : ("answer" as const),
      value,
      isStale: value.isOfOtherRow,
      inputs: value.inputs,
    })),
  ].map((each) => ({
    ...each,
    id: idOf(each.value),
    isShown: result.status === "done" && idOf(each.value) === idOf(result),
  }));
  return all.filter(({ id }, nth) => all.findIndex((other) => other.id === id) === nth);
}

/** Pins a cell to one of `valuesOfCell`. */
export function restoreValue(deciding: Deciding, place: CellPlace, id: string): Promise<number> {
  const { blobs } = deciding.ledger;
  return decide(deciding, "restore", async (cells, setup) => {
    const { position, result } = await cellAt(blobs, cells, place);
    const found = (await valuesOfCell(blobs, cells, setup, place)).find((each) => each.id === id);
    if (!found) throw new RowmillError("invalid_edit", "The cell has had no such value.");
    const { value, isStale, inputs, isShown } = found;
    return isShown
      ? []
      : [
          [
            {
              position: leaderOf(cells.leaders, position),
              value,
              before: shownValue(cells, position, result),
              isStale,
              inputs,
            },
          ],
        ];
  });
}

/** Pins a cell, or one of its fields, to what a person has typed. */
export function editCell(
  deciding: Deciding,
  place: CellPlace,
  field: string | undefined,
  typed: string,
  isAsSeen: (layout: StepLayout, held: StepResult) => boolean,
): Promise<number> {
  return decide(deciding, "edit", async (cells) => {
    const { position, layout, result } = await cellAt(deciding.ledger.blobs, cells, place);
    const { fields } = layout;
    if (editableColumns(layout).length === 0 || result.status === "skipped" || result.status === "invalid")
      throw new RowmillError(
        "cannot_pin",
        "Only text can be edited, in a row that the step neither skips nor refuses.",
      );
    if (fields ? !fields.includes(field ?? "") : field !== undefined)
      throw new RowmillError(
        "invalid_edit",
        fields ? `Name one of the fields ${fields.join(", ")}.` : "The step has no fields.",
      );
    if (!isAsSeen(layout, result))
      throw new RowmillError("job_changed", "The cell has been given another value meanwhile.");
    const step = cells.plan.layout.job.steps[place.step] as Step;
    const held = field === undefined ? result.text : answerIn(result)[field];
    const reader = field === undefined ? wholeValueReader(step) : fieldReader(step.schema as JsonObject, field);
    const read = reader(normalText(typed).trim(), held);
    if ("fault" in read) throw new RowmillError("invalid_edit", read.fault);
    if (stringifyJson(read.value) === stringifyJson(held)) return [];
    const value = editedValue(result, field === undefined ? (read.value as string) : { [field]: read.value });
    return [[{ position: leaderOf(cells.leaders, position), value, before: shownValue(cells, position, result) }]];
  });
}
