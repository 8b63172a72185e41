import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run, type Step, simulate } from "../src/index.ts";
import type { RequestEvent } from "../src/simulator/options.ts";
import { seededRandom } from "../src/simulator/random.ts";
import { VirtualClock } from "../test/support/virtual-clock.ts";
import { catalog, PROMPT } from "./inputs.ts";
import { median, ROWMILL, report, withBench } from "./measure.ts";
import { HERE } from "./races.ts";

const model = "gpt-6-luna";
const FOUR_STEPS = {
  attrs: { model, prompt: PROMPT, schema: { type: "object", properties: { colour: { type: "string" } } } },
  copy: { model, prompt: "A title for {{Title}} in {{attrs_colour}}" },
  german: { model, prompt: "Translate into German: {{copy}}" },
  review: { model, prompt: "Does {{german}} say the same as {{copy}}?" },
};

/** The time and memory of four chained steps, at sizes that show whether they grow with the requests alone. */
export async function pipelineSizes(sizes: number[]): Promise<void> {
  for (const rows of sizes) {
    const input = await catalog(rows);
    await withBench({}, async ({ folder, measure, bill }) => {
      const timed = async (name: string, steps: object): Promise<void> => {
        writeFileSync(
          join(folder, "job.yaml"),
          JSON.stringify({ input, key: "SKU", steps, outputs: [{ path: "out.csv" }] }),
        );
        const before = (await bill()).requests;
        const measurement = measure([...ROWMILL, "run", "job.yaml", ...HERE]);
        const requests = (await bill()).requests - before;
        const each = ((measurement.cpuS * 1e6) / requests).toFixed(0);
        report(`${rows} rows: ${name}`, [measurement], `${requests} requests, ${each} µs of CPU each`);
      };
      await timed("four steps", FOUR_STEPS);
      await timed("the third is changed", { ...FOUR_STEPS, german: { model, prompt: "In German: {{copy}}" } });
    });
  }
}

const MINUTE_MS = 60_000;
const [SHORTEST_MS, LONGEST_MS] = [5 * MINUTE_MS, 23 * 60 * MINUTE_MS];
const [ROWS, BATCH_ROWS, STEPS, SEEDS] = [10_000, 500, 4, 5];

/**
 * Four chained steps on a virtual clock, with the default waits, and batch times from minutes to a day that are even
 * on a log scale. They race the same steps as four jobs, one after another, under the same spread.
 */
export async function pipelineFlow(): Promise<void> {
  const [overPath, sooner]: [number[], number[]] = [[], []];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const stepOf = (nth: number, reads: string): [string, Step] => [
      `s${nth}`,
      // Anthropic's creates hold their requests, which tells the rows of each batch.
      { model: "claude-haiku-5-5", prompt: `step ${nth} row {{row}}: ${reads}`, limits: { max_rows: BATCH_ROWS } },
    ];
    const numbers = Array.from({ length: STEPS }, (_, nth) => nth);
    const chained = await timed(seed, [numbers.map((nth) => stepOf(nth, nth ? `{{s${nth - 1}}}` : ""))]);
    const apart = await timed(
      seed,
      numbers.map((nth) => [stepOf(nth, "")]),
    );
    overPath.push(chained.tookMs / chained.criticalMs);
    sooner.push(apart.tookMs / chained.tookMs);
  }
  const spread = (ratios: number[]): string =>
    `${median(ratios).toFixed(2)}x (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})`;
  console.log(`flow: ${spread(overPath)} the critical path, ${spread(sooner)} as soon as step by step`);
}

/** The critical path is the longest that any row spends in its own batches. Pilots are live calls, which take no time here. */
async function timed(
  seed: number,

  jobs: [string, Step][][],
): Promise<{ tookMs: number; criticalMs: number }> {
  const clock = new VirtualClock();
  const startedMs = clock.ms;
  const random = seededRandom(seed);
  const batches: { step: number; rows: number[]; ms: number }[] = [];
  function onRequest({ phase, operation, body }: RequestEvent): void {
    if (phase !== "before" || operation !== "create") return;
    const found = [...JSON.stringify(body).matchAll(/"step (\d) row (\d+)/g)];
    const ms = SHORTEST_MS * (LONGEST_MS / SHORTEST_MS) ** random();
    batches.push({ step: Number(found[0]?.[1]), rows: found.map(([, , row]) => Number(row)), ms });
  }
  const simulator = await simulate({ now: () => clock.ms, onRequest, runMs: ({ index }) => batches[index]?.ms ?? 0 });
  const folder = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "rowmill-bench-"));
  const rows = Array.from({ length: ROWS }, (_, row) => ({ row }));
  for (const [nth, steps] of jobs.entries()) {
    const job = { name: `job${nth}`, steps: Object.fromEntries(steps) };
    const { counts } = await run(job, { rows, folder, clock, environment: simulator.environment, yes: true });
    if (counts.done !== ROWS * steps.length) throw new Error(`Only ${counts.done} cells are done.`);
  }
  await simulator.close();
  rmSync(folder, { recursive: true });

  const doneMs = new Float64Array(ROWS);
  for (let step = 0; step < STEPS; step++) {
    for (const batch of batches.filter((each) => each.step === step))
      for (const row of batch.rows) doneMs[row] = (doneMs[row] as number) + batch.ms;
  }
  return { tookMs: clock.ms - startedMs, criticalMs: Math.max(...doneMs) };
}
