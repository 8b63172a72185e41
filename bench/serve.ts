// Times the API while one large job is planned, sent and collected: `npm run build && npx tsx bench/serve.ts [ROWS]`.
import { openAsBlob } from "node:fs";
import { loadavg } from "node:os";
import { setTimeout } from "node:timers/promises";
import { seededRandom } from "../src/simulator/random.ts";
import { catalog, PROMPT } from "./inputs.ts";
import { type Bench, withBench } from "./measure.ts";
import { type Service, withService } from "./service.ts";

const ROWS = Number(process.argv[2] ?? 500_000);

const MAX_P99_MS = 100;
/** Each kind of call has a caller of its own, who waits this long on average between calls. */
const BETWEEN_CALLS_MS = 100;

const input = await catalog(ROWS);

// The queue takes about a third of the job, so that sending and collecting go on side by side.
const simulated = { runMs: 4000, maxQueuedTokens: ROWS * 45 };
await withBench(simulated, (bench) => withService(bench, ["--poll", "500ms"], (service) => timeCalls(bench, service)));

async function timeCalls({ environment }: Bench, { call }: Service): Promise<void> {
  // One row in 5,000 fails, so a page of failed rows is read from all over the job: the worst case.
  for (const match of ["0777:", "5777:"]) {
    const body = JSON.stringify({ name: "refused", match, times: "always" });
    await fetch(new URL("/simulator/faults", environment.OPENAI_BASE_URL), { method: "POST", body });
  }
  const step = { model: "gpt-6-luna", prompt: `{{SKU}}: ${PROMPT}`, params: { max_output_tokens: 200 } };
  const { id } = await call("POST", "jobs", { ...step, key: "SKU", budget_usd: 1000 });
  await call("PUT", `jobs/${id}/input?name=catalog.csv`, await openAsBlob(input));
  const startedMs = performance.now();
  let job = await call("POST", `jobs/${id}/start`);

  const random = seededRandom(1);
  const anywhere = (): number => Math.floor(random() * ROWS);
  const paths: Record<string, () => string> = {
    status: () => "",
    rows: () => `/rows?cursor=${anywhere()}`,
    "rows, done": () => `/rows?cursor=${anywhere()}&status=done`,
    "rows, failed": () => `/rows?cursor=${anywhere()}&status=failed`,
    "the page's table": () => `/table?cursor=${anywhere()}`,
  };
  async function keepCalling([name, path]: [string, () => string]): Promise<[string, number[]]> {
    const times: number[] = [];
    while (job.state === "running") {
      // A page of a job that is still being planned is empty, and would flatter the figures.
      const counts = name === "status" || job.has_results;
      const fromMs = performance.now();
      const reply = await call("GET", `jobs/${id}${path()}`);
      if (counts) times.push(performance.now() - fromMs);
      if (name === "status") job = reply;
      await setTimeout(random() * 2 * BETWEEN_CALLS_MS);
    }
    return [name, times.sort((a, b) => a - b)];
  }
  const measured = await Promise.all(Object.entries(paths).map(keepCalling));
  if (job.state !== "finished") throw new Error(`The job is ${job.state}: ${job.message}`);

  const seconds = ((performance.now() - startedMs) / 1000).toFixed(0);
  console.log(`${ROWS} rows in ${seconds} s: ${JSON.stringify(job.counts)}. Load average ${loadavg()[0]?.toFixed(1)}.`);
  for (const [name, times] of measured) {
    const [p50 = 0, p99 = 0, max = 0] = [0.5, 0.99, 1].map((share) => times[Math.ceil(share * times.length) - 1]);
    const figures = Object.entries({ p50, p99, max }).map(([label, ms]) => `${label} ${ms.toFixed(1).padStart(6)} ms`);
    console.log(`${name.padEnd(18)}${String(times.length).padStart(5)} calls   ${figures.join("   ")}`);
    if (p99 > MAX_P99_MS) process.exitCode = 1;
  }
}
