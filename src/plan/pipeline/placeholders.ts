import { hash } from "node:crypto";
import type { Cell } from "../../connectors/formats/table.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { jsonCell, valueColumns } from "../../connectors/sinks/columns/result-columns.ts";
import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import type { TemplateProblem } from "../../definition/column-names.ts";
import { ColumnNames, foldName } from "../../definition/column-names.ts";
import type { Step } from "../../definition/job-schema.ts";
import { normalText } from "../../definition/normal-text.ts";
import { bareSchema, lowerCaseType } from "../../definition/schema-forms.ts";
import { TemplateError } from "../../definition/template-error.ts";
import type { Templates } from "../../definition/templates.ts";
import { createTemplates } from "../../definition/templates.ts";
import type { Json } from "../../json/json.ts";
import { isJsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { MEDIA_REFERENCE } from "../../media/media-file.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { isPicture } from "./check-graph.ts";
import { askedTemplates, StepGraph, withResultsFirst } from "./step-graph.ts";

/** For a text. It is a URL, so that it also passes where a result names an image. */
export const SOME_TEXT = "https://example.com/result";
const SOME_PICTURE: MediaFile = { name: `${"0".repeat(32)}.png`, mediaType: "image/png", bytes: 1_500_000 };
const OF_TYPE: Record<string, Json> = { number: 1, integer: 1, boolean: true, array: [SOME_TEXT], object: {} };

/**
 * Before its inputs are in, a later step is rendered with made-up results. That **placeholder** is never sent. It
 * finds what is wrong with the row's own cells, keeps its local images, and gives the estimate a size.
 */
export class Placeholders {
  /** Over the step's results and then the input's columns. */
  readonly templates: Templates;
  /** The inputs whose being skipped is known from the row alone, and skips this step. */
  readonly skipsWith: number[];
  readonly #results: Cell[];
  readonly #resultNames: string[];
  readonly #question: string;
  readonly #sources: { name: string; column: number }[];

  constructor(layout: ResultLayout, step: number, columns: string[], report: (problem: TemplateProblem) => void) {
    const graph = StepGraph.of(layout);
    const optionsOf = (nth: number): Step => layout.job.steps[(layout.steps[nth] as StepLayout).name] as Step;
    const options = optionsOf(step);
    const when = layout.steps[step]?.reads?.when.length ? options.when : undefined;
    this.#resultNames = graph.resultsRead(step);
    this.#results = this.#resultNames.map((column) => madeUp(layout, column));
    this.templates = this.#forgiving(createTemplates(withResultsFirst(this.#resultNames, columns), report));
    // A row that its own `when` skips still gets the answer of its group.
    const inputs = (graph.inputs[step] as number[]).filter((input) => optionsOf(input).group_by === undefined);
    this.skipsWith = options.when === undefined ? inputs : [];
    this.#question = hash("sha256", normalText(stringifyJson([askedTemplates(options), when ?? null], "sorted")));
    const names = new ColumnNames(columns);
    this.#sources = [...graph.sourceColumns(step), ...graph.inputColumnsIn(step, when)]
      .map((name) => ({ name: foldName(name), column: names.matches(name)[0] ?? -1 }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** What `templates` take. */
  withResults(cells: Cell[]): Cell[] {
    return this.#results.concat(cells);
  }

  readsResults(templates: Json): boolean {
    return this.templates.columnsIn(templates).some((column) => this.#resultNames.includes(column));
  }

  /**
   * What a placeholder's fingerprint covers besides its body. Made-up results may leave a branch of a template
   * untaken, and they are the same for rows whose real ones will differ.
   */
  identityOf(cells: Cell[]): string {
    let identity = this.#question;
    for (const { name, column } of this.#sources) {
      const value = normalText(cellText(cells[column]));
      if (value !== "") identity += `${name}\0${value}\0`;
    }
    return identity;
  }

  /** A made-up result may not suit a filter that the real one will, so only the row's own faults are thrown. */
  #forgiving(templates: Templates): Templates {
    const forgive = <Value>(
      json: Json,
      render: (cells: Cell[]) => Value,
      instead: Value,
    ): ((cells: Cell[]) => Value) => {
      if (!templates.columnsIn(json).some((column) => this.#resultNames.includes(column))) return render;
      return (cells) => {
        try {
          return render(cells);
        } catch (error) {
          if (!(error instanceof TemplateError)) throw error;
          const isOwn = cells.findIndex((cell) => cellText(cell) === error.text) >= this.#results.length;
          if (isOwn) throw error;
          return instead;
        }
      };
    };
    return {
      ...templates,
      text: (template) => forgive(template, templates.text(template), template),
      value: (json, options) => forgive(json, templates.value(json, options), undefined),
    };
  }
}

/** The file for a source that is made up, or nothing for one of the row's own. */
export function madeUpFile(source: string): MediaFile | undefined {
  if (source === MEDIA_REFERENCE + SOME_PICTURE.name) return SOME_PICTURE;
  if (!source.toLowerCase().includes(SOME_TEXT)) return undefined;
  throw new RowmillError(
    "path_from_result",
    "A result cannot be part of a local file's path. Name the file in a column, or give a URL.",
  );
}

function madeUp(layout: ResultLayout, column: string): Cell {
  if (isPicture(layout, column)) return MEDIA_REFERENCE + SOME_PICTURE.name;
  const step = layout.steps[StepGraph.of(layout).stepOf(column)] as StepLayout;
  if (column === `${step.name}_status`) return "done";
  const { properties } = bareSchema(layout.job.steps[step.name]?.schema ?? {});
  const field = isJsonObject(properties)
    ? properties[step.fields?.[valueColumns(step).indexOf(column)] ?? ""]
    : undefined;
  const [type] = [isJsonObject(field) ? lowerCaseType(field.type ?? "") : ""].flat();
  return jsonCell(OF_TYPE[String(type)] ?? SOME_TEXT);
}
