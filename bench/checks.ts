import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { catalog, PROMPT } from "./inputs.ts";
import { ROWMILL, report, withBench } from "./measure.ts";
import { HERE } from "./races.ts";

const BANNED = Array.from({ length: 10_000 }, (_, nth) => `claim${nth} word`);

/** What checks add to a command that reads every stored answer, when none fails and when all do. */
export async function storedChecks(rows: number): Promise<void> {
  const input = await catalog(rows);
  // The simulator's answer has the start of the prompt, and a hash whose digits no row gives.
  const sets = {
    "no checks": [],
    "four checks, all pass": [
      { contains: "shop title" },
      { banned: BANNED },
      { max_length: 150 },
      { that: "{% if copy != Title %}yes{% endif %}" },
    ],
    "four checks, all fail": [
      { contains: "{{Vendor}}" },
      { banned: [...BANNED, "reply"] },
      { max_length: 20 },
      { numbers_from: "{{Title}} {{Body (HTML)}}" },
    ],
  };
  await withBench({ trackPrompts: false }, async ({ folder, measure, bill }) => {
    for (const [name, checks] of Object.entries(sets)) {
      const steps = { copy: { model: "gpt-6-luna", prompt: PROMPT, checks } };
      writeFileSync(join(folder, "job.yaml"), JSON.stringify({ input, key: "SKU", steps }));
      measure([...ROWMILL, "run", "job.yaml", ...HERE], name.endsWith("fail") ? 2 : 0);
      const exported = measure([...ROWMILL, "export", "job.yaml", "--out", "out.csv", "--state", "state"]);
      report(`${rows} answers: export, ${name}`, [exported], `${(await bill()).requests} requests so far`);
    }
  });
}
