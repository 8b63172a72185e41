import { DamagedBlob } from "../../blobs/damaged-blob.ts";
import type { Cells } from "../../cells/cells.ts";
import {
  approvals,
  chosenCells,
  restores,
  withdrawnApprovals,
  withdrawnWithoutRow,
} from "../../cells/decisions/choices.ts";
import type { Choices } from "../../cells/decisions/draft-decision.ts";
import type { EditSearch } from "../../cells/import/find-edits.ts";
import type { Output } from "../../definition/job-schema.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { LedgerOptions } from "../options.ts";
import { chooseRows, fileNamedBy, requireIndexes } from "../start/choose-rows.ts";
import { unknownStep } from "../start/describe-job.ts";
import { type Deciding, decide } from "./decide.ts";
import { compareSheet } from "./import-sheet.ts";
import type { Restoration } from "./preview-restores.ts";
import { previewRestores } from "./preview-restores.ts";

/** Which cells to approve or restore. One of the first four must be given. */
export interface CellChoice extends Pick<LedgerOptions, "folder"> {
  /** Keys, names of groups, or row numbers as a spreadsheet shows them. `@FILE` stands for the keys in a file. */
  rows?: string[];
  /** The same, by index from 0. */
  indexes?: number[];
  all?: boolean;
  /** Only the cells that are stale. */
  stale?: boolean;
  /** Only this step. */
  step?: string;
  /** For an approval: take it back. The cells keep their edits. */
  undo?: boolean;
  /** For a restore: only list what it would do. */
  dryRun?: boolean;
}

export interface CellsPinned {
  /** A group counts once. */
  cells: number;
  /** Chosen cells that are left as they were: for an approval those that are not done, are approved or are not as the file shows them, for a restore those with no value before. */
  unchanged: number;
  /** Of those, the ones that a file in `rows` shows with another value. */
  differing: number;
  /** For a dry run alone, in which `cells` is 0. */
  changes?: Restoration[];
}

export async function pinRows(
  deciding: Deciding,
  kind: "approval" | "restore",
  choice: CellChoice,
  outputs: Output[] = [],
): Promise<CellsPinned> {
  const { blobs } = deciding.ledger;
  if (kind === "approval" ? choice.dryRun : choice.undo)
    throw new RowmillError("invalid_option", "Only a restore has a dry run, and only an approval can be undone.");
  let chosen = 0;
  let changes: Restoration[] | undefined;
  let differing = 0;
  async function choose(cells: Cells, setup: JobSetup): Promise<Choices> {
    const positions = await positionsOf(deciding, cells, choice);
    chosen = positions.length;
    if (kind === "restore") {
      const choices = restores(blobs, cells, setup, positions);
      if (choice.dryRun) changes = await previewRestores(blobs, cells, choices);
      return changes ? [] : choices;
    }
    if (choice.undo) return withdrawnApprovals(cells, positions);
    const unseen = await shownOtherwise({ blobs, cells, setup }, choice, outputs);
    const seen = positions.filter((position) => !unseen.has(leaderOf(cells.leaders, position)));
    differing = positions.length - seen.length;
    return approvals(blobs, cells, seen);
  }
  const count = await decide(deciding, kind, choose, (cells) => {
    const away = choice.undo && choice.all && !choice.stale ? withdrawnWithoutRow(cells, choice.step) : [];
    chosen += away.length;
    return away;
  });
  return { cells: count, unchanged: chosen - (changes?.length ?? count), differing, changes };
}

/** Whoever approves the rows of a table has read its values, and so approves no others. */
async function shownOtherwise(
  job: Pick<EditSearch, "blobs" | "cells" | "setup">,
  { rows = [], folder }: CellChoice,
  outputs: Output[],
): Promise<Set<number>> {
  const unseen = new Set<number>();
  for (const path of rows.flatMap((name) => fileNamedBy(name, folder) ?? [])) {
    // A list of keys is no table of results.
    const found = await compareSheet(job, path, { asIs: true }, outputs).catch((error: unknown) => {
      if (!(error instanceof RowmillError) || error instanceof DamagedBlob) throw error;
    });
    for (const position of found?.differing ?? []) unseen.add(position);
  }
  return unseen;
}

async function positionsOf({ ledger }: Deciding, cells: Cells, choice: CellChoice): Promise<number[]> {
  const { rows, indexes, all, stale, step, folder } = choice;
  const { layout, rowCount } = cells.plan;
  if (
    Number(rows !== undefined) + Number(indexes !== undefined) + Number(all === true) > 1 ||
    !(rows || indexes || all || stale)
  )
    throw new RowmillError("invalid_option", advise("Say which rows are meant, in one way.", "choose_rows"));
  const steps = layout.steps.map(({ name }) => name);
  if (step !== undefined && !steps.includes(step)) throw unknownStep(step, steps);
  requireIndexes(indexes, rowCount);
  const positions = chosenCells(
    cells,
    rows ? await chooseRows(ledger.blobs, cells.plan, rows, { cells, folder }) : indexes,
    step,
  );
  return stale ? positions.filter((position) => cells.pinAt(position)?.stale) : positions;
}
