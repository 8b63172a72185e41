import type * as rowmill from "../../src/index.ts";
import { type Identity, named, type Row, shop } from "../cells/shop.ts";

export const TEXT = { model: "gpt-6-luna", params: { max_output_tokens: 100 } };
export const COLOUR = { type: "object", properties: { colour: { type: "string" }, grams: { type: "integer" } } };
/** The simulator numbers plain answers and not those with a schema, so a redo of `attrs` comes back the same. */
export const STEPS = {
  attrs: { ...TEXT, prompt: "Look at {{Name}}", schema: COLOUR },
  copy: { ...TEXT, prompt: "Write {{Name}} in {{attrs_colour}}" },
  local: { ...TEXT, prompt: "Translate {{copy}}" },
} satisfies Record<string, rowmill.Step>;
export const ROWS = named({ A: "mug", B: "lamp" });

interface Setting {
  rows?: Row[];
  identity?: Identity;
  steps?: Record<string, rowmill.Step>;
  job?: Partial<rowmill.Job>;
  simulator?: rowmill.SimulatorOptions;
}

function kindOf(prompt: string) {
  if (/rejected/.test(prompt)) return "repair";
  return /<answer>|first picture/.test(prompt) ? "judge" : prompt.split(" ")[0];
}

/** A shop whose job is a pipeline. */
export async function pipeline({ rows = ROWS, steps = STEPS, job, ...setting }: Setting = {}) {
  const made = await shop(rows, { ...setting, job: { steps, ...job } });
  return {
    ...made,
    /** Saves the job with some keys of some steps changed. */
    change(changes: Record<string, rowmill.Step>, name?: string) {
      const names = [...new Set([...Object.keys(steps), ...Object.keys(changes)])];
      const changed = names.map((step) => [step, { ...steps[step], ...changes[step] }]);
      return made.define({}, { steps: Object.fromEntries(changed) }, name);
    },
    /** The first word of each prompt that was billed since the last call, sorted. */
    verbs: () => made.bought().map((prompt) => prompt.split(" ")[0]),
    /** What each prompt that was billed since the last call was for, sorted. */
    kinds: () => made.bought().map(kindOf).sort(),
    /** One row's status in each step. */
    async statuses(label: string) {
      const row = (await made.rows())[label] ?? {};
      return Object.keys(row).flatMap((column) => (column.endsWith("_status") ? row[column] : []));
    },
  };
}

/** One that has run to the end. `before` is its rows, and `bought` starts from here. */
export async function finishedPipeline(setting: Setting = {}) {
  const made = await pipeline(setting);
  await made.run();
  made.bought();
  return { ...made, before: await made.rows() };
}
