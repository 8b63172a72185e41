import { inputColumns } from "../../connectors/sinks/columns/joined-rows.ts";
import { resultColumns } from "../../connectors/sinks/columns/result-columns.ts";
import { isTemplatePart, listedColumns } from "../../connectors/sinks/columns/row-key.ts";
import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import { ColumnNames } from "../../definition/column-names.ts";
import { judgesOf, repairRoundsOf } from "../../definition/follow-ups.ts";
import type { Step } from "../../definition/job-schema.ts";
import { createTemplates } from "../../definition/templates.ts";
import type { Json } from "../../json/json.ts";

/** The keys of a step whose templates make its request. */
const TEMPLATE_KEYS = ["system", "prompt", "images", "schema", "input", "params", "examples", "files"] as const;

export function askedTemplates(step: Step): Json {
  return TEMPLATE_KEYS.map((key) => step[key] ?? null) as Json;
}

/** A name that is none of `columns` is given as it was typed, since a JSON row further down may have it. */
export function columnsIn(templates: Json | undefined, columns: string[]): string[] {
  const unknown: string[] = [];
  const compiled = createTemplates(columns, ({ column }) => void (column !== undefined && unknown.push(column)));
  compiled.value(templates ?? null, { dropBlank: false });
  return [...new Set([...compiled.columnsIn(templates), ...unknown])];
}

/** The columns that a later step's templates see. Where the input is an earlier output, its stale results give way. */
export function withResultsFirst(results: string[], columns: string[]): string[] {
  return [...results, ...columns.map((column) => (results.includes(column) ? `previous_${column}` : column))];
}

/** The columns of the input that some templates read, besides `results`. */
export function inputColumnsIn(templates: Json | undefined, columns: string[], results: string[] = []): string[] {
  return columnsIn(templates, withResultsFirst(results, columns)).filter((column) => !results.includes(column));
}

/** The steps' columns that a template may name. A column of the input keeps its name, in whatever case it is typed. */
export function readableResults(layout: ResultLayout): string[] {
  const own = new ColumnNames(inputColumns(layout));
  return layout.steps.flatMap(resultColumns).filter((column) => own.matches(column).length === 0);
}

/** The layout's steps, each with the results that it reads. These references are the whole of the graph. */
export function withReads(layout: ResultLayout): StepLayout[] {
  const results = readableResults(layout);
  return layout.steps.map((step) => {
    const options = layout.job.steps[step.name] as Step;
    // Where the input is an earlier output, a step may read what it gave then.
    const own = resultColumns(step).filter((column) => layout.columns.includes(column));
    const readable = new Set(results.filter((column) => !own.includes(column)));
    const templates = createTemplates(withResultsFirst([...readable], layout.columns), () => {});
    const [asked = [], when = []] = [askedTemplates(options), options.when].map((json) =>
      templates.columnsIn(json).filter((column) => readable.has(column)),
    );
    const ofOthers = (column: string): boolean => readable.has(column) && !resultColumns(step).includes(column);
    const checks = templates.columnsIn(options.checks as Json).filter(ofOthers);
    return {
      ...step,
      ...(asked.length + when.length + checks.length > 0 && { reads: { asked, when, checks } }),
      ...(judgesOf(options).length + repairRoundsOf(options) > 0 && { followsUp: true as const }),
    };
  });
}

/** Which steps read which. A step that reads results is a **later** step, and those that it reads are its inputs. */
export class StepGraph {
  static readonly #known = new WeakMap<ResultLayout, StepGraph>();
  /** By step. */
  readonly inputs: number[][];
  /** The steps, each after its inputs. */
  readonly order: number[] = [];
  /** Each lists steps that read one another. A job that has any cannot be run. */
  readonly cycles: number[][] = [];
  /** Whether some requests can be made only once answers are in. */
  readonly isPipeline: boolean;
  readonly #layout: ResultLayout;
  readonly #stepByColumn: Map<string, number>;

  static of(layout: ResultLayout): StepGraph {
    const graph = StepGraph.#known.get(layout) ?? new StepGraph(layout);
    StepGraph.#known.set(layout, graph);
    return graph;
  }

  private constructor(layout: ResultLayout) {
    const { steps } = layout;
    this.#layout = layout;
    this.#stepByColumn = new Map(steps.flatMap((step, nth) => resultColumns(step).map((column) => [column, nth])));
    this.inputs = steps.map((_, step) => this.stepsOf(this.resultsRead(step)));
    this.isPipeline = steps.some((_, step) => this.growsAsItRuns(step));
    const placed = new Set<number>();
    const place = (step: number, path: number[]): void => {
      if (path.includes(step)) this.cycles.push(path.slice(path.indexOf(step)));
      if (placed.has(step)) return;
      placed.add(step);
      for (const input of this.inputs[step] as number[]) place(input, [...path, step]);
      this.order.push(step);
    };
    for (const step of steps.keys()) place(step, []);
  }

  isLater(step: number): boolean {
    return this.#layout.steps[step]?.reads !== undefined;
  }

  /** Whether the step has requests that are made while the job runs: a later step, or one with rounds or follow-ups. */
  growsAsItRuns(step: number): boolean {
    const { reads, rounds, followsUp } = this.#layout.steps[step] ?? {};
    return Boolean(reads ?? rounds ?? followsUp);
  }

  resultsRead(step: number): string[] {
    const { asked = [], when = [], checks = [] } = this.#layout.steps[step]?.reads ?? {};
    return [...new Set([...asked, ...when, ...checks])];
  }

  /** -1 for a column that no step has. */
  stepOf(column: string): number {
    return this.#stepByColumn.get(column) ?? -1;
  }

  stepsOf(columns: string[]): number[] {
    return [...new Set(columns.map((column) => this.stepOf(column)))].filter((step) => step >= 0);
  }

  /** A step's inputs, and theirs. */
  ancestors(step: number): number[] {
    // The set grows while it is walked.
    const found = new Set(this.inputs[step]);
    for (const input of found) for (const further of this.inputs[input] as number[]) found.add(further);
    return [...found];
  }

  /** The columns of the input that some of a step's templates read. */
  inputColumnsIn(step: number, templates: Json | undefined): string[] {
    const results = this.resultsRead(step);
    return inputColumnsIn(templates, this.#layout.columns, results);
  }

  /** The columns of the input that a step's answer rests on, through other steps too. They tell its rows apart. */
  sourceColumns(step: number): string[] {
    const { job, steps, columns } = this.#layout;
    const optionsOf = (nth: number): Step => job.steps[(steps[nth] as StepLayout).name] as Step;
    const ancestors = this.ancestors(step);
    const read = [step, ...ancestors].flatMap((nth) => this.inputColumnsIn(nth, askedTemplates(optionsOf(nth))));
    const groups = ancestors
      .flatMap((nth) => listedColumns(optionsOf(nth).group_by, columns))
      .flatMap((part) => (isTemplatePart(part, columns) ? columnsIn(part, columns) : part));
    return [...new Set([...read, ...groups])];
  }
}
