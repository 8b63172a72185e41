import { RowmillError } from "../../problems/rowmill-error.ts";

const COMPUTED = / \((?:prompt|when) function\)$/;

/** What a function gives for a row is kept with the row as one more column, and its step is an ordinary one that reads that. */
export function computedColumn(step: string, key: "prompt" | "when", taken: ComputedColumn[]): string {
  const column = `${step.replace(/[^\p{L}\p{N}_]/gu, "_")} (${key} function)`;
  // Two steps' names may differ only in what is replaced.
  return taken.some(({ name }) => name === column) ? computedColumn(`${step}_`, key, taken) : column;
}

/** No output shows such a column. */
export function isComputedColumn(name: string): boolean {
  return COMPUTED.test(name);
}

export interface ComputedColumn {
  name: string;
  type: "string" | "boolean";
  compute(row: object): unknown;
  /** The column of its step's `when` function. Where that is false, it is not computed. */
  onlyWhen?: string;
}

export async function* withComputedColumns(
  rows: Iterable<object> | AsyncIterable<object>,
  columns: ComputedColumn[],
): AsyncGenerator<object> {
  let number = 0;
  for await (const row of rows) {
    const computed: Record<string, unknown> = {};
    number++;
    for (const { name, type, compute, onlyWhen } of columns) {
      if (onlyWhen && !computed[onlyWhen]) {
        computed[name] = "";
        continue;
      }
      const given = compute(row);
      const value = given instanceof Promise ? await given : given;
      if (type === "string" && typeof value !== "string")
        throw new RowmillError("invalid_value", `For row ${number}, ${name} gave ${typeof value}. It must give text.`);
      computed[name] = type === "string" ? value : Boolean(value);
    }
    yield { ...row, ...computed };
  }
}
