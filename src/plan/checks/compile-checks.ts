import type { Cell } from "../../connectors/formats/table.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { compileOutput, type OutputTemplate } from "../../connectors/sinks/columns/output-templates.ts";
import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import { type CheckKind, checkNames, kindsOf } from "../../definition/checks/check-names.ts";
import type { Check } from "../../definition/job-schema.ts";
import { isTemplate } from "../../definition/liquid/scan-template.ts";
import type { Problem } from "../../problems/problem.ts";

/** One of a step's checks. Its templates are over the cells of `joinedColumns`. */
export interface CompiledCheck {
  written: Check;
  name: string;
  /** Absent for a check that has none. */
  kind: CheckKind | undefined;
  /** What its kind is given, as plain texts and as templates. */
  texts: string[];
  templates: OutputTemplate<string>[];
  that: OutputTemplate<boolean> | undefined;
  say: OutputTemplate<string> | undefined;
  /** All of those templates. */
  all: OutputTemplate<unknown>[];
  problems: Problem[];
}

export function compileChecks(layout: ResultLayout, step: number): CompiledCheck[] {
  const checks = layout.job.steps[(layout.steps[step] as StepLayout).name]?.checks ?? [];
  const names = checkNames(checks);
  return checks.map((written, at) => {
    const given = [written.contains, written.numbers_from, written.banned, written.judge].flatMap((each) => each ?? []);
    const sources = [...given.filter(isTemplate), ...(written.say === undefined ? [] : [written.say])];
    const columns = Object.fromEntries(sources.entries());
    const compiled = compileOutput(layout, { path: "", columns, when: written.that });
    const templates = compiled.columns.map((each) => ({
      ...each,
      render: (cells: Cell[]) => cellText(each.render(cells)),
    }));
    const all = compiled.when ? [...templates, compiled.when] : [...templates];
    const say = written.say === undefined ? undefined : templates.pop();
    return {
      written,
      name: names[at] as string,
      kind: kindsOf(written)[0],
      texts: given.filter((text) => !isTemplate(text)),
      templates,
      that: compiled.when,
      say,
      all,
      problems: compiled.problems,
    };
  });
}
