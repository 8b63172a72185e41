import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import * as rowmill from "../../src/index.ts";
import { type Provider, TEXT_STEPS } from "./providers.ts";
import { catalog } from "./rowmill.ts";
import { scratch } from "./scratch.ts";
import { VirtualClock } from "./virtual-clock.ts";

interface Setting {
  rows?: number;
  provider?: Provider;
  step?: rowmill.Step;
  simulator?: rowmill.SimulatorOptions;
}

/** The library on a real ledger and a loopback simulator, on virtual time. Row n's prompt is `Say Product n.` */
export async function mill({ rows = 10, provider = "openai", step, simulator: given }: Setting = {}) {
  const folder = scratch({ "catalog.csv": catalog(rows) });
  const clock = new VirtualClock();
  clock.deadlineMs = clock.ms + 90 * 24 * 3_600_000;
  const simulator = await rowmill.simulate({ now: () => clock.ms, ...given });
  onTestFinished(() => simulator.close());
  const environment: Record<string, string> = { ...simulator.environment };
  const steps = { result: { ...TEXT_STEPS[provider], prompt: "Say {{Name}}.", ...step } as rowmill.Step };
  const job: rowmill.Job = { input: "catalog.csv", key: "SKU", steps };
  const options = { folder, clock, environment, yes: true };
  return {
    folder,
    clock,
    simulator,
    environment,
    job,
    step: steps.result,
    options,
    save: (text: string, name = "catalog.csv") => writeFileSync(join(folder, name), text),
    check: (more: rowmill.CheckOptions = {}) => rowmill.check(job, { ...options, ...more }),
    run: (more: rowmill.RunOptions = {}) => rowmill.run(job, { ...options, ...more }),
    retry: (more: rowmill.RetryOptions = {}) => rowmill.retry(job, { ...options, ...more }),
    cancel: (more: rowmill.DriveOptions = {}) => rowmill.cancel(job, { ...options, ...more }),
    status: () => rowmill.status(job, options),
    billedInputTokens: () => simulator.bill().batches.reduce((sum, batch) => sum + batch.inputTokens, 0),
    async rows() {
      const all = [];
      for await (const { cells } of rowmill.results(job, options)) all.push(cells as Record<string, string>);
      return all;
    },
  };
}
