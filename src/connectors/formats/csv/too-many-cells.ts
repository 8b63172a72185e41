import type { Problem } from "../../../problems/problem.ts";
import { extentOf } from "../find-header.ts";
import { isBlank } from "../table.ts";

/**
 * An unquoted delimiter shifts a row's cells to the right. If its last cell was blank, the only
 * trace is a blank cell too many. So blank surplus passes only where it cannot mean that: most
 * rows have as much, or the last column is never blank.
 */
export function tooManyCells(header: string[], body: string[][]): (row: string[]) => Problem | undefined {
  const lengths = body.map((row) => row.length).sort((a, b) => a - b);
  const usualLength = Math.max(header.length, lengths[(lengths.length - 1) >> 1] ?? 0);
  const lastIsOptional = body.some((row) => isBlank(row[header.length - 1]));
  return (row) => {
    if (extentOf(row) <= header.length && !(lastIsOptional && row.length > usualLength)) return undefined;
    return {
      code: "too_many_cells",
      message: `The row has ${row.length} cells and the header has ${header.length}. Put double quotes around a cell that holds the delimiter, or name the extra column.`,
    };
  };
}
