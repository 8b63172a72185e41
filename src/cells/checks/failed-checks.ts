import type { AnswerFault } from "../../definition/answer-checker.ts";

let changes = 0;

/**
 * Which answers have failed a check, and for which cell. The request is done all the same: another job, or another
 * row that shares it, may well use its answer. A group is one cell, known by its leader's position.
 */
export class FailedChecks {
  /** By cell, and then by the owner of the request. */
  readonly #messages = new Map<number, Map<number, string>>();

  #version = ++changes;

  /** Rises with each failure, and is higher for a newer list. */

  get version(): number {
    return this.#version;
  }

  get isEmpty(): boolean {
    return this.#messages.size === 0;
  }

  has(cell: number): boolean {
    return this.#messages.has(cell);
  }

  faultOf(cell: number, owner: number): AnswerFault | undefined {
    const message = this.#messages.get(cell)?.get(owner);
    return message === undefined ? undefined : { code: "check_failed", message };
  }

  /** The first complaint stands. */
  add(cell: number, owner: number, message: string): void {
    this.#version = ++changes;
    const ofCell = this.#messages.get(cell) ?? new Map<number, string>();
    if (!ofCell.has(owner)) this.#messages.set(cell, ofCell.set(owner, message));
  }
}
