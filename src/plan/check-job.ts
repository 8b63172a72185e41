import { checkOutputs } from "../connectors/sinks/check-outputs.ts";
import { joinedColumns } from "../connectors/sinks/columns/joined-rows.ts";
import { answerChecker } from "../definition/answer-checker.ts";
import { judgesOf, repairRoundsOf } from "../definition/follow-ups.ts";
import type { Step } from "../definition/job-schema.ts";
import { whenProblem } from "../definition/missing-braces.ts";
import { capsIn } from "../definition/output-cap.ts";
import { promptDoubts } from "../definition/prompt-doubts.ts";
import type { JsonObject } from "../json/json.ts";
import { stringifyJson } from "../json/stringify-json.ts";
import type { Findings, Problem } from "../problems/problem.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { Lane } from "../providers/adapter.ts";
import { adapterFor } from "../providers/adapter-for.ts";
import { checkHost, hostOf } from "../providers/provider-hosts.ts";
import { checkChecks } from "./checks/check-checks.ts";
import { checkGraph } from "./pipeline/check-graph.ts";
import { collectFindings, compileJob, type PlanSetup } from "./render/compile-job.ts";
import type { StepCaching } from "./render/shared-prefix.ts";

export interface JobCheck {
  problems: Problem[];
  warnings: Problem[];
  /** These two are for each step. See `StepRequests` for the second. */
  settings: JsonObject[];
  caching: (StepCaching | undefined)[];
}

/** What is wrong with a job whatever the row. Runs last, since JSON reveals its columns and its envelope as it is read. */
export function checkJob(setup: PlanSetup, envelope: JsonObject, readyLanes: Lane[]): JobCheck {
  const { steps, problems, warnings } = compileJob(setup, setup.layout.columns);
  const settings = steps.map(({ name, step, requests }): JsonObject => {
    const findings = collectFindings({ problems, warnings }, name);
    checkOneCap(step, findings);
    const ofWhen = whenProblem(step.when, joinedColumns(setup.layout));
    if (ofWhen) findings.problem(ofWhen.code, ofWhen.message);
    const yields = setup.layout.steps.find((each) => each.name === name)?.yields;
    if ((setup.readyMade || yields === "embedding") && judgesOf(step).length + repairRoundsOf(step) > 0) {
      const what = setup.readyMade ? "Ready-made requests" : "Embeddings";
      findings.problem("unsupported_step_key", `${what} cannot be judged or repaired. Leave those keys out.`);
    }
    try {
      if (step.schema) answerChecker(step.schema);
    } catch (error) {
      if (!(error instanceof RowmillError)) throw error;
      findings.problem(error.code, error.message);
    }
    if (setup.readyMade) {
      const adapter = adapterFor(setup.readyMade);
      // A lane's problems were filed under each of its lines.
      for (const lane of readyLanes) adapter.checkLane(lane, setup.nowMs, { ...findings, problem: () => {} });
      for (const lane of readyLanes) checkMode(step, lane, findings);
      checkHost(setup.hosts, setup.readyMade, findings);
      return adapter.readyMade?.settings(step, envelope, findings) ?? {};
    }
    if (!requests) return {};
    for (const { code, message } of promptDoubts(step, joinedColumns(setup.layout))) findings.warning(code, message);
    const { provider, model, endpoint } = requests;
    const lane = { provider, host: hostOf(setup.hosts, provider), model, endpoint };
    checkHost(setup.hosts, provider, findings);
    checkMode(step, lane, findings);
    adapterFor(provider).checkLane(lane, setup.nowMs, {
      ...findings,
      problem: (code, message) =>
        (code !== "model_not_in_batch" || step.mode !== "live") && findings.problem(code, message),
    });
    return requests.settings;
  });
  checkGraph(setup.layout, (step) => collectFindings({ problems, warnings }, step));
  const checks = checkChecks(setup.layout);
  problems.push(...checks.problems);
  warnings.push(...checks.warnings);
  const outputs = checkOutputs(setup.layout);
  return {
    problems: [...problems, ...outputs.problems],
    warnings: [...warnings, ...outputs.warnings],
    settings,
    caching: steps.map(({ requests }) => requests?.caching),
  };
}

function checkMode({ mode, params = {} }: Step, lane: Lane, findings: Findings): void {
  const { title, limits } = adapterFor(lane.provider);
  const { modes } = limits(lane);
  if (mode !== undefined && !modes.includes(mode))
    findings.problem(
      "unsupported_mode",
      `On ${title} this step cannot have the mode ${mode}, only: ${modes.join(", ")}.`,
    );
  else if (mode === "flex" && (params.service_tier ?? params.serviceTier) !== undefined)
    findings.problem("parameter_conflict", "The mode flex sets the service tier. Leave that out of params.");
}

function checkOneCap({ max_output_tokens: tokens, params }: Step, findings: Findings): void {
  const other = capsIn(params).find(({ value }) => value !== tokens);
  if (tokens === undefined || !other) return;
  const message = `max_output_tokens is ${tokens}, and params.${other.name} is ${stringifyJson(other.value)}. Leave the second out.`;
  findings.problem("parameter_conflict", message);
}

/** Such a template renders blank in every row. */
const BROKEN_TEMPLATE = [
  "unknown_column",
  "ambiguous_column",
  "invalid_template",
  "unknown_tag",
  "unknown_filter",
  "unstable_filter",
  "template_too_large",
];
const UNREAD_RECORD = /^(invalid_json|not_an_object)$/;

/** Drops the findings of single rows that only repeat, or follow from, one of the whole step or an unread record. */
export function withoutEchoes(ofRows: Problem[], ofJob: Problem[]): Problem[] {
  const unread = new Set(ofRows.flatMap(({ code, index }) => (UNREAD_RECORD.test(code) ? index : [])));
  if (ofJob.length === 0 && unread.size === 0) return ofRows;
  const said = new Set(ofJob.map(({ step, code }) => `${step}:${code}`));
  return ofRows.filter(
    ({ step, code, index }) =>
      !said.has(`${step}:${code}`) &&
      !(
        /^(empty|blank)_/.test(code) &&
        (BROKEN_TEMPLATE.some((fault) => said.has(`${step}:${fault}`)) || unread.has(index))
      ),
  );
}
