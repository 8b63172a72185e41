import type { Blobs } from "../../blobs/blobs.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { LocalKind } from "../../media/local-image.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { MEDIA_REFERENCE } from "../../media/media-file.ts";
import { DIGEST_WORDS, WordList } from "../../memory/digests.ts";
import { addToGroup } from "../../memory/group-by.ts";
import type { Plan, Route } from "../../plan/plan.ts";
import { loadNamedFiles } from "../../plan/plan-store.ts";
import type { ResultFile } from "../../plan/render/image-marks.ts";
import type { Sequel } from "../../plan/render/step-requests.ts";
import { MADE_WORDS } from "../../plan/requests/request-chains.ts";
import { toggleRepeat } from "../../plan/requests/request-table.ts";
import type { RowsToRender } from "../../plan/segments/render-again.ts";
import { renderRows, setupOfStep } from "../../plan/segments/render-again.ts";
import type { SegmentBuilder } from "../../plan/segments/segment.ts";
import { leaderOf } from "../../plan/snapshot/row-identities.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Cells } from "../cells.ts";
import type { RowInputs } from "./step-inputs.ts";

export interface Making {
  name: string;
  blobs: Blobs;
  cells: Cells;
  builder: SegmentBuilder;
  /** Under which the bodies go. */
  prefix: string;
}

/** A cell, or the leader of a group's, whose request is to be rendered. */
export interface Asked {
  row: RowInputs;
  /** See `Made`. */
  made: readonly number[];
  sequel?: Sequel;
}

const namedFiles = new WeakMap<Plan, Map<string, MediaFile>>();

/** Renders requests of one step from its inputs' answers, and gives them to its cells. */
export class LaterRequests {
  readonly #making: Making;
  readonly #step: number;
  /** By leader, the other rows of its group. */
  readonly #followers = new Map<number, number[]>();
  #renders = 0;

  constructor(making: Making, step: number) {
    const { leaders, plan } = making.cells;
    this.#making = making;
    this.#step = step;
    for (let position = step; position < (leaders?.length ?? 0); position += plan.layout.steps.length) {
      const leader = leaderOf(leaders, position);
      if (leader === position || !plan.requests.isRequest(position)) continue;
      addToGroup(this.#followers, leader, position);
    }
  }

  /** Makes a record the latest of a cell, and so of all the rows of its group. */
  give(position: number, record: Uint32Array, made: ArrayLike<number>): void {
    const { builder } = this.#making;
    builder.add(position, record, made);
    for (const follower of this.#followers.get(position) ?? []) builder.add(follower, record, made);
  }

  /**
   * Calls `take` with a record on the route for each cell. One whose request cannot be made gets a record that says
   * why, and so fails alone. Only a command at the job's own machine may read its folder.
   */
  async render(
    { route, index, mayReadFolder = false }: { route: Route; index: number; mayReadFolder?: boolean },
    pieces: AsyncIterable<Asked[]>,
    take: (position: number, record: Uint32Array, made: Uint32Array) => void,
  ): Promise<void> {
    const { name, blobs, cells, builder } = this.#making;
    const { plan } = cells;
    const files = namedFiles.get(plan) ?? (await loadNamedFiles(blobs, plan));
    namedFiles.set(plan, files);
    const prefix = `${this.#making.prefix}step${this.#step}-${this.#renders++}-`;
    const hosts = { [route.lane.provider]: route.lane.host };
    const order = { name, blobs, prefix, plan, route, step: route.options, hosts, nowMs: 0 };

    /** For each row that is rendered: its position, and then its `Made`. */
    const asked = new WordList();
    let media = new Map<string, MediaFile>();
    async function* chunks(): AsyncGenerator<RowsToRender> {
      for await (const piece of pieces) {
        if (piece.length === 0) continue;
        for (const { row, made } of piece) asked.append([row.position, ...made]);
        media = new Map(piece.flatMap(({ row }) => row.media.map((file) => [MEDIA_REFERENCE + file.name, file])));
        yield {
          rows: piece.map(({ row }) => (route.reads ?? []).map(row.result).concat(row.cells)),
          numbers: piece.map(({ row }) => row.number),
          sequels: piece.map(({ sequel }) => sequel),
        };
      }
    }
    function findFile(source: string, kind: LocalKind): MediaFile | undefined {
      const made = media.get(source);
      if (made && !made.mediaType.startsWith("image/"))
        throw new RowmillError("not_an_image", `The result is not an image, but ${made.mediaType}.`);
      const file = made ? ({ ...made, isResult: true } as ResultFile) : files.get(source);
      // The plan's files are those of all its steps, so a result may name one of the other kind.
      if (file && (kind === "pdf") === (file.pages !== undefined)) return file;
      if (mayReadFolder) return undefined;
      throw new RowmillError(
        "path_from_result",
        `${excerpt(source)} is no URL, and a result cannot choose a local file.`,
      );
    }

    await renderRows(order, setupOfStep(order), chunks(), findFile, async (collector, problems) => {
      const rendered = { ...(await collector.finishBodies()), requests: collector.table };
      const reasons = new Map(
        problems.toReversed().map(({ index: nth, code, message }) => [nth, `${code}: ${message}`]),
      );
      for (let nth = 0; nth < collector.table.length; nth++) {
        const entry = asked.words.subarray(nth * (1 + MADE_WORDS), (nth + 1) * (1 + MADE_WORDS));
        const position = entry[0] as number;
        const reason = reasons.get(nth) ?? (collector.table.isRequest(nth) ? undefined : plan.reasons[0]);
        const record = reason ? builder.noRequest(reason) : builder.onRoute(rendered, nth, index);
        // Identical requests are told apart by their placeholders, so no number depends on which answer came in first.
        if (!reason && !route.options.share_identical)
          toggleRepeat(record, 0, plan.requests.word(position, DIGEST_WORDS - 1));
        take(position, record, entry.subarray(1));
      }
    });
  }
}
