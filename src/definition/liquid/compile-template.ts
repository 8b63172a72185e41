import { type Cell, cellText } from "../../connectors/formats/table.ts";
import type { Json } from "../../json/json.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { ColumnNames, TemplateProblem } from "../column-names.ts";
import { liquidEngine } from "./engine.ts";
import { type Expression, variableName } from "./read-expression.ts";
import { withRowContext } from "./row-context.ts";
import { type Part, type ScannedTemplate, scanTemplate } from "./scan-template.ts";
import { textOf } from "./values.ts";

interface CompiledTemplate {
  text(cells: Cell[]): string;
  /** For a template that is one output with a filter that gives a type. */
  typed?(cells: Cell[]): Json | undefined;
}

const TYPING_FILTERS = ["number", "boolean", "parse_json"];
const BLANK: CompiledTemplate = { text: () => "" };

export function compileTemplate(
  template: string,
  names: ColumnNames,
  report: (problem: TemplateProblem) => void,
): CompiledTemplate {
  const problems = new Map<string, TemplateProblem>();
  const note = (problem: TemplateProblem): void => void problems.set(problem.message, problem);
  const scanned = scanTemplate(template, names, note);
  for (const part of scanned.parts) if (part.kind !== "text") checkFilters(part, note);
  let compiled = BLANK;
  // Unknown columns leave the tags whole, so Liquid can still say whether they pair up.
  if ([...problems.values()].every((problem) => problem.column !== undefined)) {
    try {
      const hasTags = scanned.parts.some((part) => part.kind === "tag");
      compiled = hasTags ? withTags(scanned, names.columns) : concatenated(scanned, names.columns);
    } catch (error) {
      note({ code: "invalid_template", message: inUsersWords(error as Error, scanned, names.columns) });
    }
  }
  for (const problem of problems.values()) report(problem);
  return problems.size === 0 ? compiled : BLANK;
}

function checkFilters({ source, filters }: Expression, report: (problem: TemplateProblem) => void): void {
  for (const filter of filters) {
    const known = Object.keys(liquidEngine().liquid.filters);
    if (filter === "sample" || (filter.startsWith("date") && /["'](now|today)["'] \|\s*date/.test(source))) {
      const what = filter === "sample" ? "sample" : "The current date";
      const message = `${what} differs from run to run, so each run would pay for every row again. Use a column or a fixed value.`;
      report({ code: "unstable_filter", message });
    } else if (!known.includes(filter)) {
      report({ code: "unknown_filter", message: `There is no filter "${filter}".${didYouMean(filter, known)}` });
    }
  }
}

/** Without tags, Liquid's renderer is not needed: only the outputs with filters go through it, one by one. */
function concatenated(scanned: ScannedTemplate, columns: string[]): CompiledTemplate {
  const { parts, constants } = scanned;
  let opening = "";
  const outputs: { column: number; evaluate?: (cells: Cell[]) => unknown; after: string; types: boolean }[] = [];
  for (const part of parts) {
    const last = outputs.at(-1);
    if (part.kind === "output") {
      const constant = constants.get(part.column ?? -1);
      const evaluate =
        part.column === undefined ? evaluator(part.source, scanned, columns) : constant && (() => constant.read().text);
      const types = part.filters.some((filter) => TYPING_FILTERS.includes(filter));
      outputs.push({ column: part.column ?? -1, evaluate, after: "", types });
    } else if (part.kind === "text") {
      if (last) last.after += part.text;
      else opening += part.text;
    }
  }
  const only = outputs.length === 1 ? outputs[0] : undefined;
  return {
    typed:
      only?.types && `${opening}${only.after}`.trim() === "" ? (only.evaluate as CompiledTemplate["typed"]) : undefined,
    text(cells: Cell[]): string {
      let text = opening;
      for (const { column, evaluate, after } of outputs) {
        text += (evaluate ? textOf(evaluate(cells)) : cellText(cells[column])) + after;
      }
      return text;
    },
  };
}

function evaluator(
  source: string,
  { references, constants }: ScannedTemplate,
  columns: string[],
): (cells: Cell[]) => unknown {
  const { library, liquid } = liquidEngine();
  const value = new library.Value(source, liquid);
  const words = new Set(source.split(/\W/));
  const used = [...references.entries()].filter(([number]) => words.has(variableName(number)));
  return withRowContext(used, constants, columns, false, (context) =>
    library.toValue(library.toValueSync(value.value(context, false))),
  );
}

function withTags({ parts, references, constants }: ScannedTemplate, columns: string[]): CompiledTemplate {
  const { library, liquid } = liquidEngine();
  const parsed = liquid.parse(parts.map(liquidSource).join(""));
  return {
    text: withRowContext([...references.entries()], constants, columns, true, (context) =>
      library.toValueSync(liquid.renderer.renderTemplates(parsed, context)),
    ),
  };
}

function liquidSource(part: Part): string {
  if (part.kind === "text") return part.text.includes("{") ? `{% raw %}${part.text}{% endraw %}` : part.text;
  return part.kind === "tag" ? `{% ${part.source} %}` : `{{ ${part.source} }}`;
}

function inUsersWords(error: Error, { references, constants }: ScannedTemplate, columns: string[]): string {
  const names = new Map(
    references.map(({ column }, number) => [variableName(number), columns[column] ?? constants.get(column)?.name]),
  );
  const fact = error.message.replace(/, line:\d+, col:\d+$/, "").replace(/\w+/g, (word) => names.get(word) ?? word);
  return `The template is not valid Liquid: ${fact}.`;
}
