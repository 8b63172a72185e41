import type { Findings, Problem } from "../../problems/problem.ts";
import { adviceOf, type Message } from "../../problems/remedies.ts";
import type { CompiledStep } from "./compile-job.ts";

/** Files each finding under the row and step being planned. One object serves a whole chunk. */
export class RowFindings implements Findings {
  readonly problems: Problem[] = [];
  readonly warnings: Problem[] = [];
  index = 0;
  row = 0;
  /** Absent while the row as a whole is checked; a field is then a column's name. */
  step: CompiledStep | undefined;

  problem(code: string, message: Message, field?: string): void {
    if (field === undefined || !this.step?.isMadeUp(field))
      this.problems.push(this.#placed(code, message, this.#column(field)));
  }

  warning(code: string, message: Message, field?: string): void {
    if (field === undefined || !this.step?.isMadeUp(field))
      this.warnings.push(this.#placed(code, message, this.#column(field)));
  }

  problemInColumn(code: string, message: Message, column: string | undefined): void {
    this.problems.push(this.#placed(code, message, column));
  }

  #column(field: string | undefined): string | undefined {
    return field !== undefined && this.step ? this.step.columnOf(field) : field;
  }

  #placed(code: string, message: Message, column: string | undefined): Problem {
    return { index: this.index, row: this.row, step: this.step?.name, column, code, ...adviceOf(message) };
  }
}
