/**
 * A comparison runs as side jobs: records of their own, so that the job's is not touched. No list of jobs shows them,
 * and their batches count as the job's. No job's own name holds a control character.
 */
const JOINT = "\x1f";

export function sideJobName(job: string, label: string): string {
  return `${job}${JOINT}(${label})`;
}

/** The side job that holds a service's command to compare until it is over, so that any server takes it up after a crash. */
export function comparisonHolderOf(job: string): string {
  return sideJobName(job, "comparison");
}

export function isSideJob(name: string): boolean {
  return name.includes(JOINT);
}

/** The job whose budget and bill a record's batches go to. */
export function payerOf(name: string): string {
  return name.split(JOINT)[0] as string;
}
