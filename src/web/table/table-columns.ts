import type { Preview, TablePage, TableRow } from "../../server/api/row-replies.ts";
import { holdsPictures } from "../shared/pictures.ts";

export type TableColumn =
  | { from: "file"; title: string; at: number; isPicture: boolean; characters: number }
  | { from: "step"; title: string; step: string; field?: string; isPicture: boolean; isText: boolean; isRun: boolean };

/**
 * The key, then each step beside the columns that it reads, and then the rest. So in an export of sixty columns a result
 * is in view, and a picture stands next to the one that it was made from.
 */
export function tableColumns(
  table: Pick<TablePage, "columns" | "key" | "steps" | "rows">,
  preview: Preview | undefined,
): TableColumn[] {
  const { columns, key, steps, rows } = table;
  const placed = new Set<string>();
  const shown = steps.flatMap(({ images }) => images);
  function ofFile(names: string[]): TableColumn[] {
    return names.flatMap((title) => {
      const at = columns.indexOf(title);
      if (at < 0 || placed.has(title)) return [];
      placed.add(title);
      const values = rows.map(({ cells }) => cells[at] ?? "");
      const characters = Math.max(title.length, ...values.map(({ length }) => length));
      return { from: "file", title, at, characters, isPicture: holdsPictures(title, values, shown.includes(title)) };
    });
  }
  const first = ofFile(key);
  const run = steps.flatMap(({ name, yields, fields, reads, images }): TableColumn[] => {
    const own = {
      from: "step" as const,
      step: name,
      isPicture: yields === "image" || yields === "files",
      isText: yields === "text",
      isRun: true,
    };
    const made =
      fields.length > 0
        ? fields.map((field) => ({ ...own, field, title: `${name}_${field}`, isPicture: false }))
        : [{ ...own, title: name }];
    return [...ofFile([...reads.filter((each) => !images.includes(each)), ...images]), ...made];
  });
  const drafted = (preview?.results ?? []).filter(({ name }) => !run.some(({ title }) => title === name));
  const read =
    drafted.length > 0 ? (preview?.columns ?? []).filter(({ is_read }) => is_read).map(({ name }) => name) : [];
  return [
    ...first,
    ...run,
    ...ofFile(read),
    ...drafted.map(
      ({ step, name }): TableColumn => ({
        from: "step",
        title: name,
        step,
        isPicture: false,
        isText: false,
        isRun: false,
      }),
    ),
    ...ofFile(columns),
  ];
}

export function answerIn({ answers }: TableRow, column: TableColumn): TableRow["answers"][number] | undefined {
  return column.from === "step" && column.isRun ? answers.find(({ step }) => step === column.step) : undefined;
}

export function valueIn(row: TableRow, column: TableColumn): string {
  if (column.from === "file") return row.cells[column.at] ?? "";
  const answer = answerIn(row, column);
  return (
    (column.field === undefined ? answer?.result : answer?.fields.find(({ name }) => name === column.field)?.value) ??
    ""
  );
}
