import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Route } from "../../plan/plan.ts";
import { loadPlan } from "../../plan/plan-store.ts";
import { Cells } from "../cells.ts";
import { questionText } from "./basis.ts";
import { isBlankLabel, joinLabels, type Label, labelOfText } from "./labels.ts";
import { PastCells } from "./past-cells.ts";

/** What a job has when its next plan is made. */
export interface Earlier {
  cells: Cells;
  /** The latest first. */
  past: PastCells[];
}

export async function loadEarlier(ledger: Ledger, setup: JobSetup): Promise<Earlier> {
  const { blobs } = ledger;
  const cells = await Cells.of(await loadPlan(blobs, setup), ledger);
  return { cells, past: await PastCells.of(blobs, setup) };
}

/** The label of a cell's basis: its step's question, the values that it reads and its images. */
export function basisLabel(routeAt: (row: number) => Route, read: Label, imagesOf: (row: number) => number): Label {
  const questions = new Map<Route, Label>();
  const question: Label = (row, half) => {
    const route = routeAt(row);
    if (!questions.has(route)) questions.set(route, labelOfText(questionText(route)));
    return (questions.get(route) as Label)(row, half);
  };
  return joinLabels(question, read, imagesOf);
}

/** The label that a past cell is found by: its group's, else its row's. */
export function nameLabel(group: Label, row: Label): Label {
  return (item, half) => (isBlankLabel(group, item) ? row : group)(item, half);
}
