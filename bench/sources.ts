import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, createWriteStream, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { addSampleProducts } from "../src/simulator/bubble/sample-products.ts";
import { startSimulator } from "../src/simulator/start-simulator.ts";
import { catalog, feed } from "./inputs.ts";
import { type Measurement, ROWMILL, report } from "./measure.ts";
import { HERE, TEXT_STEP } from "./races.ts";

/** Unlike `measure`, it leaves this process free to serve the command. */
async function timed(
  command: string[],
  cwd: string,
  environment: object,
  onStart?: (pid: number) => void,
): Promise<Measurement & { code: number | null }> {
  const startedMs = performance.now();
  const env = { PATH: process.env.PATH, ...environment };
  const child = spawn("time", ["-q", "-f", "%U %S %M", "-o", "time.txt", ...command], {
    cwd,
    env,
    stdio: "ignore",
    detached: true,
  });
  onStart?.(child.pid as number);
  const [code] = await once(child, "close");
  const [userS = 0, systemS = 0, peakKb = 0] = readFileSync(join(cwd, "time.txt"), "utf8").split(" ").map(Number);
  return {
    code,
    wallS: (performance.now() - startedMs) / 1000,
    cpuS: userS + systemS,
    peakMb: (peakKb * 1024) / 1e6,
    stdout: "",
  };
}

export async function sources(rows: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "rowmill-bench-"));
  const csv = await catalog(rows);
  await pipeline(createReadStream(csv), createGzip(), createWriteStream(join(folder, "in.csv.gz")));
  const site = createServer((_, response) => createReadStream(csv).pipe(response)).listen(0, "127.0.0.1");
  await once(site, "listening");
  const run = (input: string, out: string, step = TEXT_STEP): string[] => [
    ...ROWMILL,
    "run",
    input,
    ...step,
    "--out",
    out,
    ...HERE,
  ];
  const commands = {
    "a CSV file": run(csv, "out.csv"),
    "a URL": run(`http://127.0.0.1:${(site.address() as AddressInfo).port}/in.csv`, "out.csv"),
    "pipes, in and out": ["sh", "-c", 'cat "$0" | "$@" | cat > out.csv', csv, ...run("-", "-")],
    "gzip, in and out": run("in.csv.gz", "out.csv.gz"),
    "Parquet, in and out": run(await catalog(rows, "parquet"), "out.parquet"),
    "an XML feed": run(await feed(rows), "out.csv", [
      "--model",
      "gpt-6-luna",
      "--prompt",
      "Write a shop title for {{title}} by {{brand}}. {{description}}",
    ]),
  };
  for (const [name, command] of Object.entries(commands)) {
    const simulator = await startSimulator({ trackPrompts: false });
    const measured = await timed(command, folder, simulator.environment);
    if (measured.code !== 0 || simulator.bill().requests !== rows)
      throw new Error(`${name} did not run each row once.`);
    report(`${rows}: ${name}`, [measured]);
    await simulator.close();
    for (const made of ["state", "out.csv"]) rmSync(join(folder, made), { recursive: true, force: true });
  }
  site.close();
  rmSync(folder, { recursive: true });
}

/** Things to pictures and back, with 429s, a kill halfway through the writes, and a second week. */
export async function bubbleWeeks(things: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "rowmill-bench-"));
  let [group, patches] = [0, 0];
  // The app's minutes pass twenty times as fast as ours, and rowmill is told a rate that is too high.
  const startMs = Date.now();
  const simulator = await startSimulator({
    things,
    now: () => startMs + 20 * (Date.now() - startMs),
    bubble: { requestsPerMinute: 3000 },
    onRequest({ method, phase }) {
      if (method === "PATCH" && phase === "after" && ++patches === things / 2) process.kill(-group, "SIGKILL");
    },
  });
  const { bubble } = simulator;
  const job = {
    input: "bubble:product",
    steps: {
      photo: {
        kind: "image",
        model: "gpt-image-2.5-flare",
        prompt: "{{Name}} in a bright room",
        params: { size: "1024x1024" },
      },
    },
    media: { public_url: "https://media.example.com" },
    outputs: [{ path: "bubble:product", columns: { "AI picture": "{{photo}}" } }],
  };
  writeFileSync(join(folder, "job.yaml"), JSON.stringify(job));
  const environment = { ...simulator.environment, BUBBLE_REQUESTS_PER_MINUTE: "90000" };
  async function run(name: string, bought?: number): Promise<void> {
    const measured = await timed([...ROWMILL, "run", "job.yaml", ...HERE], folder, environment, (pid) => {
      group = pid;
    });
    report(`${things} Things: ${name}`, [measured], JSON.stringify(bubble.calls));
    if (bought === undefined) return;
    const pictures = new Set(bubble.things("product").map((thing) => thing["AI picture"]));
    const writes = [...bubble.writes.values()].reduce((sum, times) => sum + times, bubble.repeatedWrites);
    const found = [measured.code, simulator.bill().requests, writes, pictures.size, pictures.has(undefined)];
    if (found.join() !== [0, bought, bought, bubble.things("product").length, false].join())
      throw new Error(`The exit code, requests, writes, pictures and gaps are ${found}.`);
  }
  await run("killed");
  await run("resumed", things);
  for (const [nth, { _id, Name }] of bubble.things("product").entries())
    if (nth % 100 === 0) bubble.edit(_id, { Name: `New ${Name}` });
  addSampleProducts(bubble, things / 100);
  await run("the second week", things + things / 50);
  await simulator.close();
  rmSync(folder, { recursive: true });
}
