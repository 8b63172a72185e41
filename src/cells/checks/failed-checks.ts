import { type CheckFailure, complaintOf } from "../../connectors/sinks/answer-check.ts";
import { NumberColumn } from "../../memory/number-column.ts";
import { PackedTexts } from "../../memory/packed-texts.ts";

let changes = 0;

/** Every failure that was ever noted, by its number. Copies of a `FailedChecks` share it, so it only grows. */
class FailureLog {
  readonly owners = new NumberColumn();
  /** The number of the same cell's failure before it, plus 1. */
  readonly earlier = new NumberColumn();
  readonly checks = new NumberColumn();
  readonly checkNames: string[] = [];
  readonly messages = new PackedTexts();
  readonly complaints = new PackedTexts();
}

/** Why a cell cannot use an answer. Most callers ask only whether there is one, so its texts are unpacked when they are read. */
export class CheckFault {
  readonly code = "check_failed";
  readonly #log: FailureLog;
  readonly #number: number;

  constructor(log: FailureLog, number: number) {
    this.#log = log;
    this.#number = number;
  }

  /** The first that failed. */
  get check(): string {
    return this.#log.checkNames[this.#log.checks.get(this.#number)] as string;
  }

  get message(): string {
    return this.#log.messages.at(this.#number);
  }

  /** All that is wrong with the answer. See `complaintOf`. */
  get complaint(): string {
    return this.#log.complaints.at(this.#number);
  }
}

/**
 * Which answers have failed a check, and for which cell. The request is done all the same: another job, or another
 * row that shares it, may well use its answer. A group is one cell, known by its leader's position.
 */
export class FailedChecks {
  #log = new FailureLog();
  /** By cell, the number of its latest failure plus 1. Empty until there is one. */
  #latest = new Uint32Array();
  readonly #cellCount: number;
  #version = ++changes;

  constructor(cellCount = 0) {
    this.#cellCount = cellCount;
  }

  /** Rises with each change, and is higher for a newer list. */
  get version(): number {
    return this.#version;
  }

  get isEmpty(): boolean {
    return this.#latest.length === 0;
  }

  /** One that can be changed while this one is being read. */
  copy(): FailedChecks {
    const copy = new FailedChecks(this.#cellCount);
    copy.#log = this.#log;
    copy.#latest = this.#latest.slice();
    copy.#version = this.#version;
    return copy;
  }

  has(cell: number): boolean {
    return Boolean(this.#latest[cell]);
  }

  faultOf(cell: number, owner: number): CheckFault | undefined {
    const log = this.#log;
    for (let next = this.#latest[cell] ?? 0; next > 0; next = log.earlier.get(next - 1))
      if (log.owners.get(next - 1) === owner) return new CheckFault(log, next - 1);
    return undefined;
  }

  /** An answer's first failure gives the check and the message. A further one adds to its complaint. */
  add(cell: number, owner: number, failure: Pick<CheckFailure, "check" | "message" | "complaint">): void {
    const known = this.faultOf(cell, owner);
    const complaint = complaintOf(known ? [known.complaint, failure.complaint] : [failure.complaint]);
    if (known && (known.complaint === complaint || known.complaint.includes(failure.complaint))) return;
    const { check, message } = known ?? failure;
    const log = this.#log;
    if (this.isEmpty) this.#latest = new Uint32Array(this.#cellCount);
    if (!log.checkNames.includes(check)) log.checkNames.push(check);
    const number = log.messages.push(message);
    log.complaints.push(complaint);
    log.checks.set(number, log.checkNames.indexOf(check));
    log.owners.set(number, owner);
    log.earlier.set(number, this.#latest[cell] as number);
    this.#latest[cell] = number + 1;
    this.#version = ++changes;
  }

  forget(cell: number): void {
    this.#latest[cell] = 0;
    this.#version = ++changes;
  }
}
