import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { WordList } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { type Route, routeOf } from "../../plan/plan.ts";
import { newPlanId, planPrefix } from "../../plan/plan-store.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field } from "../../plan/requests/request-table.ts";
import { rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { Rejections, wasRepaired } from "../checks/rejections.ts";
import { WHOLE_REQUEST } from "./basis.ts";
import type { Both, Comparison } from "./comparison.ts";
import { basisLabel, type Earlier, nameLabel } from "./earlier.ts";
import { imagesLabelAt } from "./images-label.ts";
import { isSameLabel, type Label } from "./labels.ts";
import { type PastCell, type PastHeader, type PastRequest, savePastCells } from "./past-cells.ts";

interface SetAside {
  earlier: Earlier;
  comparison: Comparison;
  /** By the earlier plan's position: whether the cell goes on as it is, or has changed, or has left the job. */
  fates: Uint8Array;
  otherReads: Map<Route, Both>;
  /** For a preview of one row of the new plan: its index. Only its cells and its groups' are stored. */
  onlyFor?: number;
}

export const Fate = { left: 0, changed: 1, carried: 2 } as const;

/** Stores the earlier plan's cells that the new one does not go on with, and returns where. Nothing if there are none. */
export async function setAside(blobs: Blobs, job: string, order: SetAside): Promise<string | undefined> {
  const { earlier, comparison, fates } = order;
  const { plan, states, followUps } = earlier.cells;
  const steps = plan.layout.steps.length;
  const graph = StepGraph.of(plan.layout);
  // What a later cell holds only to compare with was asked under another basis, and was set aside under that.
  const settledAt = (position: number): number[] =>
    plan.chains
      .of(position)
      .filter((request) => states.stateAt(request) === State.done || states.stateAt(request) === State.failed)
      .filter((request) => !graph.isLater(position % steps) || plan.chains.madeWord(request, Made.values) !== 0);
  // The next plan asks the judges only about the answers that it needs, and would not know of a no to any other.
  const hasReplacedObjection = (position: number): boolean =>
    followUps !== undefined &&
    plan.chains
      .of(position)
      .slice(0, -1)
      .some((request) => followUps.objectionTo(position, request) >= 0 && !wasRepaired(plan, position, request));
  const isKept = (position: number): boolean =>
    (fates[position] !== Fate.carried || hasReplacedObjection(position)) &&
    !earlier.cells.leaders?.[position] &&
    settledAt(position).length > 0;
  const { onlyFor } = order;
  const names = comparison.steps.map(({ group }) => ({
    before: nameLabel(group.before, comparison.row.before),
    after: nameLabel(group.after, comparison.row.after),
  }));
  const isWanted = (row: number): boolean =>
    onlyFor === undefined || names.some(({ before, after }) => isSameLabel(before, row, after, onlyFor));
  const rows = new WordList();
  for (let row = 0; row < plan.rowCount; row++)
    if (isWanted(row) && plan.layout.steps.some((_, step) => isKept(row * steps + step))) rows.push(row);
  if (rows.length === 0) return undefined;

  function* keptPositions(): Generator<number> {
    for (const row of rows.words)
      for (let position = row * steps; position < (row + 1) * steps; position++) if (isKept(position)) yield position;
  }
  const rejections = await Rejections.of(blobs, earlier.cells, keptPositions());
  const header: PastHeader = { routes: plan.routes, schemas: plan.schemas, answers: {} };
  const halves = (label: Label, row: number): number[] => [label(row, 0), label(row, 1)];
  function pastRequest(request: number, position: number): PastRequest {
    const row = Math.floor(position / steps);
    const owner = states.ownerOf(request);
    const manifest = states.manifest.get(owner);
    const blob = states.answersAt(request);
    // A failed request has no value to keep, but its manifest is what says that it failed.
    header.answers[manifest] = blob ?? "";
    const read = order.otherReads.get(routeOf(plan, request));
    return {
      fingerprint: [...plan.requests.fingerprints([request])],
      route: plan.requests.get(request, Field.route),
      schema: plan.requests.get(request, Field.schema),
      answer: states.stateAt(request) === State.done ? [manifest, states.slot[owner] as number] : undefined,
      wasRejected: rejections.has(position, request) || undefined,
      read: read && halves(read.before, row),
      values: routeOf(plan, request).reads && plan.chains.madeOf(request).slice(Made.values),
    };
  }

  const ranges = new BlobRanges(blobs);
  async function* cells(): AsyncGenerator<{ cell: PastCell; labels: number[] }> {
    let images = 0;
    const labels = comparison.earlierSteps.map(({ group, read }, step) => {
      const routeAt = (row: number): Route => routeOf(plan, row * steps + step);
      return { name: nameLabel(group, comparison.row.before), basis: basisLabel(routeAt, read, () => images) };
    });
    const columns = comparison.columns.filter(
      (column) => comparison.before.indexOf(column) >= 0 && column !== WHOLE_REQUEST,
    );
    const indexes = columns.map((column) => plan.layout.columns.indexOf(column));
    for await (const stored of rowsAsRead(blobs, plan, rows.words)) {
      for (const [at, row] of stored.indexes.entries()) {
        for (const [step, { name, basis }] of labels.entries()) {
          const position = row * steps + step;
          if (!isKept(position)) continue;
          images = await imagesLabelAt(ranges, plan, position);
          const requests = settledAt(position).map((request) => pastRequest(request, position));
          const values =
            fates[position] === Fate.left
              ? Object.fromEntries(
                  columns.map((column, nth) => [column, cellText(stored.rows[at]?.[indexes[nth] as number])]),
                )
              : undefined;
          yield { cell: { requests, values }, labels: [...halves(name, row), ...halves(basis, row)] };
        }
      }
    }
  }
  const prefix = planPrefix(newPlanId(job));
  await savePastCells(blobs, prefix, header, cells()).finally(() => ranges.close());
  return prefix;
}
