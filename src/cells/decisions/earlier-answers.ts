import { StoredAnswer } from "../../answers/answer-file.ts";
import { readIntactAnswers } from "../../answers/find-damage.ts";
import { isUnfinished, tidyText } from "../../answers/judge.ts";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { parseRecord } from "../../connectors/sources/ready-records.ts";
import { isJsonObject, type JsonObject } from "../../json/json.ts";
import type { JobSetup } from "../../ledger/jobs/job-setup.ts";
import { groupBy } from "../../memory/group-by.ts";
import type { Route } from "../../plan/plan.ts";
import { routeOf, schemaOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { rowsAsRead } from "../../plan/snapshot/stored-rows.ts";
import { Comparison } from "../carry/comparison.ts";
import { basisLabel, nameLabel } from "../carry/earlier.ts";
import { imagesLabelAt } from "../carry/images-label.ts";
import { isSameLabel, type Label } from "../carry/labels.ts";
import { type IndexedPast, indexByRow, PastCells } from "../carry/past-cells.ts";
import type { Cells } from "../cells.ts";
import { Rejections } from "../checks/rejections.ts";
import { answerLabel } from "../pipeline/gates.ts";
import type { NewValue } from "./draft-decision.ts";

/** What is known of an answer before it is read. */
interface Facts {
  /** See `Rejections.has`. */
  hasFailed: boolean;
  /** The first word of the label of its request. */
  asked: number;
  /** Whether it was made from other values than its row has now. */
  isOfOtherRow?: boolean;
  /** The label of the results that it was made from, if its step still reads just those. */
  inputs: readonly number[] | undefined;
}

export type EarlierAnswer = NewValue & Facts & { isPast: boolean };

interface Past {
  comparison: Comparison;
  /** By each route of a step as it once was: the values that it reads, in today's rows. */
  reads: Map<Route, Label>;
  lists: IndexedPast[];
}

class Wanted extends StoredAnswer {
  readonly blob: string;
  readonly schema: JsonObject | undefined;
  /** Among the plan's, or -1. */
  readonly request: number;
  readonly facts: Facts;
  found: EarlierAnswer | undefined;

  constructor(blob: string, slot: number, schema: JsonObject | undefined, request: number, facts: Facts) {
    super(slot);
    this.facts = facts;
    this.blob = blob;
    this.schema = schema;
    this.request = request;
  }
}

/** Reads the answers that a job's cells have had: those of their chains, and those that earlier plans set aside. */
export class EarlierAnswers {
  readonly #blobs: Blobs;
  readonly #cells: Cells;
  readonly #setup: JobSetup;
  #past: Promise<Past> | undefined;

  constructor(blobs: Blobs, cells: Cells, setup: JobSetup) {
    this.#blobs = blobs;
    this.#cells = cells;
    this.#setup = setup;
  }

  /** For each position, the latest first. Those that would not fill the step's columns are left out. */
  async at(positions: number[]): Promise<EarlierAnswer[][]> {
    const { plan, states } = this.#cells;
    const rejections = await Rejections.of(this.#blobs, this.#cells, positions);
    const lists = positions.map((position) =>
      plan.chains
        .of(position)
        .reverse()
        .flatMap((request) => {
          const blob = states.stateAt(request) === State.done ? states.answersAt(request) : undefined;
          const slot = states.slot[states.ownerOf(request)] as number;
          if (!blob) return [];
          return new Wanted(blob, slot, schemaOf(plan, request), request, {
            hasFailed: rejections.has(position, request),
            asked: answerLabel(plan.requests, request, 0),
            inputs: this.#inputsOf(position, routeOf(plan, request), () =>
              plan.chains.madeOf(request).slice(Made.values),
            ),
          });
        }),
    );
    const ranges = new BlobRanges(this.#blobs);
    try {
      if (positions.length > 0 && this.#setup.history?.length) await this.#addPast(ranges, positions, lists);
      await this.#read(ranges, lists.flat());
    } finally {
      ranges.close();
    }
    return positions.map((position, nth) => {
      const step = plan.layout.steps[position % plan.layout.steps.length] as StepLayout;
      const list = lists[nth] as Wanted[];
      // What is known against an answer may be kept with a past cell alone.
      const failed = new Set(list.flatMap(({ facts }) => (facts.hasFailed ? facts.asked : [])));
      return list.flatMap(({ found }) =>
        found && fits(step, found) ? { ...found, hasFailed: failed.has(found.asked) } : [],
      );
    });
  }

  #inputsOf(position: number, { reads }: Route, label: () => number[] | undefined): Facts["inputs"] {
    const values =
      reads?.length && `${reads}` === `${routeOf(this.#cells.plan, position)?.reads}` ? label() : undefined;
    return values?.[0] ? values : undefined;
  }

  async #read(ranges: BlobRanges, all: Wanted[]): Promise<void> {
    const { states } = this.#cells;
    for (const [blob, listed] of groupBy(all, ({ blob }) => blob)) {
      await readIntactAnswers(ranges, blob, listed, (wanted, value) => {
        const { request, schema } = wanted;
        if (isUnfinished(value, schema)) return;
        wanted.found = {
          text: request < 0 ? tidyText(value, schema) : states.textOf(request, value),
          media: value.media ?? [],
          runId: value.runId ?? "",
          label: request < 0 ? undefined : labelOfAnswer(this.#cells, request),
          isPast: request < 0,
          ...wanted.facts,
        };
      });
    }
  }

  async #addPast(ranges: BlobRanges, positions: number[], lists: Wanted[][]): Promise<void> {
    const { plan } = this.#cells;
    const { steps } = plan.layout;
    this.#past ??= this.#openPast();
    const { comparison, reads, lists: past } = await this.#past;
    const rows = [...new Set(positions.map((position) => Math.floor(position / steps.length)))].sort((a, b) => a - b);
    /** By row, its place among those that are labelled. */
    const places = new Map<number, number>();
    for await (const stored of rowsAsRead(this.#blobs, plan, rows)) {
      comparison.labelNewRows(places.size, stored.rows);
      for (const index of stored.indexes) places.set(index, places.size);
    }
    for (const [nth, position] of positions.entries()) {
      const step = position % steps.length;
      const name = nameLabel(comparison.steps[step]?.group.after as Label, comparison.row.after);
      const place = places.get(Math.floor(position / steps.length)) as number;
      const images = plan.requests.isRequest(position) ? await imagesLabelAt(ranges, plan, position) : 0;
      for (const { cells, index, byRow } of past) {
        const { routes, answers, schemas } = cells.header;
        for (const entry of byRow.all(name, place)) {
          const isOfOtherRow = !routes.some((route) => {
            const read = reads.get(route);
            const imagesOf = (): number => ((route.options.images ?? route.options.files) ? images : 0);
            return (
              read &&
              isSameLabel(
                index.basis,
                entry,
                basisLabel(() => route, read, imagesOf),
                place,
              )
            );
          });
          const requests = (await index.read(ranges, entry)).requests.toReversed();
          for (const { answer, route, schema, fingerprint, values, wasRejected = false } of requests) {
            if (!answer || routes[route]?.step !== steps[step]?.name) continue;
            const facts = {
              hasFailed: wasRejected,
              asked: (fingerprint[0] as number) ^ (fingerprint[2] as number),
              isOfOtherRow,
              inputs: this.#inputsOf(position, routes[route] as Route, () => values),
            };
            lists[nth]?.push(new Wanted(answers[answer[0]] as string, answer[1], schemas[schema - 1], -1, facts));
          }
        }
      }
    }
  }

  async #openPast(): Promise<Past> {
    const { plan } = this.#cells;
    const past = await PastCells.of(this.#blobs, this.#setup);
    const comparison = await Comparison.of(this.#blobs, plan, plan.layout, plan.readyMade !== undefined);
    const routes = past.flatMap(({ header }) => header.routes).filter(({ origin }) => !origin);
    const reads = new Map(routes.map((route) => [route, comparison.readBy(route).after]));
    return { lists: await indexByRow(past), comparison, reads };
  }
}

export function labelOfAnswer({ plan }: Cells, request: number): number[] {
  return [answerLabel(plan.requests, request, 0), answerLabel(plan.requests, request, 1)];
}

function fits({ fields, yields }: StepLayout, { text, media }: NewValue): boolean {
  if (yields === "image") return media.length > 0;
  const answer = fields && parseRecord(text);
  return !fields || (!(answer instanceof SyntaxError) && isJsonObject(answer));
}
