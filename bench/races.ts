import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse";
import { type Alphabet, catalog, IMAGE_PROMPT, PROMPT, sumeItems, variedCatalog } from "./inputs.ts";
import { type Double, type Measurement, median, ROWMILL, report, withBench } from "./measure.ts";

const peer = (name: string): string => join(import.meta.dirname, "peers", name);
export const HERE = ["--state", "state", "--yes"];
export const TEXT_STEP = ["--model", "gpt-6-luna", "--prompt", PROMPT];

interface Race {
  rows: number;
  simulator?: Double;
  /** Each writes `out.csv`. rowmill comes first. */
  runners: Record<string, string[]>;
}

/** Runs each in turn, round after round, and throws unless all give the same results and bill. */
async function race(title: string, { rows, simulator = {}, runners }: Race, rounds: number): Promise<void> {
  const runs = new Map(Object.keys(runners).map((name) => [name, [] as (Measurement & { simulatorS: number })[]]));
  const digests = new Set<string>();
  for (let round = 0; round < rounds; round++) {
    for (const [name, command] of Object.entries(runners)) {
      await withBench(simulator, async ({ folder, measure, bill }) => {
        const measurement = measure(command);
        const { requests, cpuMs } = await bill();
        assert.equal(requests, rows);
        if (round === 0) digests.add(await digestOfResults(folder, rows));
        runs.get(name)?.push({ ...measurement, simulatorS: cpuMs / 1000 });
      });
    }
  }
  assert.equal(digests.size, 1, "The results differ.");
  const ownS = median((runs.get("rowmill") ?? []).map(({ wallS }) => wallS));
  for (const [name, own] of runs) {
    const ratio = median(own.map(({ wallS }) => wallS)) / ownS;
    const simulatorS = median(own.map((run) => run.simulatorS)).toFixed(1);
    report(
      `${title}: ${name}`,
      own,
      `simulator ${simulatorS} s CPU${name === "rowmill" ? "" : `; rowmill is ${ratio.toFixed(2)}x`}`,
    );
  }
}

async function digestOfResults(folder: string, rows: number): Promise<string> {
  const digest = createHash("sha256");
  let done = 0;
  for await (const row of createReadStream(join(folder, "out.csv")).pipe(parse({ columns: true, bom: true }))) {
    if (row.result_status === "done") done++;
    row.result ??= row.result_title + row.result_tags;
    digest
      .update(`${row.SKU} ${row["Body (HTML)"]}`)
      .update(row.result.startsWith("media/") ? readFileSync(join(folder, row.result)) : row.result);
  }
  assert.equal(done, rows);
  return digest.digest("hex");
}

export async function textRace(rows: number, rounds: number, peers: string[]): Promise<void> {
  const input = await catalog(rows);
  const runners = {
    rowmill: [...ROWMILL, "run", input, ...TEXT_STEP, "--out", "out.csv", ...HERE],
    ...(peers.includes("plain") && {
      "plain script": [process.execPath, peer("plain-script.mjs"), "text", input, "out.csv"],
    }),
    ...(peers.includes("ai-sdk") && { "AI SDK": [process.execPath, peer("ai-sdk.mjs"), input, "out.csv"] }),
  };
  await race(`${rows} text rows`, { rows, runners }, rounds);
}

const SHORT: Double = { bare: {} };
const VARIETIES: [name: string, alphabet: Alphabet, double: Double, more?: "schema" | "wide"][] = [
  ["ASCII, long result lines", "ASCII", {}],
  ["ASCII", "ASCII", SHORT],
  ["Cyrillic", "Cyrillic", SHORT],
  ["CJK", "CJK", SHORT],
  ["answers of 2,000 characters", "ASCII", { bare: { answerCharacters: 2000 } }],
  ["a schema", "ASCII", SHORT, "schema"],
  ["60 columns", "ASCII", SHORT, "wide"],
];

export async function variedRaces(rows: number, rounds: number, only = ""): Promise<void> {
  for (const [name, alphabet, simulator, more] of VARIETIES.filter(([each]) => each.match(only))) {
    const input = await variedCatalog(rows, alphabet, more === "wide" ? 60 : undefined);
    const schema = more === "schema" ? ["--schema", peer("schema.json")] : [];
    const runners = {
      rowmill: [...ROWMILL, "run", input, ...TEXT_STEP, ...schema, "--out", "out.csv", ...HERE],
      script: [process.execPath, peer("plain-script.mjs"), more === "schema" ? "schema" : "text", input, "out.csv"],
    };
    await race(`${rows}, ${name}`, { rows, simulator, runners }, rounds);
  }
}

/** What a user waits, pilot and polls included, when a batch takes 20 seconds. */
export async function waitRace(rows: number, rounds: number): Promise<void> {
  const input = await catalog(rows);
  const runners = {
    rowmill: [...ROWMILL, "run", input, ...TEXT_STEP, "--out", "out.csv", ...HERE],
    "plain script": [process.execPath, peer("plain-script.mjs"), "text", input, "out.csv"],
  };
  await race(`${rows} rows, batches of 20 s`, { rows, simulator: { runMs: 20_000 }, runners }, rounds);
}

export async function liveRace(rows: number, liveMs: number, rounds: number): Promise<void> {
  const input = await catalog(rows);
  const runners = {
    rowmill: [...ROWMILL, "run", input, ...TEXT_STEP, "--live", "--out", "out.csv", ...HERE],
    script: [process.execPath, peer("live-script.mjs"), input, "out.csv"],
  };
  await race(`${rows} live calls of ${liveMs} ms`, { rows, simulator: { liveMs }, runners }, rounds);
}

export async function imageRace(rows: number, rounds: number): Promise<void> {
  const input = await catalog(rows);
  const step = ["--kind", "image", "--model", "gpt-image-2.5-flare", "--prompt", IMAGE_PROMPT];
  const runners = {
    // Media goes beside the input, so the input is linked into the folder that is thrown away.
    rowmill: [
      "sh",
      "-c",
      'ln -s "$0" in.csv && exec "$@"',
      input,
      ...ROWMILL,
      "run",
      "in.csv",
      ...step,
      "--out",
      "out.csv",
      ...HERE,
    ],
    "plain script": [process.execPath, peer("plain-script.mjs"), "image", input, "out.csv"],
  };
  // 1.5 MB of image is 2 MB of base64.
  await race(`${rows} images`, { rows, simulator: { imageBytes: 1_500_000 }, runners }, rounds);
}

export async function checkRace(items: number, rounds: number): Promise<void> {
  const input = await sumeItems(items);
  const runs: [Measurement[], Measurement[]] = [[], []];
  await withBench({}, async ({ measure }) => {
    for (let round = 0; round < rounds; round++) {
      runs[0].push(measure([...ROWMILL, "check", input, "--provider", "sume", "--format", "acme/clip", "--json"]));
      runs[1].push(measure(["python3", peer("check-items.py"), input]));
    }
  });
  for (const { stdout } of runs.flat())
    assert.deepEqual([JSON.parse(stdout).rows, JSON.parse(stdout).problems], [items, []]);
  const ownS = report(`check of ${items} Sume items: rowmill`, runs[0]);
  report(
    `check of ${items} Sume items: Python`,
    runs[1],
    `rowmill is ${(median(runs[1].map(({ wallS }) => wallS)) / ownS).toFixed(2)}x`,
  );
}
