import { join } from "node:path";
import type { SimulatorOptions } from "../src/index.ts";
import { catalog } from "./inputs.ts";
import { ROWMILL, report, withBench } from "./measure.ts";
import { HERE, TEXT_STEP } from "./races.ts";

const ROWS = 6000;
const LIVE_MS = 200;
const CAP_TOKENS = 800;
/** A whole minute's allowance would let most of so short a run go at once. */
const BURST_MS = 2000;

type Limits = NonNullable<SimulatorOptions["liveLimits"]>;

const LIMITS: Record<string, Limits> = {
  "requests, in headers": { requestsPerMinute: 12_000, burstMs: BURST_MS },
  "requests, by 429s alone": { requestsPerMinute: 12_000, burstMs: BURST_MS, stated: false },
  "tokens, in headers": { tokensPerMinute: 12_000_000, burstMs: BURST_MS },
  "tokens, by 429s alone": { tokensPerMinute: 12_000_000, burstMs: BURST_MS, stated: false },
  "calls at once": { atOnce: 40 },
};

/** The whole command's time under a limit that it is not told, beside the least time that the limit allows. */
export async function rateLimits(): Promise<void> {
  const input = await catalog(ROWS);
  for (const [name, liveLimits] of Object.entries(LIMITS)) {
    await withBench({ liveMs: LIVE_MS, liveLimits }, async ({ folder, measure, bill }) => {
      const cap = ["--set", `max_output_tokens=${CAP_TOKENS}`];
      const run = measure([
        ...ROWMILL,
        "run",
        input,
        ...TEXT_STEP,
        ...cap,
        "--live",
        "--out",
        join(folder, "out.csv"),
        ...HERE,
      ]);
      const { input_tokens } = JSON.parse(measure([...ROWMILL, "spend", "--state", "state", "--json"]).stdout).total;
      const { requestsPerMinute = Infinity, tokensPerMinute = Infinity, atOnce = Infinity } = liveLimits;
      const minutes = Math.max(ROWS / requestsPerMinute, (input_tokens + ROWS * CAP_TOKENS) / tokensPerMinute);
      const boundMs = Math.max(minutes * 60_000 - BURST_MS + LIVE_MS, (ROWS * LIVE_MS) / atOnce);
      const { requests, calls } = await bill();
      report(
        `a limit on ${name}`,
        [run],
        `${((run.wallS * 1000) / boundMs).toFixed(2)}x the bound, ${(calls.live ?? 0) - requests} refused`,
      );
    });
  }
}
