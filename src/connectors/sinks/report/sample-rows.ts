import type { JobResults, ResultRow } from "../job-results.ts";

const MAX_FAILED_ROWS = 20;
const MAX_OTHER_ROWS = 50;
/** How many failed rows are read to find one of each kind. */
const FAILURES_SEARCHED = 1000;
/** A browser opens a page of this size at once. Large images make the sample smaller. */
const MAX_IMAGE_BYTES = 48 * 1024 * 1024;
export const MAX_EMBEDDED_BYTES = 8 * 1024 * 1024;

/** A row is in the first of these that any of its steps is in. */
const GROUPS = [["failed", "invalid", "blocked"], ["done"], ["pending"], ["skipped"]];

export interface Sample {
  failed: ResultRow[];
  /** Done rows or, while there are none, the rows that wait. */
  others: ResultRow[];
  failedCount: number;
  otherCount: number;
}

/** `chosen` marks the rows that may be shown, if not all may. */
export async function sampleRows(results: JobResults, chosen: Uint8Array | undefined): Promise<Sample> {
  const groups = GROUPS.map((): number[] => []);
  for (let index = 0; index < results.rowCount; index++) {
    if (chosen && !chosen[index]) continue;
    const statuses = results.steps.map((_, step) => results.statusAt(index, step));
    groups[GROUPS.findIndex((group) => statuses.some((status) => group.includes(status)))]?.push(index);
  }
  const [failures = [], ...rest] = groups;
  const others = rest.find((group) => group.length > 0) ?? [];
  const failed = oneOfEachKindFirst(await results.rowsAt(spread(failures, FAILURES_SEARCHED))).slice(
    0,
    MAX_FAILED_ROWS,
  );
  const candidates = await results.rowsAt(spread(others, MAX_OTHER_ROWS));
  const share = Math.min(1, MAX_IMAGE_BYTES / imageBytes([...failed, ...candidates]));
  return {
    failed: failed.slice(0, Math.ceil(failed.length * share)),
    others: spread(candidates, Math.ceil(candidates.length * share)),
    failedCount: failures.length,
    otherCount: others.length,
  };
}

function spread<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return Array.from({ length: count }, (_, at) => items[Math.floor((at * items.length) / count)] as Item);
}

function oneOfEachKindFirst(rows: ResultRow[]): ResultRow[] {
  const seen = new Map<string, number>();
  const ranked = rows.map((row) => {
    const kind = row.results.map(({ error }) => error.split(":", 1)[0]).join();
    const rank = seen.get(kind) ?? 0;
    seen.set(kind, rank + 1);
    return { row, rank };
  });
  return ranked.sort((one, other) => one.rank - other.rank).map(({ row }) => row);
}

function imageBytes(rows: ResultRow[]): number {
  const files = rows.flatMap(({ results }) => results.flatMap(({ media }) => media));
  return files.reduce((total, { bytes, width }) => total + (width && bytes <= MAX_EMBEDDED_BYTES ? bytes : 0), 0);
}
