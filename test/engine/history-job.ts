import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Job, JobStatus, Step } from "../../src/index.ts";
import { type Below, definitionOf, type HistoryStep, inputsOf } from "./history-steps.ts";

/** `label` is unique, and no step reads it. */
export interface Row {
  label: string;
  name: string;
}

/** Few, so that rows and jobs often make the same request. */
const NAMES = ["mug", "lamp", "stool", "vase", "rug", "clock"];

/** One job of a history, as its user has it: a file of rows, and a definition. */
export class HistoryJob {
  readonly input: string;
  /** The header of the labels: SKU is named like an id, and Label is not. */
  readonly labelColumn: string;
  readonly hasKey: boolean;
  readonly sharesIdentical: boolean;
  /** Each comes after its inputs. */
  steps: HistoryStep[];
  rows: Row[];
  budgetUsd: number | undefined;
  /** What its last command gave, unless that crashed. */
  status: JobStatus | undefined;
  readonly #deleted: Row[] = [];
  readonly #folder: string;
  readonly #settingsFor: (step: HistoryStep) => Step;
  /** Whether the job names its steps last first. */
  readonly #isReversed: boolean;
  readonly #below: Below;
  #made = 0;

  constructor(
    folder: string,
    input: string,
    steps: HistoryStep[],
    settingsFor: (step: HistoryStep) => Step,
    below: Below,
    mustHaveKey = false,
  ) {
    this.#folder = folder;
    this.#settingsFor = settingsFor;
    this.#below = below;
    this.input = input;
    this.labelColumn = mustHaveKey || below(3) ? "SKU" : "Label";
    this.hasKey = mustHaveKey || (this.labelColumn === "SKU" && below(3) > 0);
    this.sharesIdentical = below(6) === 0;
    this.steps = steps;
    this.#isReversed = this.isPipeline && below(4) === 0;
    const count = 3 + below(steps.length > 1 ? 2 : 5);
    this.rows = Array.from({ length: count }, () => ({ label: `r${this.#made++}`, name: this.#commonName() }));
    this.#save();
  }

  get isPipeline(): boolean {
    return this.steps.some((step) => inputsOf(step).length > 0);
  }

  get target(): Job {
    const steps = this.steps.map((step, index) => [
      `step${index}`,
      { ...this.#settingsFor(step), ...definitionOf(step), share_identical: this.sharesIdentical },
    ]);
    if (this.#isReversed) steps.reverse();
    return { input: this.input, key: this.hasKey ? "SKU" : undefined, steps: Object.fromEntries(steps) };
  }

  /** What `--rows` takes for a row. */
  addressOf(row: Row): string {
    return this.hasKey ? row.label : String(this.rows.indexOf(row) + 2);
  }

  /** Edits, adds, deletes or brings back a row, or sorts them, and says which. */
  changeFile(): string {
    const place = this.#below(this.rows.length);
    const change = this.#below(6);
    if (change < 2) this.rows[place] = { label: (this.rows[place] as Row).label, name: this.#newName() };
    else if (change === 2 && this.rows.length > 1) this.#deleted.push(...this.rows.splice(place, 1));
    else if (change < 5)
      this.rows.splice(place, 0, this.#deleted.pop() ?? { label: `r${this.#made++}`, name: this.#newName() });
    if (change === 5 || this.#below(2)) this.rows = [...this.rows.splice(place), ...this.rows].reverse();
    this.#save();
    return this.toString();
  }

  sortFile(): string {
    this.rows.reverse();
    this.#save();
    return this.toString();
  }

  toString(): string {
    const identity = this.hasKey ? "key" : `no key, ${this.labelColumn}`;
    const rows = this.rows.map(({ label, name }) => `${label}=${name}`).join(" ");
    const steps = this.steps.map((step) => {
      const { prompt, schema, when } = definitionOf(step);
      return [step.provider, prompt, schema && "schema", when].filter(Boolean).join(" ");
    });
    return `${this.input} (${identity}${this.sharesIdentical ? ", share_identical" : ""}; ${steps.join("; ")}): ${rows}`;
  }

  #commonName(): string {
    return NAMES[this.#below(NAMES.length)] as string;
  }

  /** With no id, a new row with the name of one that left is that row, changed in a column that no step reads. */
  #newName(): string {
    return this.labelColumn === "SKU" && this.#below(2) ? this.#commonName() : `edit ${this.#made++}`;
  }

  #save(): void {
    const lines = this.rows.map(({ label, name }) => `${label},${name}\n`);
    writeFileSync(join(this.#folder, this.input), `${this.labelColumn},Name\n${lines.join("")}`);
  }
}
