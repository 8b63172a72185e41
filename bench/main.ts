// `npm run bench -- [NAME...] [--rounds N]`. docs/performance.md says what each measures.
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { chainBill } from "./bill.ts";
import { storedChecks } from "./checks.ts";
import { deadlines } from "./deadlines.ts";
import { features, fullLedger, laterWeeks, quickCommands } from "./features.ts";
import { interfaces } from "./interfaces.ts";
import { pacing } from "./pacing.ts";
import { pipelineFlow, pipelineSizes } from "./pipelines.ts";
import { checkRace, imageRace, liveRace, textRace, variedRaces, waitRace } from "./races.ts";
import { rateLimits } from "./rate-limits.ts";
import { bubbleWeeks, sources } from "./sources.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, only: { type: "string" } },
});
const rounds = Number(values.rounds);

const BENCHMARKS: Record<string, () => Promise<void>> = {
  text: () => textRace(500_000, rounds, ["plain", "ai-sdk"]),
  images: () => imageRace(500, rounds),
  "images-large": () => imageRace(2000, rounds),
  check: () => checkRace(500_000, rounds),
  checks: () => storedChecks(500_000),
  quick: () => quickCommands(500_000, rounds),
  plain: () => textRace(500_000, rounds, ["plain"]),
  varied: () => variedRaces(200_000, rounds, values.only),
  small: () => textRace(3000, rounds, ["plain", "ai-sdk"]),
  large: () => textRace(2_000_000, rounds, []),
  features: () => features(20_000),
  "features-large": () => features(200_000),
  interfaces: () => interfaces(20_000, values.only),
  "interfaces-large": () => interfaces(200_000, values.only),
  weeks: () => laterWeeks(500_000),
  sources: () => sources(20_000),
  "sources-large": () => sources(200_000),
  bubble: () => bubbleWeeks(8000),
  "bubble-large": () => bubbleWeeks(80_000),
  ledger: () => fullLedger(1_000_000),
  pacing,
  wait: () => waitRace(3000, rounds),
  live: async () => {
    for (const [rows, liveMs] of [
      [10_000, 0],
      [100_000, 0],
      [10_000, 200],
    ] as const)
      await liveRace(rows, liveMs, rounds);
  },
  limits: rateLimits,
  deadlines: () => deadlines(1000),
  bill: chainBill,
  pipeline: () => pipelineSizes([50_000, 100_000, 200_000]),
  flow: pipelineFlow,
  page: () => import("./page.ts").then(({ largePage }) => largePage(500_000)),
  workers: () => import("./workers.ts").then(({ workers }) => workers(rounds)),
};

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}; medians of ${rounds}`);
for (const name of positionals.length > 0 ? positionals : ["text", "images", "check", "quick"]) {
  const benchmark = BENCHMARKS[name];
  if (!benchmark) throw new Error(`The benchmarks are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  await benchmark();
}
