import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { run, type Step, simulate } from "../src/index.ts";
import { seededRandom } from "../src/simulator/random.ts";

const EXAMPLE = join(import.meta.dirname, "../examples/pipeline");
const ROWS = 1200;
/** In the titles of the 15% of rows on which each cheap model fails. */
const HARD = "Hard";
/** The strong model's price, under a name that the simulator caches unasked and with no charge for writing. */
const STRONG = { model: "gpt-5.5", price: { input: 1, output: 5 } };

type Steps = Record<"attrs" | "category" | "copy" | "local" | "packshot" | "scene", Step>;

/** The size of Google's: 5,595 paths, and about 73,000 tokens. */
function taxonomy(): string[] {
  const random = seededRandom(5);
  const word = (): string =>
    Array.from({ length: 7 + random() * 6 }, () => "aeiourstlnm"[Math.floor(random() * 11)]).join("");
  const paths = Array.from({ length: 21 }, word);
  for (let parent = 0; paths.length < 5595; parent++)
    paths.push(...Array.from({ length: 2 + random() * 6 }, () => `${paths[parent]} > ${word()}`));
  return paths.slice(0, 5595);
}

/** Each stage adds one lever to the one before. The first sends what a careful script would. */
function stages(example: Steps): Record<string, { steps: Steps; pilot: boolean }> {
  const strong = (step: Step): Step => ({ ...step, ...STRONG, checks: undefined, repair: undefined, cache: false });
  const { attrs, category, copy, local } = example;
  const withTree = {
    ...example,
    attrs: strong(attrs),
    category: strong(category),
    copy: strong(copy),
    local: strong(local),
  };
  const listed = {
    ...withTree.category,
    choose_from: undefined,
    system: { file: "categories.txt" } as unknown as string,
  };
  const checked = { checks: [{ banned: "best" }], repair: { rounds: 1, model: "gpt-6-sol" } };
  const cheap = {
    ...example,
    attrs: { ...attrs, ...checked },
    category: { ...category, repair: checked.repair },
    local: { ...local, ...checked },
  };
  return {
    "the script": { steps: { ...withTree, category: listed }, pilot: false },
    "the taxonomy as a tree": { steps: withTree, pilot: false },
    "cheap models with repairs, and pilots": { steps: { ...cheap, copy: { ...copy, cache: false } }, pilot: true },
    "marks for caching": { steps: cheap, pilot: true },
  };
}

/** The simulator's bill for the example chain, on a catalog, a taxonomy and a brand guide of real sizes. */
export async function chainBill(): Promise<void> {
  const job = parse(readFileSync(join(EXAMPLE, "job.yaml"), "utf8"));
  for (const cacheHitRate of [0.3, 0.9]) {
    const bills: number[] = [];
    for (const [name, { steps, pilot }] of Object.entries(stages(job.steps))) {
      const folder = mkdtempSync(join(tmpdir(), "rowmill-bench-"));
      cpSync(EXAMPLE, folder, { recursive: true });
      writeFileSync(join(folder, "categories.txt"), taxonomy().join("\n"));
      writeFileSync(
        join(folder, "voice.md"),
        "Name the material first, and say only what the datasheet says.\n".repeat(128),
      );
      const rows = Array.from({ length: ROWS }, (_, id) => ({
        id,
        title: `${id % 20 < 3 ? HARD : "Oak"} stool ${id}`,
        image_link: `https://shop.example.com/${id}.jpg`,
        datasheet: `https://shop.example.com/${id}.pdf`,
      }));
      const simulator = await simulate({ cacheHitRate, trackPrompts: pilot, prices: { [STRONG.model]: STRONG.price } });
      const always = { times: Infinity, match: HARD };
      for (const model of ["gpt-6-luna", "claude-haiku-5-5"]) simulator.inject("breaks_check", { ...always, model });
      simulator.inject("off_list", { ...always, model: "gemini-3.1-flash-lite" });
      const options = { rows, folder, pilot, environment: simulator.environment, yes: true };
      const { counts } = await run({ ...job, steps, input: undefined, budget_usd: undefined, outputs: [] }, options);
      const { usd, requests, faults } = simulator.bill();
      await simulator.close();
      rmSync(folder, { recursive: true });
      if (counts.done !== ROWS * 11) throw new Error(`Only ${counts.done} cells are done.`);
      bills.push(usd);
      const failed = Object.values(faults).reduce((sum, count) => sum + count, 0);
      const share = ((100 * usd) / (bills[0] as number)).toFixed(1);
      console.log(
        `hits ${cacheHitRate}, ${name}: $${usd.toFixed(2)}, ${share}% (${requests} requests, ${failed} failed a check)`,
      );
    }
  }
}
