import type { BlobRanges } from "../../blobs/blob-ranges.ts";
import { WordList } from "../../memory/digests.ts";
import { type Plan, type Route, routeOf } from "../../plan/plan.ts";
import { State } from "../../plan/requests/request-states.ts";
import type { SettledRequest } from "../../plan/segments/segment.ts";
import { givesColumnsOf, isSameQuestion, offersLinesOf } from "./basis.ts";
import type { Both } from "./comparison.ts";
import { basisLabel, type Earlier, nameLabel } from "./earlier.ts";
import { isSameLabel, joinLabels, type Label, LabelIndex } from "./labels.ts";
import type { Matches, StepTables } from "./match-cells.ts";
import type { PastCell, PastHeader } from "./past-cells.ts";

/** A request that a cell has had. */
export interface Held extends SettledRequest {
  state: State;
  /** Where it is in the earlier plan's table. One that has settled needs none. */
  request?: number;
  /** For a later step. See `Made`. */
  made?: readonly number[];
}

export interface PastSearch extends StepTables {
  earlier: Earlier;
  plan: Plan;
  matches: Matches;
  keepDone: boolean;
  /** See `CarryOver`. */
  otherReads: Map<Route, Both>;
  keptReads: Map<Route, Label>;
  imagesAt(position: number): number;
  ranges: BlobRanges;
}

/** A past cell of `row`. With `isKept`, it is done, but under an earlier form of the step. */
interface Found {
  row: number;
  requests: Held[];
  isKept: boolean;
}

/** A row that comes back, or a step that is changed back, finds the latest cell that was set aside for it. */
export async function* findInPast(search: PastSearch, unheld: Uint32Array): AsyncGenerator<Found> {
  const { earlier, plan, pair, comparison, after, keptReads, ranges } = search;
  if (unheld.length === 0 || earlier.past.length === 0) return;
  const rows = withFollowers(search, unheld);
  const routeAt = (row: number): Route => routeOf(plan, after.positionOf(row));
  const imagesOf = (row: number): number => search.imagesAt(after.positionOf(row));
  const own = routeAt(rows[0] as number);
  const questions = plan.routes.filter(({ step, origin }) => step === own.step && !origin);
  const name = nameLabel(pair.group.after, comparison.row.after);
  // Without `keepDone`, only a row that was away is kept like the others, and only until the step changes again.
  const isStepAsItWas = earlier.cells.plan.routes.some((route) => !route.origin && isSameQuestion(route, own));
  const mayKeep = (row: number): boolean => search.keepDone || (isStepAsItWas && search.matches.earlierOf(row) < 0);
  const isFound = new Uint8Array(after.rows);
  const leaderAt = (nth: number): number => after.leaderOf(rows[nth] as number);

  for (const past of earlier.past) {
    const bases = past.header.routes.flatMap((route) => {
      if (route.origin || route.step !== own.step) return [];
      const same = questions.find((question) => isSameQuestion(question, route));
      // Its cells are labelled by its own text, which may spell the output cap another way.
      const asStored = (row: number): Route => (routeAt(row) === same ? route : routeAt(row));
      if (same) return { basis: basisLabel(asStored, pair.read, imagesOf), isKept: false };
      const read = givesColumnsOf(route, own) && offersLinesOf(route, own) ? keptReads.get(route) : undefined;
      return read ? { basis: basisLabel(() => route, read, imagesOf), isKept: true } : [];
    });
    if (bases.length === 0) continue;
    const index = await past.index();
    const isUsed = new Uint8Array(index.count);
    const ways = bases.flatMap(({ basis, isKept }) => [
      { before: joinLabels(index.row, index.basis), after: joinLabels(name, basis), isKept },
      ...(comparison.identity === "cells" ? [{ before: index.basis, after: basis, isKept }] : []),
    ]);
    for (const way of ways) {
      const wanted = new LabelIndex(
        (nth, half) => way.after(rows[nth] as number, half),
        rows.length,
        (nth) => !isFound[leaderAt(nth)] && (!way.isKept || mayKeep(leaderAt(nth))),
      );
      for (let entry = 0; entry < index.count; entry++) {
        const nth = isUsed[entry] ? -1 : wanted.take(way.before, entry);
        if (nth < 0 || isFound[leaderAt(nth)]) continue;
        const requests = heldIn(search, past.header, await index.read(ranges, entry), rows[nth] as number);
        if (way.isKept && !requests.some(({ state }) => state === State.done)) continue;
        [isFound[leaderAt(nth)], isUsed[entry]] = [1, 1];
        yield { row: leaderAt(nth), requests, isKept: way.isKept };
      }
    }
  }
}

/** Less the redos and kept answers that read a value which has changed since. */
function heldIn({ otherReads }: PastSearch, header: PastHeader, { requests }: PastCell, row: number): Held[] {
  return requests.flatMap(({ fingerprint, answer, read, values, ...pointers }) => {
    const [route, schema] = [header.routes[pointers.route] as Route, header.schemas[pointers.schema - 1]];
    const now = otherReads.get(route)?.after;
    if (now && !isSameLabel((_, half) => read?.[half] as number, 0, now, row)) return [];
    return {
      fingerprint: Uint32Array.from(fingerprint),
      route,
      schema,
      made: values && [0, 0, ...values],
      state: answer ? State.done : State.failed,
    };
  });
}

/** A group that comes back may have been sorted meanwhile, so any of its rows may be the one that it was asked from. */
function withFollowers({ after, matches }: PastSearch, unheld: Uint32Array): Uint32Array {
  const rows = new WordList();
  rows.append(unheld);
  for (let row = 0; row < after.rows; row++) {
    const leader = after.leaderOf(row);
    if (leader !== row && after.isCell(leader) && after.hasRequest(row) && matches.earlierOf(leader) < 0)
      rows.push(row);
  }
  return rows.words;
}
