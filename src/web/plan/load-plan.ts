import type { WrittenJob, WrittenStep } from "../../definition/written-job.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import type { ProblemsPage } from "../../server/api/row-replies.ts";
import { ApiError, call } from "../api.ts";
import type { Command } from "../job/open-job.ts";
import { stepsOf } from "../job/open-job.ts";

export interface CommandPlan {
  /** What it was asked for with. */
  key: string;
  check: JobView["check"];
  problems: ProblemsPage["problems"];
  warnings: ProblemsPage["problems"];
  /** For a start: the steps that it would run. */
  steps: [string, WrittenStep][];
}

const FINDINGS_SHOWN = 50;
const LOOK_EVERY_MS = 150;

/** Has the server plan the very call that would be sent. */
export async function loadPlan(
  { id, from_command_line }: JobView,
  verb: Command["verb"],
  body: object,
  key: string,
): Promise<CommandPlan> {
  const checkOf = async (): Promise<JobView["check"]> => (await call<JobView>("GET", `jobs/${id}`)).check;
  const definition =
    verb === "start" && !from_command_line ? await call<WrittenJob>("GET", `jobs/${id}/definition`) : undefined;
  let { check } = await call<JobView>("POST", `jobs/${id}/${verb}`, { ...body, plan_only: true });
  const asked = check.id;
  while (check.id === asked && check.state === "running") {
    await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
    check = await checkOf();
  }
  if (check.id !== asked)
    throw new ApiError("job_changed", "The job has been used elsewhere meanwhile. Close this, and look at it again.");
  const listed = async (kind: "problems" | "warnings"): Promise<ProblemsPage["problems"]> =>
    check[kind] > 0
      ? (await call<ProblemsPage>("GET", `jobs/${id}/problems?kind=${kind}&limit=${FINDINGS_SHOWN}`)).problems
      : [];
  return {
    key,
    check,
    problems: await listed("problems"),
    warnings: await listed("warnings"),
    steps: stepsOf(definition),
  };
}
