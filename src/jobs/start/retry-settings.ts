import { isDeepStrictEqual } from "node:util";
import type { ResolvedJob } from "../../definition/resolve/resolve-job.ts";
import { parseSetting, settingText } from "../../definition/with-setting.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { requireMadeStep, settingFor } from "./describe-job.ts";

/**
 * For each of a plan's steps, the settings of a retry that apply to it. A plan's steps are plain, so these are made so
 * too: files are read, vars are bound, and a `for_each` step's name stands for all the steps that it made.
 */
export async function settingsBySteps(
  settings: string[],
  steps: string[],
  { made, resolveKeys }: ResolvedJob,
): Promise<Map<string, string[]>> {
  const bases = [...made.keys()];
  const bySteps = new Map<string, string[]>();
  for (const step of steps) {
    const base = bases.find((name) => made.get(name)?.includes(step));
    const own: string[] = [];
    for (const given of settings) {
      const names = [...steps, ...bases];
      requireMadeStep(given, bases, names);
      const setting = settingFor(step, names, given) ?? (base && settingFor(base, names, given));
      if (!setting) continue;
      const { name, value } = parseSetting(setting);
      if (/^(?:vars|for_each)(?:\.|$)/.test(name))
        throw new RowmillError(
          "invalid_setting",
          `"${name}" cannot differ between rows. Change it in the job, and run that.`,
        );
      const [resolved] = Object.values(await resolveKeys(step, { [name]: value }));
      own.push(isDeepStrictEqual(resolved, value) ? setting : settingText(name, resolved));
    }
    bySteps.set(step, own);
  }
  return bySteps;
}
