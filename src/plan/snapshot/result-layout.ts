import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import type { OpenedRows } from "../../connectors/sources/open-rows.ts";
import { firstMenu, roundsOf } from "../../definition/choices/choice-menus.ts";
import type { Job, Step } from "../../definition/job-schema.ts";
import { topFields } from "../../definition/schema-forms.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { hostOf } from "../../providers/provider-hosts.ts";
import { withReads } from "../pipeline/step-graph.ts";
import { collectFindings } from "../render/compile-job.ts";
import { providerOf } from "../render/step-requests.ts";

export function resultLayout(job: Job, { table, readyMade }: OpenedRows, hosts: Record<string, string>): ResultLayout {
  const { columns, writtenHeaders, detected } = table;
  const resultLines = readyMade !== undefined && adapterFor(readyMade.provider).readyMade?.resultLines === true;
  const steps = Object.entries(job.steps).map(([name, step]) => stepLayout(name, step, readyMade?.provider, hosts));
  const layout = { job, columns: resultLines ? ["custom_id"] : columns, writtenHeaders, detected, steps, resultLines };
  return readyMade ? layout : { ...layout, steps: withReads(layout) };
}

function stepLayout(
  name: string,
  step: Step,
  readyMade: string | undefined,
  hosts: Record<string, string>,
): StepLayout {
  const named = step.schema ? topFields(step.schema) : [];
  const fields = named.length > 0 ? named : undefined;
  const provider = readyMade ?? providerOf(step);
  if (provider === undefined) return { name, fields, yields: step.kind ?? "text", runIds: false };
  const adapter = adapterFor(provider);
  const unheard = collectFindings({ problems: [], warnings: [] }, name);
  const { model = "", endpoint = "" } = (readyMade ? undefined : adapter.compile(step, unheard)) ?? {};
  const { yields, runIds = false } = adapter.limits({ provider, host: hostOf(hosts, provider), model, endpoint });
  const menu = step.choose_from && firstMenu(step.choose_from);
  const rounds = menu ? roundsOf(menu) : 1;
  return { name, fields, yields: step.kind === "image" ? "image" : yields, runIds, ...(rounds > 1 && { rounds }) };
}
