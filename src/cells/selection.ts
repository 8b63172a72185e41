import type { StepLayout } from "../connectors/sinks/job-results.ts";
import type { Counts, ErrorCount, RunSettings } from "../ledger/jobs/job-setup.ts";
import { StepGraph } from "../plan/pipeline/step-graph.ts";
import { cellCount, type Plan, routeOf } from "../plan/plan.ts";
import { Made } from "../plan/requests/request-chains.ts";
import { type RequestStates, State } from "../plan/requests/request-states.ts";
import { Field } from "../plan/requests/request-table.ts";
import { leaderOf } from "../plan/snapshot/row-identities.ts";
import type { Cells } from "./cells.ts";
import { Gate } from "./pipeline/gates.ts";
import { isRedoWaiting } from "./pipeline/made-requests.ts";

/** `count` of `from`, evenly spaced, starting with the first. */
export function spread<T>(from: ArrayLike<T>, count: number): T[] {
  const taken = Math.min(count, from.length);
  return Array.from({ length: taken }, (_, step) => from[Math.floor((step * from.length) / taken)] as T);
}

/** The indexes of a sample's rows, taken among those that make a request: a group gives one. Nothing for a full run. */
function sampleRows({ plan, leaders }: Cells, size: number): number[] | undefined {
  if (size === 0) return undefined;
  const steps = plan.layout.steps.length;
  const rows = new Uint32Array(plan.rowCount);
  let count = 0;
  for (let position = 0; position < cellCount(plan); position++) {
    const index = Math.floor(position / steps);
    if (leaders?.[position]) continue;
    if (plan.requests.isRequest(position) && (count === 0 || rows[count - 1] !== index)) rows[count++] = index;
  }
  return spread(rows.subarray(0, count), size);
}

const STATUSES = ["done", "failed", "pending", "skipped", "invalid", "blocked"] as const;
const FAILED_REDO = STATUSES.length;

interface Tally {
  counts: Counts;
  /** The same, with the rows of a group counted once. So they are in `errors`. */
  groupedCounts: Counts;
  /** For each step, with the rows of a group counted once. */
  stepCounts: Counts[];
  errors: ErrorCount[];
  /** Cells whose latest request has not settled. One that is being redone is among them, and counts as done. */
  waiting: number;
  /** Among the chosen rows. */
  failedRedos: number;
}

const NO_ROUTES: number[] = [];

/** By route. Each list is ascending. */
interface Work {
  /** The distinct requests that may be sent, by owner. */
  requests: Uint32Array[];
  /** How many more may follow once other answers are in. */
  awaited: Uint32Array;
  /** How many cells are ready for their next request. */
  ready: number;
}

/** The cells that a run is about, and where their latest requests stand. */
export class Selection {
  readonly cells: Cells;
  readonly plan: Plan;
  readonly states: RequestStates;
  readonly scope: Pick<RunSettings, "sample" | "only">;
  /** Absent when all rows are selected. */
  readonly rows: number[] | undefined;
  readonly #chosenRows: Set<number> | undefined;
  readonly #chosenStep: number;
  /** In a pipeline that is run in part, by leader: the cells whose requests may be sent. */
  readonly #reached: Uint8Array | undefined;
  #listed: { version: number; work: Work } | undefined;
  /** By route. A job is woken far more often than its requests change. */
  readonly #pending: { revision: number; found: Uint32Array }[] = [];
  #failedChecks: { version: number; owners: Uint32Array[] } | undefined;
  #tallied: { version: number; tally: Tally } | undefined;

  constructor(cells: Cells, { sample, only }: Pick<RunSettings, "sample" | "only">) {
    const { plan, states } = cells;
    this.cells = cells;
    this.plan = plan;
    this.states = states;
    this.scope = { sample, only };
    this.rows = sampleRows(cells, sample);
    this.#chosenRows = only?.rows && new Set(only.rows);
    this.#chosenStep = plan.layout.steps.findIndex(({ name }) => name === only?.step);

    this.#reached =
      cells.gates && (this.rows || only) ? this.#reach(only !== undefined && !only.isComparison) : undefined;
  }

  get rowCount(): number {
    return this.rows?.length ?? this.plan.rowCount;
  }

  /** In order, the position of each cell that the run was asked for, and that has requests. */
  eachChosen(visit: (position: number) => void): void {
    this.#eachCell((position) => {
      if (this.plan.requests.isRequest(position) && this.#isChosen(position)) visit(position);
    });
  }

  /** In order, the position of each cell whose latest request this run may send. */
  eachSendable(visit: (position: number) => void): void {
    const reached = this.#reached;
    if (!reached) this.eachChosen(visit);
    for (let position = 0; position < (reached?.length ?? 0); position++)
      if (reached?.[leaderOf(this.cells.leaders, position)] && this.plan.requests.isRequest(position)) visit(position);
  }

  /** The owner of the request that a cell may send or has sent, or -1. None is sent while its inputs may yet change. */
  requestAt(position: number): number {
    const asked = this.cells.askedAt(position);
    if (asked < 0 || (this.cells.gates?.isHeld(position) && this.states.stateAt(asked) !== State.open)) return -1;
    return this.states.ownerOf(asked);
  }

  /** How many more requests a cell may need, which cannot be sent yet. A group's are counted with its leader. */
  awaitedAt(position: number): number {
    const { cells, plan, states } = this;
    if (!cells.gates || cells.leaders?.[position] || cells.isPinned(position)) return 0;
    const { rounds = 1 } = plan.layout.steps[position % plan.layout.steps.length] as StepLayout;
    const gate = cells.gates.at(position);
    if (cells.gates.isHeld(position) || gate === Gate.ready || gate === Gate.pending) return rounds;
    if (gate === Gate.blocked) return this.#mayBeUnblocked(position) ? rounds : 0;
    const asked = rounds > 1 ? cells.askedAt(position) : -1;
    if (
      asked < 0 ||
      routeOf(plan, asked).origin === "judge" ||
      !(states.stateAt(asked) <= State.open || states.isUnfinished(asked))
    )
      return 0;
    const before = plan.chains.before(asked);
    return Math.max(Number(states.isUnfinished(asked)), rounds - (before >= 0 && states.isUnfinished(before) ? 2 : 1));
  }

  /** The routes of the judges and repairs that a cell may yet need. */
  followUpsAt(position: number): number[] {
    const { cells, plan } = this;
    if (
      !cells.followUps ||
      cells.leaders?.[position] ||
      cells.isPinned(position) ||
      !plan.layout.steps[position % plan.layout.steps.length]?.followsUp
    )
      return NO_ROUTES;
    const isHeld = cells.gates?.isHeld(position);
    if (!isHeld && cells.resolve(position).latest > State.open) return NO_ROUTES;
    return cells.followUps.routesAhead(position, isHeld ? -1 : cells.askedAt(position));
  }

  /** The record that stands for a cell's awaited requests: its placeholder, or the redo that waits. */
  placeholderAt(position: number): number {
    return isRedoWaiting(this.cells, position) ? this.plan.chains.latest(position) : position;
  }

  requestsOf(route: number): Uint32Array {
    return this.#work.requests[route] as Uint32Array;
  }

  awaitedCount(route: number): number {
    return this.#work.awaited[route] as number;
  }

  /** A placeholder for each of those. */
  awaitedOf(route: number): Uint32Array {
    const placeholders = new Uint32Array(this.awaitedCount(route));
    let filled = 0;
    if (placeholders.length > 0) {
      this.eachSendable((position) => {
        if (this.followUpsAt(position).includes(route)) placeholders[filled++] = position;
        const placeholder = this.placeholderAt(position);
        if (this.plan.requests.get(placeholder, Field.route) !== route) return;
        for (let left = this.awaitedAt(position); left > 0; left--) placeholders[filled++] = placeholder;
      });
    }
    return placeholders;
  }

  /** Whether the run is about a route at all. */
  uses(route: number): boolean {
    return this.requestsOf(route).length + this.awaitedCount(route) > 0;
  }

  get readyCount(): number {
    return this.#work.ready;
  }

  /** A route's requests that are in `state`, ascending. The caller must not change the list. */
  requestsIn(route: number, state: State): Uint32Array {
    const states = this.states.state;
    const revision = this.#revision;
    const known = state === State.pending ? this.#pending[route] : undefined;
    if (known?.revision === revision) return known.found;
    const found = thoseIn(this.requestsOf(route), states, state);
    if (state === State.pending) this.#pending[route] = { revision, found };
    return found;
  }

  /** A route's requests that are done, with an answer that fails a check, by owner. */
  failedChecksOf(route: number): Uint32Array {
    const { cells, plan } = this;
    if (!cells.hasFailedChecks && !cells.followUps) return new Uint32Array();
    if (this.#failedChecks?.version !== cells.version) {
      const hasFailed = new Uint8Array(plan.requests.length);
      this.eachSendable((position) => {
        const request = this.requestAt(position);
        const isAnswered = request >= 0 && this.states.stateAt(request) === State.done;
        if (isAnswered && cells.resolve(position).latest === State.failed) hasFailed[request] = 1;
      });
      this.#failedChecks = { version: cells.version, owners: byRoute(plan, hasFailed) };
    }
    return this.#failedChecks.owners[route] as Uint32Array;
  }

  hasAny(state: State): boolean {
    return this.#work.requests.some((requests) => requests.some((owner) => this.states.state[owner] === state));
  }

  tally(): Tally {
    // A claim changes no count.
    const { version } = this.cells;
    if (this.#tallied?.version !== version) this.#tallied = { version, tally: this.#count() };
    return this.#tallied.tally;
  }

  get #revision(): number {
    return this.states.revision + this.states.damageChanges + this.#workVersion;
  }

  /** Only a pipeline's answers and a person's decisions change the work. */
  get #workVersion(): number {
    return this.cells.gates ? this.cells.version : (this.cells.pins?.seen ?? 0);
  }

  get #work(): Work {
    const version = this.#workVersion;
    if (this.#listed?.version !== version) this.#listed = { version, work: this.#list() };
    return this.#listed.work;
  }

  #list(): Work {
    const { cells, plan } = this;
    const isListed = new Uint8Array(plan.requests.length);
    const awaited = new Uint32Array(plan.routes.length);
    let ready = 0;
    this.eachSendable((position) => {
      const owner = this.requestAt(position);
      if (owner >= 0) isListed[owner] = 1;
      if (!cells.gates) return;
      const count = this.awaitedAt(position);
      if (count > 0) (awaited[plan.requests.get(this.placeholderAt(position), Field.route)] as number) += count;
      for (const route of this.followUpsAt(position)) (awaited[route] as number)++;
      if ((count > 0 || cells.followUps) && !cells.leaders?.[position] && cells.isReady(position)) ready++;
    });
    return { requests: byRoute(plan, isListed), awaited, ready };
  }

  /** An input whose redo has failed falls back on its own request, which a row that shares it may be about to buy. */
  #mayBeUnblocked(position: number): boolean {
    const { layout, chains } = this.plan;
    const step = position % layout.steps.length;
    return StepGraph.of(layout)
      .ancestors(step)
      .some((input) => {
        const cell = position - step + input;
        if (!routeOf(this.plan, cell)?.options.share_identical || this.cells.resolve(cell).status !== "failed")
          return false;
        const isSent = (request: number): boolean =>
          chains.haveSame(Made.sources, request, chains.latest(cell)) && this.states.stateAt(request) <= State.open;
        return chains.of(cell).some(isSent);
      });
  }

  /** A retry renews what rests on the cells that it chose. A sample's row needs the row that its group is asked from. */
  #reach(isRetry: boolean): Uint8Array {
    const { plan, leaders } = this.cells;
    const { order, inputs } = StepGraph.of(plan.layout);
    const reached = new Uint8Array(cellCount(plan));
    const inputsAt = (position: number): number[] => {
      const step = position % order.length;
      return (inputs[step] as number[]).map((input) => leaderOf(leaders, leaderOf(leaders, position) - step + input));
    };
    this.eachChosen((position) => {
      reached[leaderOf(leaders, position)] = 1;
    });
    for (const step of isRetry ? order : order.toReversed()) {
      for (let row = 0; row < (isRetry ? this.rowCount : plan.rowCount); row++) {
        const position = ((isRetry ? this.rows?.[row] : undefined) ?? row) * order.length + step;
        if (isRetry && inputsAt(position).some((input) => reached[input])) reached[leaderOf(leaders, position)] = 1;
        else if (!isRetry && reached[position]) for (const input of inputsAt(position)) reached[input] = 1;
      }
    }
    return reached;
  }

  #eachCell(visit: (position: number) => void): void {
    const steps = this.plan.layout.steps.length;
    for (let nth = 0; nth < this.rowCount; nth++) {
      const first = (this.rows?.[nth] ?? nth) * steps;
      for (let position = first; position < first + steps; position++) visit(position);
    }
  }

  #isChosen(position: number): boolean {
    const steps = this.plan.layout.steps.length;
    if (this.#chosenRows?.has(Math.floor(position / steps)) === false) return false;
    return this.#chosenStep < 0 || position % steps === this.#chosenStep;
  }

  #count(): Tally {
    const ofRows = new Uint32Array(STATUSES.length);
    const ofSteps = this.plan.layout.steps.map(() => new Uint32Array(STATUSES.length));
    let [waiting, failedRedos] = [0, 0];
    const errors = new Map<string, ErrorCount>();
    const { leaders } = this.cells;
    /** By leader, a bit for each status that its group has been counted under, and one for its failed redo. */
    const counted = leaders && new Uint8Array(leaders.length);
    const isFirst = (position: number, kind: number): boolean => {
      if (!counted) return true;
      const leader = leaderOf(leaders, position);
      const bits = counted[leader] as number;
      counted[leader] = bits | (1 << kind);
      return (bits & (1 << kind)) === 0;
    };
    this.#eachCell((position) => {
      const { status, latest } = this.cells.resolve(position);
      if (latest === State.pending || latest === State.open) waiting++;
      const kind = STATUSES.indexOf(status);
      const isNew = isFirst(position, kind);
      (ofRows[kind] as number)++;
      if (isNew) ((ofSteps[position % ofSteps.length] as Uint32Array)[kind] as number)++;
      if (status === "done") {
        if (latest !== State.failed || !this.#chosenRows || !this.#isChosen(position)) return;
        if (!isFirst(position, FAILED_REDO)) return;
        failedRedos++;
      } else if (!isNew || (status !== "failed" && status !== "invalid")) return;
      const fault = this.cells.faultAt(position);
      const { code = "", check, remedy } = fault ?? {};
      const key = check === undefined ? code : `${code} ${check}`;
      const error = errors.get(key) ?? {
        code,
        ...(check && { check }),
        message: fault?.message ?? "",
        count: 0,
        ...(remedy && { remedy }),
      };
      errors.set(key, error);
      error.count++;
    });
    const commonestFirst = [...errors.values()].sort((a, b) => b.count - a.count);
    const ofGroups = ofRows.map((_, kind) => ofSteps.reduce((sum, counts) => sum + (counts[kind] as number), 0));
    return {
      counts: named(ofRows),
      groupedCounts: named(ofGroups),
      stepCounts: ofSteps.map(named),
      errors: commonestFirst,
      waiting,
      failedRedos,
    };
  }
}

function named([done = 0, failed = 0, pending = 0, skipped = 0, invalid = 0, blocked = 0]: Uint32Array): Counts {
  return { done, failed, pending, skipped, invalid, blocked };
}

function byRoute({ routes, requests }: Plan, isListed: Uint8Array): Uint32Array[] {
  const counts = new Uint32Array(routes.length);
  for (let owner = 0; owner < isListed.length; owner++)
    if (isListed[owner]) (counts[requests.get(owner, Field.route)] as number)++;
  const lists = [...counts].map((count) => new Uint32Array(count));
  counts.fill(0);
  for (let owner = 0; owner < isListed.length; owner++) {
    if (!isListed[owner]) continue;
    const route = requests.get(owner, Field.route);
    (lists[route] as Uint32Array)[(counts[route] as number)++] = owner;
  }
  return lists;
}

/** Batches take requests in order, so those in one state are mostly an unbroken run, which needs no copy. */
function thoseIn(requests: Uint32Array, states: Uint8Array, state: State): Uint32Array {
  let [count, first, end] = [0, 0, 0];
  for (let next = 0; next < requests.length; next++) {
    if (states[requests[next] as number] !== state) continue;
    if (count++ === 0) first = next;
    end = next + 1;
  }
  if (end - first === count) return requests.subarray(first, end);
  const found = new Uint32Array(count);
  for (let next = first, filled = 0; filled < count; next++)
    if (states[requests[next] as number] === state) found[filled++] = requests[next] as number;
  return found;
}
