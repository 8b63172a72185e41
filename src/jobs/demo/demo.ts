import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { results } from "../commands/results.ts";
import { run } from "../commands/run.ts";
import type { JobStatus } from "../job-status.ts";
import type { RunOptions } from "../options.ts";
import { writeDemoFiles } from "./demo-files.ts";
import { simulate } from "./simulate.ts";

export interface DemoOptions extends Pick<RunOptions, "signal" | "onProgress"> {
  /** Where the folder `rowmill-demo` is made. Default: the current folder. */
  dir?: string;
  /** Have the simulator lose replies, cut downloads, expire batches and the like. */
  chaos?: boolean;
  /** Take the rows from a simulated Bubble app, and write titles and pictures back to it. */
  bubble?: boolean;
  /** Picks the faults. Default: 1. */
  seed?: number;
}

export interface DemoResult extends JobStatus {
  folder: string;
  rows_in: number;
  /** Rows read back whose every step is done or skipped. */
  rows_out: number;
  /** By the simulator's own count. */
  faults: Record<string, number>;
  billed: number;
  billed_twice: number;
  billed_usd: number;
}

/** Many small batches meet many faults, and more attempts see a row through them. */
const UNDER_CHAOS = "    max_attempts: 10\n    limits: { max_rows: 20 }\n";

const BUBBLE_JOB = `# From Things to titles and pictures, and back. docs/bubble.md explains it.
input: bubble:product
steps:
  title:
    model: gpt-6-luna
    prompt: "Write a shop title for {{Name}}. {{Material}}"
    max_output_tokens: 1000
    max_attempts: 10
  picture:
    kind: image
    model: gpt-image-2.5-flare
    prompt: "{{title}}, in a sunlit room"
    params: { size: 1024x1024, quality: low }
    max_attempts: 10
media: { public_url: "https://shop.example.com/media" }
outputs:
  - path: bubble:product
    columns: { AI title: "{{title}}", AI picture: "{{picture}}" }
  - path: report.html
`;

/** Runs a sample catalog against the built-in simulator: no key, no network, no cost. */
export async function demo({
  dir = ".",
  chaos = false,
  bubble = false,
  seed,
  signal,
  onProgress,
}: DemoOptions = {}): Promise<DemoResult> {
  const rows = chaos ? 600 : 60;
  const job = await writeDemoFiles(dir, rows, chaos ? UNDER_CHAOS : "");
  if (bubble) await writeFile(job, BUBBLE_JOB);
  const simulator = await simulate({
    seed,
    things: bubble ? rows : undefined,
    ...(chaos ? { chaos: 0.2, runMs: 200 } : { runMs: 1000 }),
  });
  try {
    const { environment } = simulator;
    const status = await run(job, { environment, yes: true, pollMs: 50, settleMs: 1000, signal, onProgress });
    let rowsOut = 0;
    for await (const row of results(job, { environment })) {
      if (Object.values(row.status).every((state) => state === "done" || state === "skipped")) rowsOut++;
    }
    const { faults, requests, billedTwice, usd } = simulator.bill();
    const bill = { faults, billed: requests, billed_twice: billedTwice ?? Number.NaN, billed_usd: usd };
    return { ...status, folder: dirname(job), rows_in: rows, rows_out: rowsOut, ...bill };
  } finally {
    await simulator.close();
  }
}
