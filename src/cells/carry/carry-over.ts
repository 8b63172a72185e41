import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { Cell } from "../../connectors/formats/table.ts";
import type { ResultLayout } from "../../connectors/sinks/job-results.ts";
import { DIGEST_WORDS } from "../../memory/digests.ts";
import type { EarlierPlan } from "../../plan/make-plan.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { cellCount, type Plan, type Route } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import { isSameBody, type RequestTable } from "../../plan/requests/request-table.ts";
import { addSegment, SegmentBuilder } from "../../plan/segments/segment.ts";
import type { Leaders } from "../../plan/snapshot/row-identities.ts";
import type { Changes, StepChanges } from "../changes.ts";
import { isSameQuestion } from "./basis.ts";
import { type Both, Comparison } from "./comparison.ts";
import type { Earlier } from "./earlier.ts";
import type { Label } from "./labels.ts";
import { type Matches, matchCells, StepTable, type StepTables } from "./match-cells.ts";
import { OwnOutput } from "./own-output.ts";
import { followRowRepeats } from "./row-repeats.ts";
import { setAside } from "./set-aside.ts";
import { StepCarry } from "./step-carry.ts";

interface Compared {
  layout: ResultLayout;
  comparison: Comparison;
  ownOutput: OwnOutput | undefined;
}

/**
 * Takes a job's cells from its earlier plan into the one that is being made. A cell goes on as it is while its basis
 * holds, or while its request is the same all the same. Any other is set aside, and may be found again.
 */
export class CarryOver implements EarlierPlan {
  readonly #blobs: Blobs;
  readonly #earlier: Earlier;
  readonly #signal: AbortSignal | undefined;
  /** For each route of a redo or of kept cells, in the earlier plan or before it: the values that it reads. */
  readonly #otherReads = new Map<Route, Both>();
  /** For each route of the past whose done cells may stay though the step has changed since: the same, of the new rows. */
  readonly #keptReads = new Map<Route, Label>();
  readonly #keepDone: boolean;
  readonly #fates: Uint8Array;
  #compared: Compared | undefined;
  #rows = 0;
  #steps: (StepTables & { matches: Matches })[] = [];
  #imageLabels = new Map<number, number>();

  /** With `keepDone`, a changed step is no reason for a cell to lose its value. */
  constructor(
    blobs: Blobs,
    earlier: Earlier,
    { keepDone = false, signal }: { keepDone?: boolean; signal?: AbortSignal },
  ) {
    this.#keepDone = keepDone;
    this.#blobs = blobs;
    this.#earlier = earlier;
    this.#signal = signal;
    this.#fates = new Uint8Array(cellCount(earlier.cells.plan));
  }

  async originalsOf(rows: Cell[][], layout: ResultLayout, readyMade: boolean): Promise<Cell[][] | undefined> {
    this.#compared ??= await this.#compare(layout, readyMade);
    const firstIndex = this.#rows;
    this.#rows += rows.length;
    this.#compared.comparison.labelNewRows(firstIndex, rows);
    return this.#compared.ownOutput?.originalsOf(firstIndex, rows);
  }

  keepRequests(requests: RequestTable, leaders: Leaders, imageLabels: Map<number, number>): Uint8Array {
    const { comparison, layout } = this.#compared as Compared;
    const { plan, states } = this.#earlier.cells;
    const graph = StepGraph.of(plan.layout);
    const isNumbered = new Uint8Array(requests.length);
    const repeats = StepGraph.of(layout).isPipeline ? new Uint32Array(requests.length) : undefined;
    const [fingerprints, earlierFingerprints] = [requests.allFingerprints, plan.requests.allFingerprints];
    this.#imageLabels = imageLabels;
    this.#steps = comparison.steps.map((pair, step) => {
      const rows = pair.earlier < 0 ? 0 : plan.rowCount;
      const before = new StepTable(plan.requests, this.#earlier.cells.leaders, {
        rows,
        step: pair.earlier,
        steps: plan.layout.steps.length,
      });
      const after = new StepTable(requests, leaders, { rows: this.#rows, step, steps: comparison.steps.length });
      const matches = matchCells({ pair, comparison, before, after });
      for (let row = 0; row < after.rows; row++) {
        if (matches.earlierOf(row) < 0) continue;
        const [position, from] = [after.positionOf(row), before.positionOf(matches.earlierOf(row))];
        // Rows that stop sharing an answer each get their own, and the first keeps the one that they had.
        const isLater = graph.isLater(pair.earlier);
        const own = isLater ? plan.chains.latest(from) : from;
        if (pair.stopsSharing && states.ownerOf(own) !== own && plan.chains.latest(from) === own) {
          matches.drop(row);
          continue;
        }
        const isUnused = !isLater && states.stateAt(from) === State.pending && plan.chains.latest(from) === from;
        if (isUnused || !isSameBody(fingerprints, position * DIGEST_WORDS, earlierFingerprints, from * DIGEST_WORDS))
          continue;
        if (repeats)
          repeats[position] = requests.word(position, DIGEST_WORDS - 1) ^ plan.requests.word(from, DIGEST_WORDS - 1);
        for (let word = 0; word < DIGEST_WORDS; word++)
          fingerprints[position * DIGEST_WORDS + word] = earlierFingerprints[from * DIGEST_WORDS + word] as number;
        isNumbered[position] = 1;
      }
      return { pair, comparison, before, after, matches };
    });
    if (repeats) followRowRepeats(layout, requests, repeats, isNumbered);
    return isNumbered;
  }

  /** Gives the cells of the finished plan the requests that they have had. */
  async finish(plan: Plan): Promise<{ changes: Changes; outdatedRedos: Map<Route, number[]> }> {
    const outdatedRedos = new Map<Route, number[]>();
    const { comparison, ownOutput } = this.#compared as Compared;
    const causes = new Uint16Array(cellCount(plan));

    const ranges = new BlobRanges(this.#blobs);
    const shared = {
      plan,
      ranges,
      causes,
      outdatedRedos,
      keepDone: this.#keepDone,
      keptReads: this.#keptReads,
      earlier: this.#earlier,
      fates: this.#fates,
      otherReads: this.#otherReads,
    };
    const steps: StepChanges[] = [];
    try {
      for (const tables of this.#steps) {
        const imagesAt = (position: number): number => this.#imageLabels.get(position) ?? 0;
        const changedColumnAt = (position: number): number => ownOutput?.changedColumns.at(position) ?? 0;
        const builder = new SegmentBuilder(plan);
        steps.push(await new StepCarry({ ...shared, ...tables, builder, imagesAt, changedColumnAt }).carry());
        addSegment(plan, builder.segment);
      }
    } finally {
      ranges.close();
    }
    const earlierSteps = this.#earlier.cells.plan.layout.steps.length;
    const hasNewDefinition =
      earlierSteps !== steps.length ||
      steps.some(({ changedKeys }, step) => changedKeys.length > 0 || comparison.steps[step]?.earlier === -1);
    const changes = {
      causes,
      columnSets: ownOutput?.columnSets ?? [],
      returnedRows: ownOutput?.rows ?? 0,
      hasNewDefinition,
      steps,
    };
    return { changes, outdatedRedos };
  }

  /** After `finish`. What it stores is removed with the plan, if that is never started. */
  setAside(job: string, onlyFor?: number): Promise<string | undefined> {
    const { comparison } = this.#compared as Compared;
    return setAside(this.#blobs, job, {
      earlier: this.#earlier,
      comparison,
      fates: this.#fates,
      otherReads: this.#otherReads,
      onlyFor,
    });
  }

  async #compare(layout: ResultLayout, readyMade: boolean): Promise<Compared> {
    const { cells, past } = this.#earlier;
    const comparison = await Comparison.of(this.#blobs, cells.plan, layout, readyMade);
    for (const { routes } of [cells.plan, ...past.map(({ header }) => header)]) {
      for (const route of routes) {
        if (route.origin === "redo") this.#otherReads.set(route, comparison.readBy(route));
        else if (route.origin === "earlier" && !routes.some((own) => !own.origin && isSameQuestion(own, route)))
          this.#otherReads.set(route, comparison.stillReadBy(route));
      }
    }
    // A row that was away when its step's cells were kept is kept like the others.
    const kept = cells.plan.routes.filter(({ origin }) => origin === "earlier");
    for (const route of past.flatMap(({ header }) => header.routes))
      if (!route.origin && (this.#keepDone || kept.some((other) => isSameQuestion(other, route))))
        this.#keptReads.set(route, comparison.readBy(route).after);
    const isTable = !readyMade && cells.plan.readyMade === undefined;
    const ownOutput = isTable ? new OwnOutput(this.#blobs, this.#earlier, comparison, layout) : undefined;
    await comparison.labelEarlierRows(this.#blobs, cells.plan, this.#signal);
    return { layout, comparison, ownOutput };
  }
}
