import { expect, test } from "vitest";
import { playCatalogHistory } from "./catalog-history.ts";
import { NOTHING_MET, playHistory } from "./history.ts";
import { playReviewHistory } from "./review-history.ts";

test("keeps its promises through 24 random histories of pipelines, faults, crashes, edits, trials, cancels and redos", async () => {
  const met = { ...NOTHING_MET };
  for (let seed = 1; seed <= 24; seed++) {
    const counts = await playHistory(seed);
    for (const name of Object.keys(met) as (keyof typeof met)[]) met[name] += counts[name];
  }
  expect(met.crashes).toBeGreaterThan(10);
  expect(met.faults).toBeGreaterThan(40);
  expect(Math.min(met.pipelines, met.redos, met.failedRedos, met.trials, met.unbounded)).toBeGreaterThan(0);
});

test.each([
  ["repairs, edits, approvals and restores", playReviewHistory, [10, 11, 12, 13]],
  ["a shop's groups, categories, pictures and languages", playCatalogHistory, [5, 6, 7, 8]],
])("keeps its promises through random histories of %s", async (_, play, seeds) => {
  const met: Record<string, number> = {};
  for (const seed of seeds)
    for (const [name, times] of Object.entries(await play(seed))) met[name] = (met[name] ?? 0) + times;
  expect(Object.keys(met).filter((name) => met[name] === 0)).toEqual([]);
});

test.each([
  [3987, "the same redo with settings, given twice, is made twice in a later step too"],
  [6193, "a later cell whose inputs come back the same shows its value while its redo waits"],
])("keeps its promises in history %i, where %s", async (seed) => {
  expect((await playHistory(seed)).redos).toBeGreaterThan(0);
});
