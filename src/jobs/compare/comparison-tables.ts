import { formatUsd } from "../../problems/format-amounts.ts";
import type { Comparison } from "./comparison-schema.ts";

/** The tables that the terminal and the page share. The first row of each is its header. */
export function comparisonTables({ variants, agreement }: Comparison): string[][][] {
  const scores = variants.map((variant) => [
    variant.label,
    variant.model,
    share(variant.passed, variant.settled),
    variant.failures.map(({ reason, count }) => `${reason} (${count})`).join(", "),
    costText(variant.sample_cost_usd),
    costText(variant.whole_file_cost_usd),
  ]);
  const pairs = agreement.map(({ between, column, rows, same }) => [between.join(" and "), column, share(same, rows)]);
  return [
    [["Variant", "Model", "Passes", "Failures", "Sample", "Whole file"], ...scores],
    ...(pairs.length > 0 ? [[["Between", "Column", "Agree"], ...pairs]] : []),
  ];
}

export function costText(usd: number | null): string {
  return usd === null ? "not known" : formatUsd(usd);
}

function share(part: number, whole: number): string {
  return whole === 0 ? "no rows" : `${Math.round((100 * part) / whole)}% (${part} of ${whole})`;
}
