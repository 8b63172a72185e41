import type { Context } from "liquidjs";
import { type Cell, cellText } from "../../connectors/formats/table.ts";
import { TemplateError } from "../template-error.ts";
import type { Constant } from "./constants.ts";
import { liquidEngine } from "./engine.ts";
import { type Reference, variableName } from "./read-expression.ts";
import { cellValue } from "./values.ts";

// Work is counted and not timed, so that a row's fate does not depend on the machine's load.
const MAX_STEPS = 200_000;
const MAX_CHARACTERS = 5_000_000;
const CHARACTERS_PER_CELL_CHARACTER = 20;
/** A template that is over its limit for this many rows running is not tried on the rest, which could take hours. */
const MAX_RUNAWAY_ROWS = 20;

type Limits = ConstructorParameters<typeof Context>[3];

const READERS = { text: cellText, value: cellValue };

class Allowance {
  left = 0;

  use(amount: number): void {
    if (amount > 0) this.left -= amount;
    if (this.left < 0) throw overLimit();
  }

  /** Liquid calls this for each tag, output and turn of a loop. */
  check(): void {
    this.use(1);
  }
}

function overLimit(): TemplateError {
  const limits = `${MAX_STEPS} steps or ${MAX_CHARACTERS} characters`;
  return new TemplateError("template_limit", `The template takes more than ${limits} for one row. Check its loops.`);
}

/**
 * Gives `render` a Liquid context that holds a row, and turns whatever it throws into a
 * `TemplateError` that names the column. `references` keeps each variable's number.
 */
export function withRowContext<Result>(
  references: [number, Reference][],
  constants: Map<number, Constant>,
  columns: string[],
  keepsState: boolean,
  render: (context: Context) => Result,
): (cells: Cell[]) => Result {
  const { CellContext, liquid } = liquidEngine();
  const scope: Record<string, unknown> = {};
  const steps = new Allowance();
  const characters = new Allowance();
  const limits = { renderLimit: steps, memoryLimit: characters, liquid } as unknown as Limits;
  const newContext = (): Context => new CellContext(scope, liquid.options, { sync: true }, limits);
  const shared = newContext();
  const named = references.map(([number, { column, as }]) => ({
    name: variableName(number),
    column,
    as,
    read: READERS[as],
  }));
  const variables = named.filter(({ column }) => !constants.has(column));
  let constantsSize = 0;
  for (const { name, column, as } of named) {
    const constant = constants.get(column);
    if (!constant) continue;
    constantsSize += constant.json.length;
    // Many templates are compiled only to be checked, and those parse no table.
    Object.defineProperty(scope, name, { enumerable: true, get: () => constant.read()[as] });
  }
  let runawayRows = 0;

  return (cells) => {
    if (runawayRows >= MAX_RUNAWAY_ROWS) throw overLimit();
    let size = constantsSize;
    for (const { column } of variables) size += cellText(cells[column]).length;
    steps.left = MAX_STEPS + size;
    characters.left = MAX_CHARACTERS + size * CHARACTERS_PER_CELL_CHARACTER;
    try {
      for (const { name, column, read } of variables) scope[name] = read(cells[column]);
      const result = render(keepsState ? newContext() : shared);
      if (keepsState && typeof result === "string") characters.use(result.length);
      runawayRows = 0;
      return result;
    } catch (thrown) {
      const cause = (thrown as { originalError?: Error }).originalError ?? (thrown as Error);
      const error =
        cause instanceof TemplateError
          ? cause
          : new TemplateError("template_failed", `The template cannot be filled in: ${cause.message}.`);
      runawayRows = error.code === "template_limit" ? runawayRows + 1 : 0;
      const blamed = variables.find(({ column }) => cellText(cells[column]) === error.text) ?? variables[0];
      error.column = blamed && columns[blamed.column];
      throw error;
    }
  };
}
