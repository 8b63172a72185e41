import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { WrittenJob, WrittenStep } from "../../definition/written-job.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Preview } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import type { Loaded } from "../shared/use-loaded.ts";

/** A call that may spend. It is shown with its plan first. */
export interface Command {
  verb: "start" | "refresh" | "retry";
  title: string;
  body?: {
    sample?: number;
    pilot?: boolean;
    indexes?: number[];
    snapshot?: string;
    in_force?: boolean;
    step?: string;
    resend_unknown?: boolean;
  };
  /** For a redo: the steps that it may be of. */
  steps?: string[];
  /** Whether the draft's monthly budget takes the place of the job's total one. */
  dropsBudget?: boolean;
  onSent?(): void;
}

/** The job that the page shows, and what every part of the page may do to it. */
export interface OpenJob {
  job: JobView;
  /** Shows the newer job that a call replied with. */
  onJob(job: JobView): void;
  /** These two are of the draft, if there is one. The command line's job has neither. */
  definition: WrittenJob | undefined;
  preview: Loaded<Preview | undefined>;
  /** Whether the definition and the rows can be changed now. */
  canEdit: boolean;
  /** Makes a change to the latest definition, which is then a draft. */
  edit(change: (definition: WrittenJob) => WrittenJob): Promise<void>;
  ask(command: Command): void;
  /** What the address holds, so that a reload shows the same. */
  query: Record<string, string | undefined>;
  show(changes: Record<string, string | number | undefined>, view?: string): void;
}

export const OpenJobContext = createContext<OpenJob | undefined>(undefined);

export function useJob(): OpenJob {
  return useContext(OpenJobContext) as OpenJob;
}

/** The change is made to what the server has now, and is refused if that changes meanwhile. So two tabs undo nothing of each other's. */
export async function editDefinition(id: string, change: (definition: WrittenJob) => WrittenJob): Promise<JobView> {
  const { edition } = await call<JobView>("GET", `jobs/${id}`);
  const definition = await call<WrittenJob>("GET", `jobs/${id}/definition`);
  return call("PUT", `jobs/${id}/definition`, { ...change(definition), edition });
}

/** The server gives a job with no steps one that is empty. */
export function stepsOf(definition: WrittenJob | undefined): [string, WrittenStep][] {
  return Object.entries(definition?.steps ?? {}).filter(([, step]) => Object.keys(step).length > 0);
}

export function isAtRest({ state, driven }: JobView): boolean {
  return state !== "running" && !(driven && state === "cancelled");
}
