import assert from "node:assert/strict";
import { createWriteStream, openAsBlob, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import Papa from "papaparse";
import type * as Library from "../src/index.ts";
import type { JobView } from "../src/server/api/job-reply.ts";
import { catalog, PROMPT } from "./inputs.ts";
import { type Bench, ROWMILL, withBench } from "./measure.ts";
import { HERE } from "./races.ts";
import { type Service, withService } from "./service.ts";

const model = "gpt-6-luna";
const MODELS = [model, "gpt-6-sol"];
const SAMPLE = 100;
const ROW = "SKU-0000777";
/** Twenty branches of twenty lines, and so two rounds for each row. */
const CATEGORIES = Array.from({ length: 400 }, (_, nth) => `Room ${nth % 20} > Furniture of the kind ${nth}`);
const JOB = {
  key: "SKU",
  steps: {
    category: { model, prompt: "{{Title}}", choose_from: CATEGORIES, max_output_tokens: 200 },
    copy: {
      model,
      prompt: `${PROMPT} It is in {{category}}.`,
      max_output_tokens: 200,
      checks: [{ banned: "best" }, { max_length: 150 }],
      repair: { rounds: 1, model: "gpt-6-sol" },
    },
  },
};

/** What a user does with a job. Its rows are in `in.csv`, its results go to `out.csv`, and a person corrects `edited.csv`. */
type Shell = Record<
  "check" | "run" | "runAgain" | "export" | "redo" | "import" | "approve" | "show" | "compare" | "spend",
  () => unknown
>;

const redone = (rows: number): string => `2-${rows / 100 + 1}`;

function commandLine({ measure }: Bench, rows: number): Shell {
  const command =
    (verb: string, ...flags: string[]) =>
    () =>
      measure([...ROWMILL, verb, "job.yaml", ...flags, ...HERE]);
  return {
    check: command("check"),
    run: command("run"),
    runAgain: command("run"),
    export: command("export"),
    redo: command("retry", "--rows", redone(rows), "--step", "copy", "--live"),
    import: command("import", "edited.csv"),
    approve: command("approve", "--all"),
    show: command("show", "--row", ROW),
    compare: command(
      "compare",
      "--step",
      "copy",
      "--sample",
      `${SAMPLE}`,
      ...MODELS.flatMap((each) => ["--model", each]),
    ),
    spend: () => measure([...ROWMILL, "spend", "--state", "state"]),
  };
}

function library(rowmill: typeof Library, { folder, environment }: Bench, rows: number): Shell {
  const [job, options] = [join(folder, "job.yaml"), { environment, yes: true }];
  return {
    check: () => rowmill.check(job, options),
    run: () => rowmill.run(job, options),
    runAgain: () => rowmill.run(job, options),
    export: () => rowmill.exportJob(job, options),
    redo: () => rowmill.retry(job, { ...options, rows: [redone(rows)], step: "copy", live: true }),
    import: () => rowmill.importEdits(job, join(folder, "edited.csv"), options),
    approve: () => rowmill.approve(job, { ...options, all: true }),
    show: () => rowmill.show(job, { ...options, row: ROW }),
    compare: () => rowmill.compare(job, { ...options, step: "copy", sample: SAMPLE, models: MODELS }),
    spend: () => rowmill.spend(job, options),
  };
}

/** Its times include the uploads, and the download of the results that the other shells write by themselves. */
async function http({ send, call, until }: Service, { folder }: Bench, rows: number): Promise<Shell> {
  const job = `jobs/${(await call("POST", "jobs", { ...JOB, budget_usd: 10_000 })).id}`;
  const file = (name: string): Promise<Blob> => openAsBlob(join(folder, name));
  const upload = async (): Promise<unknown> => call("PUT", `${job}/input?name=in.csv`, await file("in.csv"));
  const download = async (): Promise<void> =>
    pipeline((await send("GET", `${job}/outputs/results.csv`)).body ?? [], createWriteStream(join(folder, "out.csv")));
  async function finish(verb: string, body?: object): Promise<void> {
    await call("POST", `${job}/${verb}`, body);
    const { state, message } = await until(job, ({ state }) => state === "running");
    assert.equal(state, "finished", message);
    await download();
  }
  return {
    async check() {
      await upload();
      await call("POST", `${job}/check`);
      await until<JobView>(job, ({ check }) => check.state === "running");
    },
    run: () => finish("start"),
    runAgain: () => upload().then(() => finish("start")),
    export: download,
    redo: () => finish("retry", { rows: [redone(rows)], step: "copy", live: true }),
    import: async () => call("POST", `${job}/import?name=edited.csv&yes=true`, await file("edited.csv")),
    approve: () => call("POST", `${job}/approve`, { all: true }),
    show: () => call("GET", `${job}/row?row=${ROW}`),
    async compare() {
      await call("POST", `${job}/compare`, { step: "copy", sample: SAMPLE, models: MODELS, yes: true });
      await until<{ state: string }>(`${job}/comparison`, ({ state }) => state === "running");
    },
    spend: () => call("GET", "spend"),
  };
}

/** Gives the seconds of each part of two weeks with one job, and the requests that they took. */
async function twoWeeks(
  shell: Shell,
  { folder, bill }: Bench,
): Promise<{ seconds: Map<string, number>; requests: number }> {
  const seconds = new Map<string, number>();
  async function timed(name: string, act: () => unknown): Promise<void> {
    const startedMs = performance.now();
    await act();
    seconds.set(name, (performance.now() - startedMs) / 1000);
  }
  function rewrite(from: string, to: string, column: string, isSorted = false): void {
    const rows = Papa.parse<Record<string, string>>(readFileSync(join(folder, from), "utf8"), {
      header: true,
      skipEmptyLines: true,
    }).data;
    for (const row of rows.filter((_, nth) => nth % 100 === 50)) row[column] = `Changed ${row.SKU}`;
    if (isSorted) rows.sort((a, b) => Number(a.Price) - Number(b.Price));
    writeFileSync(join(folder, to), Papa.unparse(rows));
  }
  await timed("check", shell.check);
  await timed("first run", shell.run);
  await timed("export", shell.export);
  await timed("a live redo of 1%", shell.redo);
  await timed("show", shell.show);
  await timed("compare", shell.compare);
  rewrite("out.csv", "edited.csv", "copy");
  await timed("import of 1%", shell.import);
  rewrite("in.csv", "in.csv", "Title", true);
  await timed("sorted, with 1% changed", shell.runAgain);
  await timed("approve of all", shell.approve);
  await timed("spend", shell.spend);
  return { seconds, requests: (await bill()).requests };
}

/** A pipeline with a list, checks and repairs, through each interface. It fails unless all buy the same. */
export async function interfaces(rows: number, only = ""): Promise<void> {
  const input = readFileSync(await catalog(rows));
  const shells: Record<string, (bench: Bench) => ReturnType<typeof twoWeeks>> = {
    command: (bench) => twoWeeks(commandLine(bench, rows), bench),
    library: async (bench) => twoWeeks(library(await import("../dist/index.js"), bench, rows), bench),
    HTTP: (bench) => withService(bench, [], async (service) => twoWeeks(await http(service, bench, rows), bench)),
  };
  const table: Record<string, Record<string, number>> = {};
  const bills = new Set<number>();
  for (const [shell, use] of Object.entries(shells).filter(([name]) => name.match(only))) {
    await withBench({}, async (bench) => {
      writeFileSync(join(bench.folder, "in.csv"), input);
      writeFileSync(
        join(bench.folder, "job.yaml"),
        JSON.stringify({ ...JOB, input: "in.csv", outputs: [{ path: "out.csv" }] }),
      );
      // About one row in 20 has this in its prompt, and needs a repair.
      const body = JSON.stringify({ name: "breaks_check", match: "Maison", model, times: "always" });
      await fetch(new URL("/simulator/faults", bench.environment.OPENAI_BASE_URL), { method: "POST", body });
      const { seconds, requests } = await use(bench);
      for (const [name, took] of seconds) table[name] = { ...table[name], [shell]: Number(took.toFixed(2)) };
      bills.add(requests);
    });
  }
  console.log(`${rows} rows, ${[...bills].join(" or ")} requests, in seconds:`);
  console.table(table);
  assert.equal(bills.size, 1);
}
