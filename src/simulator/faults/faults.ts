import type { Flaw } from "../answers/flaws.ts";
import type { Row } from "../batches/row.ts";
import type { Operation, ProviderName } from "../calls.ts";
import type { SimulatorOptions } from "../options.ts";
import { seededRandom } from "../random.ts";
import { FAULT_NAMES, FAULTS, type FaultName, type FaultSite } from "./fault-table.ts";

export interface FaultOptions extends Flaw {
  /** How often it strikes. Default 1; `Infinity` until `clearFaults`. */
  times?: number;
  /** Strike only a row whose prompt contains this, or a batch that holds such a row. Faults of calls ignore it. */
  match?: string;
  /** The same, for a row that asks this model. */
  model?: string;
  /** Let this many chances pass first. */
  skip?: number;
  provider?: ProviderName;
  /** For a fault that can strike several kinds of call. */
  operation?: Operation;
  /** How long a lasting fault holds, on the simulator's clock; for `rate_limited`, the wait that it asks for. */
  forMs?: number;
}

export interface Fault extends FaultOptions {
  name: FaultName;
}

type ArmedFault = Fault & { times: number; skip: number };

/** One chance for a fault to strike. */
interface Chance {
  site: FaultSite;
  provider: ProviderName;
  /** The rows at stake, if any. */
  rows?: Iterable<Row>;
  /** Narrows the faults to those that the caller can act out. */
  among?: readonly FaultName[];
}

/** The faults waiting to strike, and a count of those that have. */
export class Faults {
  readonly met: Partial<Record<FaultName, number>> = {};
  #armed: ArmedFault[] = [];
  readonly #random: () => number;
  readonly #chaosRate: number;
  readonly #chaosNames: readonly FaultName[];

  constructor(seed: number, chaos: SimulatorOptions["chaos"] = 0) {
    const { rate, faults } = typeof chaos === "number" ? { rate: chaos, faults: undefined } : chaos;
    this.#random = seededRandom(seed + 1);
    this.#chaosRate = rate;
    this.#chaosNames = faults ?? FAULT_NAMES.filter((name) => FAULTS[name].recoverable);
  }

  get idle(): boolean {
    return this.#armed.length === 0 && this.#chaosRate === 0;
  }

  inject(name: FaultName, options: FaultOptions = {}): void {
    if (!Object.hasOwn(FAULTS, name)) throw new RangeError(`There is no fault named "${name}".`);
    const { times = 1, skip = 0 } = options;
    if (times > 0) this.#armed.push({ ...options, name, times, skip });
  }

  clear(): void {
    this.#armed = [];
  }

  /** The one fault, if any, that strikes now. Injected faults go first, in the order given. */
  take(chance: Chance): Fault | undefined {
    return this.#armed.find((fault) => this.#strikes(fault, chance)) ?? this.#drawChaos(chance);
  }

  /** Like `take`, for a site where faults can strike together. */
  takeAll(chance: Chance): Fault[] {
    const taken: Fault[] = this.#armed.filter((fault) => this.#strikes(fault, chance));
    const drawn = this.#drawChaos(chance);
    return drawn ? [...taken, drawn] : taken;
  }

  #strikes(fault: ArmedFault, chance: Chance): boolean {
    if (!canStrike(fault, chance) || fault.skip-- > 0) return false;
    if (--fault.times <= 0) this.#armed = this.#armed.filter((other) => other !== fault);
    this.#count(fault);
    return true;
  }

  #drawChaos(chance: Chance): Fault | undefined {
    if (this.#random() >= this.#chaosRate / (chance.site === "row" ? 10 : 1)) return undefined;
    const names = this.#chaosNames.filter((name) => canStrike({ name }, chance));
    const name = names[Math.floor(this.#random() * names.length)];
    return name && this.#count({ name });
  }

  #count(fault: Fault): Fault {
    this.met[fault.name] = (this.met[fault.name] ?? 0) + 1;
    return fault;
  }
}

function canStrike(fault: Fault, { site, provider, rows, among }: Chance): boolean {
  const { sites, providers, rowKind } = FAULTS[fault.name];
  if (!sites.includes(site) || (fault.operation ?? site) !== site || among?.includes(fault.name) === false)
    return false;
  if (providers?.includes(provider) === false || (fault.provider ?? provider) !== provider) return false;
  if (!rows) return true;
  for (const row of rows) {
    const { kind, model } = row.task;
    if (fault.name === "judge_objects" && !(row.task.kind === "text" && row.task.schemaJson?.includes('"passes"')))
      continue;
    if ((rowKind ?? kind) === kind && (fault.model ?? model) === model && row.prompt.includes(fault.match ?? ""))
      return true;
  }
  return false;
}
