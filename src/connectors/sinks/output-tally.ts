import { formatCount } from "../../problems/format-amounts.ts";
import type { Problem } from "../../problems/problem.ts";
import { adviceOf, type Message } from "../../problems/remedies.ts";
import type { ResultRow } from "./job-results.ts";

const WARNINGS_PER_KIND = 5;
const LEFT_OUT_LISTED = 100;

/** What was noticed while one output was rendered. */
export class OutputTally {
  rows = 0;
  guardedCells = 0;
  /** The products that a feed was asked to list and does not, with the first of them. */
  readonly leftOut = { count: 0, first: [] as { row: number; id: string; reason: string }[] };
  readonly #kinds = new Map<string, { first: Problem[]; count: number }>();

  warn(code: string, message: Message, { index, number }: ResultRow, column?: string): void {
    const name = `${code}:${column}`;
    const kind = this.#kinds.get(name) ?? { first: [], count: 0 };
    this.#kinds.set(name, kind);
    if (kind.count++ < WARNINGS_PER_KIND) kind.first.push({ code, ...adviceOf(message), index, row: number, column });
  }

  leaveOut({ number }: ResultRow, id: string, reason: string): void {
    if (this.leftOut.count++ < LEFT_OUT_LISTED) this.leftOut.first.push({ row: number, id, reason });
  }

  /** For a tally that has no warnings yet. */
  takeWarnings(other: OutputTally): void {
    for (const [name, kind] of other.#kinds) this.#kinds.set(name, kind);
  }

  /** The first few of each code and column, then a count of the rest. */
  get warnings(): Problem[] {
    return [...this.#kinds.values()].flatMap(({ first, count }) => {
      if (count === first.length) return first;
      const { code, column } = first[0] as Problem;
      const message = `The same in ${formatCount(count - first.length)} more, ${formatCount(count)} in all.`;
      return [...first, { code, message, column }];
    });
  }
}
