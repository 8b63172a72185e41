import type { RowStatus } from "../connectors/sinks/job-results.ts";
import type { AnswerFault } from "../definition/answer-checker.ts";
import { checkNames } from "../definition/checks/check-names.ts";
import { isTemplate } from "../definition/liquid/scan-template.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { hasChecks } from "../plan/checks/has-checks.ts";
import { StepGraph } from "../plan/pipeline/step-graph.ts";
import type { Plan } from "../plan/plan.ts";
import { routeOf } from "../plan/plan.ts";
import { loadLeaders } from "../plan/plan-store.ts";
import { RequestStates, State } from "../plan/requests/request-states.ts";
import { Field } from "../plan/requests/request-table.ts";
import type { Segment } from "../plan/segments/segment.ts";
import { addSegment } from "../plan/segments/segment.ts";
import { type Leaders, leaderOf } from "../plan/snapshot/row-identities.ts";
import type { Advice } from "../problems/remedies.ts";
import type { CellView, Resolved } from "./cell-view.ts";
import type { CellChecker } from "./checks/cell-checker.ts";
import { type CheckFault, FailedChecks } from "./checks/failed-checks.ts";
import type { PinKind } from "./decisions/decision-log.ts";
import { PinOverlay } from "./decisions/pin-overlay.ts";
import type { Pin, Pins, Staleness } from "./decisions/pins.ts";
import type { Standing } from "./pipeline/follow-ups.ts";
import { FollowUps } from "./pipeline/follow-ups.ts";
import { answerLabel, Gate, Gates } from "./pipeline/gates.ts";

export type { Resolved };

/** What must be said of a plan that has just been made. */
interface Unsaved {
  leaders?: Leaders;
  /** In place of those that the ledger has. */
  pins?: Pins | "none";
}

const STATUSES: RowStatus[] = ["pending", "pending", "done", "failed", "skipped", "invalid", "blocked"];
/** By gate, for a cell that has no request which is current. */
const BEHIND_GATE = [State.pending, State.pending, State.pending, State.blocked, State.skipped];

/**
 * A job's cells: one value for each row and step of its plan. Requests are bought once and shared by the ledger's
 * jobs. A cell belongs to one job, and points to the requests that it has had.
 */
export class Cells implements CellView {
  readonly plan: Plan;
  readonly states: RequestStates;
  readonly leaders: Leaders;
  /** Absent unless the job is a pipeline. */
  readonly gates: Gates | undefined;
  /** Absent unless some step has judges or repairs. */
  readonly followUps: FollowUps | undefined;
  #failed: FailedChecks;
  readonly #overlay: PinOverlay;
  /** Has every answer checked afresh. Absent if the job has no checks. */
  #restartChecks: (() => void) | undefined;

  /** Without a ledger, nothing has been sent. */
  static async of(plan: Plan, ledger: Ledger | undefined, { leaders, pins }: Unsaved = {}): Promise<Cells> {
    const states = await RequestStates.of(plan, StepGraph.of(plan.layout).isPipeline);
    const cells = new Cells(
      plan,
      states,
      leaders ?? (ledger && (await loadLeaders(ledger.blobs, plan))),
      new FailedChecks(),
      new PinOverlay(pins === "none" ? undefined : pins),
    );
    if (!ledger) return cells;
    let checker: CellChecker | undefined;
    if (hasChecks(plan.layout.job)) {
      const checks = await import("./checks/cell-checker.ts");
      cells.#restartChecks = () => {
        checker = new checks.CellChecker(ledger.blobs, cells);
      };
      cells.#restartChecks();
    }
    states.afterFolding = async () => {
      if (checker) cells.#failed = await checker.catchUp();
      await cells.#overlay.watchInputs(ledger, cells);
    };
    await (pins ? states.refresh(ledger) : cells.refresh(ledger));
    return cells;
  }

  private constructor(plan: Plan, states: RequestStates, leaders: Leaders, failed: FailedChecks, overlay: PinOverlay) {
    this.#overlay = overlay;
    this.plan = plan;
    this.states = states;
    this.leaders = leaders;
    this.#failed = failed;
    this.gates = StepGraph.of(plan.layout).isPipeline ? new Gates(this) : undefined;
    this.followUps = plan.layout.steps.some(({ followsUp }) => followsUp) ? new FollowUps(this) : undefined;
  }

  get version(): number {
    return this.states.outcomeChanges + this.#failed.version + this.#overlay.version;
  }

  /** Absent unless the job has had a decision. */
  get pins(): Pins | undefined {
    return this.#overlay.pins;
  }

  /** Catches up with the ledger's decisions and manifests. */
  async refresh(ledger: Ledger): Promise<void> {
    if (await this.#overlay.hasNews(ledger, this)) {
      await this.states.alter(async () => {
        await this.#overlay.load(ledger, this);
        // A verdict may rest on a value that is pinned now, or was.
        this.#restartChecks?.();
      });
    }
    await this.states.refresh(ledger);
  }

  /** Takes in a segment of a pipeline's later requests. */
  add(ledger: Ledger, segment: Segment): Promise<void> {
    return this.states.grow(ledger, () => addSegment(this.plan, segment));
  }

  /** The same cells under other verdicts. By default, as if the job had no checks. */
  under(failed = new FailedChecks()): Cells {
    return new Cells(this.plan, this.states, this.leaders, failed, this.#overlay);
  }

  /** The same cells as they would be after a decision, under the verdicts that they have now. */
  withPins(pins: Pins): Cells {
    return new Cells(this.plan, this.states, this.leaders, this.#failed, new PinOverlay(pins));
  }

  /** What a cell holds: the value that a person pinned it to, or else its answer. All that shows a cell asks here. */
  resolve(position: number): Resolved {
    const answer = this.answerAt(position);
    const pin = this.#overlay.at(this, position);
    if (!pin) return answer;
    if (pin.kind !== "lift") return { status: "done", request: answer.request, latest: State.done, pin };
    return this.#awaitsRedo(position, pin, answer) ? { ...answer, status: "done", pin } : answer;
  }

  /** Nothing is sent, estimated or checked for such a cell. */
  isPinned(position: number): boolean {
    const pin = this.#overlay.at(this, position);
    return pin !== undefined && pin.kind !== "lift";
  }

  pinAt(position: number): { kind: PinKind; stale: Staleness | undefined } | undefined {
    const kind = this.#overlay.at(this, position)?.kind;
    return kind && kind !== "lift" ? { kind, stale: this.#overlay.stalenessAt(this, position) } : undefined;
  }

  /** As with any redo, a cell whose pin was lifted keeps its value until a new answer is in, or its basis changes. */
  #awaitsRedo(position: number, pin: Pin, { latest }: Resolved): boolean {
    if (pin.stale || !pin.hasSameStep || latest === State.done || latest === State.skipped || latest === State.invalid)
      return false;
    const { had } = pin.outcome;
    if (!had) return false;
    const { plan } = this;
    const isNewAnswer = (request: number): boolean =>
      this.isUsable(position, request) &&
      !had.includes(answerLabel(plan.requests, request, 0)) &&
      this.followUps?.hasPassed(position, request) !== false;
    return !plan.chains.of(position).some(isNewAnswer);
  }

  /** A cell as it would be without its own pin: its latest usable answer, whatever has become of the requests since. */
  answerAt(position: number): Resolved {
    if (this.gates) return this.#resolveInPipeline(position, this.gates);
    const { chains } = this.plan;
    const asked = chains.latest(position);
    const latest = this.failedCheck(position, asked) ? State.failed : this.states.stateAt(asked);
    for (let request = asked; request >= 0; request = chains.before(request)) {
      if (this.states.stateAt(request) === State.done && !this.failedCheck(position, request))
        return { status: "done", request, latest };
    }
    return { status: STATUSES[latest] as RowStatus, request: asked, latest };
  }

  /** The same rule, among the requests that were made from what the cell's inputs show now. */
  #resolveInPipeline(position: number, gates: Gates): Resolved {
    const { chains } = this.plan;
    const gate = gates.at(position);
    const asked = chains.latest(position);
    const standing = this.standingAt(position);
    if (standing) return standing;
    const latest = gate === Gate.current ? this.#stateOf(position, asked) : (BEHIND_GATE[gate] as State);
    if (gate !== Gate.current || latest === State.skipped)
      return { status: STATUSES[latest] as RowStatus, request: position, latest };
    for (let request = asked; request >= 0; request = chains.beforeFromSame(request))
      if (this.isUsable(position, request)) return { status: "done", request, latest };
    return { status: STATUSES[latest] as RowStatus, request: asked, latest };
  }

  /** Whether a request has a whole answer, which has failed none of the cell's free checks. */
  isUsable(position: number, request: number): boolean {
    const { states } = this;
    return (
      states.stateAt(request) === State.done && !states.isUnfinished(request) && !this.failedCheck(position, request)
    );
  }

  /** What a pipeline's cell makes of its latest request, before any follow-up. */
  #stateOf(position: number, asked: number): State {
    const state = this.states.stateAt(asked);
    // A later request that cannot be made has failed. Only a row that was refused before the run is invalid.
    if ((state === State.invalid && asked !== position) || this.failedCheck(position, asked)) return State.failed;
    return this.states.isUnfinished(asked) ? State.pending : state;
  }

  /** Nothing unless the cell's step has judges or repairs, and the cell a request that is current. */
  standingAt(position: number): Standing | undefined {
    const { layout, chains } = this.plan;
    if (!this.followUps || !layout.steps[position % layout.steps.length]?.followsUp) return undefined;
    const state =
      this.gates?.at(position) === Gate.current ? this.#stateOf(position, chains.latest(position)) : State.skipped;
    return state === State.skipped ? undefined : this.followUps.standing(position, state);
  }

  /** The latest request of a cell that is done, finished, current and has failed no free check, or -1. Checks read its answer. */
  candidateAt(position: number): number {
    if (this.isPinned(position)) return -1;
    const standing = this.standingAt(position);
    if (standing) return standing.candidate;
    const { status, request } = this.answerAt(position);
    return status === "done" ? request : -1;
  }

  /** A cell's latest request, or its judge's. -1 if it has none that its inputs still stand behind, or its next is yet to be made. */
  askedAt(position: number): number {
    if (this.isPinned(position)) return -1;
    const asked = this.standingAt(position)?.asked ?? this.plan.chains.latest(position);
    if (asked < 0) return -1;
    return !this.gates || (this.gates.at(position) === Gate.current && this.plan.requests.isRequest(asked))
      ? asked
      : -1;
  }

  /** Whether a cell's next request can be made now: its inputs are in, or a round of its choice is, or an answer to follow up. */
  isReady(position: number): boolean {
    if (this.isPinned(position)) return false;
    if ((this.standingAt(position)?.due ?? -1) >= 0) return true;
    const gate = this.gates?.at(position);
    return (
      gate === Gate.ready || (gate === Gate.current && this.states.isUnfinished(this.plan.chains.latest(position)))
    );
  }

  get hasFailedChecks(): boolean {
    return !this.#failed.isEmpty;
  }

  /** Why a cell cannot use the answer to one of its requests, which is done. */
  failedCheck(position: number, request: number): CheckFault | undefined {
    if (this.#failed.isEmpty) return undefined;
    return this.#failed.faultOf(leaderOf(this.leaders, position), this.states.ownerOf(request));
  }

  /** Why a cell is invalid or blocked, or why its latest request failed. */
  faultAt(position: number): (AnswerFault & Advice & { check?: string }) | undefined {
    const { plan, states } = this;
    const gate = this.gates?.at(position) ?? Gate.current;
    if (gate !== Gate.current) return gate === Gate.blocked ? this.#blockedBy(position) : undefined;
    const request = this.standingAt(position)?.asked ?? plan.chains.latest(position);
    if (request < 0) return undefined;
    const state = states.stateAt(request);
    if (routeOf(plan, request)?.origin === "judge") return this.judgeFault(request);
    if (state === State.done) return this.failedCheck(position, request);
    if (state !== State.invalid) return state === State.failed ? states.faultAt(request) : undefined;
    const reason = plan.reasons[plan.requests.get(request, Field.offset)] ?? "";
    const code = reason.slice(0, reason.indexOf(":"));
    return { code, message: reason.slice(code.length + 2), remedy: plan.remedies?.[code] };
  }

  /** The judge's reason is with its answer, and is added by whoever reads that. */
  judgeFault(request: number): (AnswerFault & { check?: string }) | undefined {
    const { plan, states } = this;
    if (states.stateAt(request) === State.failed)
      return {
        code: "judge_failed",
        message: `The judge gave no verdict. ${states.faultAt(request)?.message ?? ""}`.trim(),
      };
    if (!states.objects(request)) return undefined;
    const { step, round = 0 } = routeOf(plan, request);
    const checks = plan.layout.job.steps[step]?.checks ?? [];
    const say = checks[round]?.say;
    const message = say === undefined || isTemplate(say) ? "The judge said no." : say;
    return { code: "check_failed", message, check: checkNames(checks)[round] };
  }

  #blockedBy(position: number): AnswerFault {
    const { steps } = this.plan.layout;
    const step = position % steps.length;
    const first = leaderOf(this.leaders, position) - step;
    const statusOf = (input: number): RowStatus => this.resolve(first + input).status;
    const cause = StepGraph.of(this.plan.layout)
      .ancestors(step)
      .find((input) => ["failed", "invalid"].includes(statusOf(input)));
    const fact =
      cause === undefined
        ? "A step that it reads has failed."
        : `It needs the step "${steps[cause]?.name}", which ${statusOf(cause) === "failed" ? "failed" : "is invalid"} in this row.`;
    return { code: "input_failed", message: fact };
  }
}
