import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Bill } from "../src/simulator/bill.ts";
import type { SimulatorOptions } from "../src/simulator/options.ts";

export const ROWMILL = [process.execPath, join(import.meta.dirname, "../dist/cli.js")];

export interface Measurement {
  wallS: number;
  cpuS: number;
  peakMb: number;
  stdout: string;
}

/** With `bare`, the provider is `bare-provider.mjs`. */
export type Double = SimulatorOptions & { bare?: { answerCharacters?: number } };

export interface Bench {
  folder: string;
  /** The keys and hosts that lead to the simulator. */
  environment: Record<string, string>;
  /** Runs a whole process under GNU time. Throws unless it exits with `code`. */
  measure(command: string[], code?: number): Measurement;
  bill(): Promise<Bill>;
}

/** Gives `use` an empty folder and a fresh simulator. */
export async function withBench<T>(options: Double, use: (bench: Bench) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "rowmill-bench-"));
  const simulator = fork(
    join(import.meta.dirname, options.bare ? "bare-provider.mjs" : "simulator-process.mjs"),
    [JSON.stringify(options)],
    {
      execArgv: [],
    },
  );
  const [environment] = await once(simulator, "message");

  function measure(command: string[], code = 0): Measurement {
    // What the last run left unwritten would otherwise be charged to this one.
    spawnSync("sync");
    const report = join(folder, "time.txt");
    const env = { PATH: process.env.PATH, ...environment };
    const startedMs = performance.now();
    const ran = spawnSync("time", ["-q", "-f", "%U %S %M", "-o", report, ...command], {
      cwd: folder,
      env,
      encoding: "utf8",
      maxBuffer: 2 ** 30,
    });
    const wallS = (performance.now() - startedMs) / 1000;
    if (ran.status !== code)
      throw new Error(`${command.join(" ")} exited with ${ran.status}: ${ran.error ?? ran.stderr}`);
    const [userS = 0, systemS = 0, peakKb = 0] = readFileSync(report, "utf8").split(" ").map(Number);
    return { wallS, cpuS: userS + systemS, peakMb: (peakKb * 1024) / 1e6, stdout: ran.stdout };
  }

  async function bill(): Promise<Bill> {
    simulator.send("bill");
    return (await once(simulator, "message"))[0];
  }

  try {
    return await use({ folder, environment, measure, bill });
  } finally {
    simulator.disconnect();
    rmSync(folder, { recursive: true, force: true });
  }
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** Prints the medians of `runs`, and returns that of the wall time. */
export function report(name: string, runs: Measurement[], remark = ""): number {
  const [wallS = 0, cpuS = 0, peakMb = 0] = (["wallS", "cpuS", "peakMb"] as const).map((field) =>
    median(runs.map((run) => run[field])),
  );
  const figures = `${wallS.toFixed(2).padStart(7)} s  ${cpuS.toFixed(2).padStart(7)} s CPU  ${peakMb.toFixed(0).padStart(5)} MB`;
  console.log(`${name.padEnd(44)}${figures}  ${remark}`.trimEnd());
  return wallS;
}
