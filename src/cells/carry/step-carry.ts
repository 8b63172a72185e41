import type { StepLayout } from "../../connectors/sinks/job-results.ts";
import { WordList } from "../../memory/digests.ts";
import { addToGroup } from "../../memory/group-by.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { type Route, routeOf, schemaOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { State } from "../../plan/requests/request-states.ts";
import { Field, isSameBody } from "../../plan/requests/request-table.ts";
import type { SegmentBuilder } from "../../plan/segments/segment.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { Cause, type StepChanges, WAS_DONE } from "../changes.ts";
import { NO_SOURCES } from "../pipeline/gates.ts";
import { isWish, madeRequests, worthKeeping } from "../pipeline/made-requests.ts";
import { NO_VALUES } from "../pipeline/step-inputs.ts";
import { changedKeys, givesColumnsOf, linesOffered } from "./basis.ts";
import type { Both } from "./comparison.ts";
import { findInPast, type Held, type PastSearch } from "./find-in-past.ts";
import { imagesLabelAt } from "./images-label.ts";
import { isBlankLabel, isSameLabel } from "./labels.ts";
import { Fate } from "./set-aside.ts";

export interface StepOrder extends PastSearch {
  /** See `OwnOutput.changedColumns`. */
  changedColumnAt(position: number): number;
  /** These four are filled in. The first has the cells whose redo read a value that has changed, by its route. */
  outdatedRedos: Map<Route, number[]>;
  builder: SegmentBuilder;
  causes: Uint16Array;
  fates: Uint8Array;
}

/** Decides, for each cell of one step of a new plan, what it keeps of what the job has had. */
export class StepCarry {
  readonly #order: StepOrder;
  readonly #changes: StepChanges = { doneBefore: 0, kept: 0, changedKeys: [] };
  /** By the row that leads a group, what its other rows must be given too. */
  readonly #ofGroups = new Map<number, [record: Uint32Array, made?: readonly number[]][]>();

  readonly #bodies: Both;
  /** Whether the step reads results, now and in the earlier plan. */
  readonly #isLater: boolean;
  readonly #wasLater: boolean;
  readonly #growsAsItRuns: boolean;

  constructor(order: StepOrder) {
    this.#order = order;
    this.#bodies = { before: order.before.body, after: order.after.body };
    const graph = StepGraph.of(order.plan.layout);
    this.#isLater = graph.isLater(order.after.positionOf(0));
    this.#growsAsItRuns = graph.growsAsItRuns(order.after.positionOf(0));
    this.#wasLater = StepGraph.of(order.earlier.cells.plan.layout).isLater(order.pair.earlier);
  }

  async carry(): Promise<StepChanges> {
    const { pair, before, after, matches, causes, builder } = this.#order;
    const unheld = new WordList();
    for (let row = 0; row < after.rows; row++) {
      if (!after.isCell(row)) continue;
      const isHeld = matches.earlierOf(row) >= 0 && (this.#carrySameRequest(row) || (await this.#carryMatched(row)));
      if (!isHeld || this.#isUnsentAndMayBeKept(row)) unheld.push(row);
    }
    for await (const { row, requests, isKept } of findInPast(this.#order, unheld.words)) {
      if (isKept) this.#keep(row, requests);
      else if (causes[after.positionOf(row)] !== Cause.carried) this.#hold(row, requests);
    }

    let doneAndGone = 0;
    for (let row = 0; row < before.rows; row++) {
      if (!before.isCell(row) || !this.#wasBought(before.positionOf(row))) continue;
      this.#changes.doneBefore++;
      if (!matches.isTaken[row] && isBlankLabel(pair.group.before, row)) doneAndGone++;
    }
    // With nothing to name a row by, one that has changed looks like one that has gone and one that is new. A group has a name.
    for (const row of this.#order.comparison.identity === "cells" ? unheld.words : [])
      if (matches.earlierOf(row) < 0 && isBlankLabel(pair.group.after, row) && doneAndGone-- > 0)
        causes[after.positionOf(row)] = Cause.newRow | WAS_DONE;

    for (let row = 0; row < after.rows; row++) {
      if (!after.hasRequest(row) || after.isCell(row)) continue;
      causes[after.positionOf(row)] = causes[after.positionOf(after.leaderOf(row))] as number;
      for (const [record, made] of this.#ofGroups.get(after.leaderOf(row)) ?? [])
        builder.add(after.positionOf(row), record, made);
    }
    return this.#changes;
  }

  /** `keepDone` may come after the changed step has begun to run, when the cells that it keeps have been set aside. */
  #isUnsentAndMayBeKept(row: number): boolean {
    const { keepDone, earlier, before, matches } = this.#order;
    if (!keepDone) return false;
    const { status, latest } = earlier.cells.answerAt(before.positionOf(matches.earlierOf(row)));
    return status === "pending" && latest === State.pending;
  }

  #keep(row: number, held: Held[]): void {
    const { after, causes } = this.#order;
    this.#hold(
      row,
      held.filter(({ state }) => state === State.done),
      "earlier",
    );
    causes[after.positionOf(row)] = Cause.carried;
    this.#changes.kept++;
  }

  #carrySameRequest(row: number): boolean {
    const { earlier, plan, before, after, matches } = this.#order;
    if (!isSameLabel(this.#bodies.before, matches.earlierOf(row), this.#bodies.after, row)) return false;
    const [from, position] = [before.positionOf(matches.earlierOf(row)), after.positionOf(row)];
    if (this.#isKeptValueOutdated(from, row)) return false;
    // The first round shows only the top of a tree, so it may be the same though the cell's line has left the list.
    const route = routeOf(plan, position);
    if (route.options.choose_from && changedKeys(routeOf(earlier.cells.plan, from), route).includes("choose_from"))
      return false;
    this.#goOn(row, from, position, true);
    return true;
  }

  /** False if the cell has changed, and so holds nothing of what it held. */
  async #carryMatched(row: number): Promise<boolean> {
    const { earlier, plan, before, after, matches, causes, fates, ranges } = this.#order;
    const [from, position] = [before.positionOf(matches.earlierOf(row)), after.positionOf(row)];
    const keys = changedKeys(routeOf(earlier.cells.plan, from), routeOf(plan, position));
    const hasSameImages =
      keys.includes("images") ||
      keys.includes("files") ||
      (await imagesLabelAt(ranges, earlier.cells.plan, from)) === this.#order.imagesAt(position);
    const isSameRow = matches.hasSameValues(row) && hasSameImages && !this.#isKeptValueOutdated(from, row);
    // The same templates ask something else once a name in them is no longer a column's but a step's, or the reverse.
    if (
      keys.length === 0 &&
      this.#isLater !== this.#wasLater &&
      `${routeOf(earlier.cells.plan, from).reads ?? ""}` !== `${routeOf(plan, position).reads ?? ""}`
    )
      keys.push("prompt");
    if (isSameRow && keys.length === 0) {
      const { reads } = plan.layout.steps[after.positionOf(0)] as StepLayout;
      this.#goOn(row, from, position, !reads?.when.length);
      return true;
    }

    fates[from] = Fate.changed;
    for (const key of keys) if (!this.#changes.changedKeys.includes(key)) this.#changes.changedKeys.push(key);
    const cause = isSameRow
      ? Cause.changedStep
      : hasSameImages
        ? Cause.changedRow + this.#order.changedColumnAt(position)
        : Cause.changedImages;
    causes[position] = this.#wasBought(from) ? cause | WAS_DONE : cause;
    const route = routeOf(plan, position);
    if (!isSameRow || !this.#order.keepDone || !this.#wasDone(from) || !(await this.#isOffered(from, route))) {
      // Whether a later request has changed is known only once it is made, so the cell keeps its last ones to compare.
      // Not under another list, where the same first round would bring back the old list's later ones.
      const mayBeAlike = this.#isLater && !keys.includes("choose_from");
      const sent = mayBeAlike ? this.#lastHeldAt(from, row).filter(({ state }) => state !== State.pending) : [];
      // Half of the label of their values stays. It matches nothing, but tells whether a redo still reads what it read.
      this.#hold(
        row,
        sent.map((held) => ({
          ...held,
          made: [0, 0, 0, (held.made ?? [...NO_SOURCES, ...NO_VALUES])[Made.values + 1] as number],
        })),
      );
      return false;
    }
    if (!givesColumnsOf(routeOf(earlier.cells.plan, from), route)) {
      const message = `The step "${route.step}" now has columns that its done cells lack or have with another type, so they cannot be kept. Give the new columns a step of their own, or redo the cells.`;
      throw new RowmillError("cannot_keep", message);
    }
    this.#keep(row, this.#lastHeldAt(from, row));
    return true;
  }

  /** Unless `isSameWhen`, a later step's `when` is judged again. */
  #goOn(row: number, from: number, position: number, isSameWhen: boolean): void {
    const { earlier, plan, causes, fates } = this.#order;
    causes[position] = Cause.carried;
    fates[from] = Fate.carried;
    const { chains, requests } = earlier.cells.plan;
    if (chains.latest(from) !== from || !plan.requests.isSameAs(position, requests, from)) {
      const held = this.#isLater ? this.#heldAt(from, row) : this.#lastHeldAt(from, row);
      const isAsItWas = !this.#isLater || (isSameWhen && held.at(-1)?.request === chains.latest(from));
      this.#hold(
        row,
        isAsItWas
          ? held
          : held.map((each) => ({ ...each, made: [0, 0, ...(each.made?.slice(Made.values) ?? NO_VALUES)] })),
      );
    }

    // The answer that a redo replaced was not wanted, so the cell is asked again in the redo's way.
    const { request, latest } = earlier.cells.answerAt(from);
    const route = routeOf(earlier.cells.plan, latest === State.failed ? request : chains.latest(from));
    if (this.#isCurrent(route, row) || route.origin !== "redo") return;
    addToGroup(this.#order.outdatedRedos, route, position);
  }

  /** A kept value was made from columns that its step may no longer read. */
  #isKeptValueOutdated(from: number, row: number): boolean {
    const { earlier, otherReads } = this.#order;
    if (otherReads.size === 0) return false;
    const { status, request } = earlier.cells.resolve(from);
    const route = status === "done" ? routeOf(earlier.cells.plan, request) : undefined;
    return route?.origin === "earlier" && !this.#isCurrent(route, row);
  }

  /** A result is always a line of its step's `choose_from`, so a done cell whose line has gone cannot be kept. */
  async #isOffered(from: number, route: Route): Promise<boolean> {
    const { earlier, ranges } = this.#order;
    const lines = linesOffered(route);
    if (!lines) return true;
    const { request } = earlier.cells.resolve(from);
    const value = (await earlier.cells.states.readAnswers(ranges, [request])).get(request);
    return value !== undefined && lines.has(earlier.cells.states.textOf(request, value));
  }

  /** The templates of a redo, or of a kept value, may read columns that the step does not. */
  #isCurrent(route: Route, row: number): boolean {
    const read = this.#order.otherReads.get(route);
    return !read || isSameLabel(read.before, this.#order.matches.earlierOf(row), read.after, row);
  }

  /** What is worth keeping of an earlier cell: its answers, and what it asked last unless that is its own unsent request. */
  #heldAt(from: number, row: number): Held[] {
    const { plan, states } = this.#order.earlier.cells;
    const all = this.#wasLater ? madeRequests(plan, from) : plan.chains.of(from);
    const wish = isWish(plan.chains, plan.chains.latest(from)) ? [plan.chains.latest(from)] : [];
    const stillCurrent = all.filter((request) => this.#isCurrent(routeOf(plan, request), row));
    const current = this.#wasLater ? [...worthKeeping({ states, plan }, stillCurrent), ...wish] : stillCurrent;
    const isUnsentRepair = (request: number): boolean =>
      states.stateAt(request) === State.pending && routeOf(plan, request).origin === "repair";
    const lastSent = current.findLastIndex((request) => !isUnsentRepair(request));
    return current.flatMap((request, nth) => {
      const state = states.stateAt(request);
      // One that has not been sent is made again if it is still wanted, from the checks as they are now.
      if (isUnsentRepair(request)) return [];
      if (state !== State.done && (nth < lastSent || (request === from && state === State.pending))) return [];
      const fingerprint = plan.requests.fingerprints([request]);
      const made = this.#wasLater ? plan.chains.madeOf(request) : undefined;
      return { fingerprint, route: routeOf(plan, request), schema: schemaOf(plan, request), state, request, made };
    });
  }

  /** The same, less what a later step made from answers that its inputs have since replaced. */
  #lastHeldAt(from: number, row: number): Held[] {
    const held = this.#heldAt(from, row);
    if (!this.#wasLater) return held;
    const { chains } = this.#order.earlier.cells.plan;
    const last = held.at(-1)?.request as number;
    const label = chains.madeWord(last, Made.sources) ? Made.sources : Made.values;
    return held.filter(({ request }) => chains.haveSame(label, request as number, last));
  }

  #hold(row: number, held: Held[], origin?: "earlier"): void {
    if (held.length === 0) return;
    const { plan, pair, after, builder } = this.#order;
    const position = after.positionOf(row);
    const own = plan.requests.records(position, 1);
    const isOwn = held[0]?.fingerprint.every((word, at) => word === own[at]);
    const records = held
      .slice(isOwn && !this.#isLater ? 1 : 0)
      .map((each): [Uint32Array, (readonly number[])?] => [
        this.#recordOf(each, own, origin),
        this.#isLater ? (each.made ?? [...NO_SOURCES, ...NO_VALUES]) : undefined,
      ]);
    for (const [record, made] of records) builder.add(position, record, made);
    if (records.length > 0 && !isBlankLabel(pair.group.after, row)) this.#ofGroups.set(row, records);
  }

  #recordOf(held: Held, own: Uint32Array, origin: "earlier" | undefined): Uint32Array {
    const { earlier, builder } = this.#order;
    const { route, state, fingerprint } = held;
    const isSettled = state === State.done || state === State.failed;
    if (origin ?? (route.origin === "redo" || route.origin === "repair")) {
      const as = origin ?? route.origin;
      return isSettled ? builder.settled(held, as) : builder.adopt(earlier.cells.plan, held.request as number, as);
    }
    const isOwnBody = isSameBody(fingerprint, 0, own, 0);
    if (this.#isLater && route.origin) return builder.settled(held, "earlier");
    if (this.#isLater || (this.#growsAsItRuns && !isOwnBody && !route.origin)) {
      // Its body was made as the job ran, and the cell's own is no substitute.
      const ownRoute = own[Field.route] as number;
      return isSettled
        ? builder.settled(held, ownRoute)
        : builder.onRoute(earlier.cells.plan, held.request as number, ownRoute);
    }
    if (!isOwnBody && state === State.done) return builder.settled(held, "earlier");
    // Its basis holds, so if it has to go again today's body serves. Its manifests are still found by its own route's lane.
    if (!isOwnBody) builder.route(route, "earlier");
    const record = own.slice();
    record.set(fingerprint);
    return record;
  }

  /** A request that the provider has is paid for, whether or not its answer is still wanted. */
  #wasBought(from: number): boolean {
    const { status, latest } = this.#order.earlier.cells.answerAt(from);
    return status === "done" || latest === State.open;
  }

  #wasDone(from: number): boolean {
    return this.#order.earlier.cells.answerAt(from).status === "done";
  }
}
