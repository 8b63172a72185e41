import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import type { Job, Output } from "../../../definition/job-schema.ts";
import { isPath } from "../../../definition/places.ts";
import type { Problem } from "../../../problems/problem.ts";
import { isSameFile, realTarget } from "./same-file.ts";

/** Why an output must not, or cannot, be written at its path. `earlier` are the outputs listed before it. */
export function outputPathProblem(job: Job, { path }: Output, earlier: Output[]): Problem | undefined {
  if (job.input !== undefined && isPath(path) && isSameFile(path, job.input)) {
    const message = `The output ${path} is the input file, which is never overwritten. Choose another name.`;
    return { code: "output_is_input", message };
  }
  const twin = earlier.find((other) => isSameFile(path, other.path));
  if (twin) {
    const message = `The outputs ${twin.path} and ${path} are the same file. Give each its own name.`;
    return { code: "repeated_output", message };
  }
  // A served job's outputs are names, and not places on this machine.
  const obstacle = isAbsolute(path) && obstacleTo(realTarget(path));
  return obstacle ? notWritable(path, obstacle) : undefined;
}

/** For each output that would replace one of the files that describe its job. */
export function sourceProblems(outputs: Output[], sources: string[]): Problem[] {
  return outputs
    .filter(({ path }) => sources.some((source) => isSameFile(path, source)))
    .map(({ path }) => ({
      code: "output_is_input",
      message: `The output ${path} is a file that the job is made from, which is never overwritten. Choose another name.`,
    }));
}

export function notWritable(path: string, reason: string): Problem {
  const message = `The output ${path} cannot be written: ${reason}. Mend that, or choose another path.`;
  return { code: "output_not_writable", message };
}

export function obstacleTo(target: string): string | undefined {
  if (existsSync(target) && !statSync(target).isFile()) return "it is a folder or a device, not a file";
  let folder = dirname(target);
  while (!existsSync(folder) && dirname(folder) !== folder) folder = dirname(folder);
  try {
    if (!statSync(folder).isDirectory()) return `${folder} is not a folder`;
    accessSync(folder, constants.W_OK);
    return undefined;
  } catch {
    return `there is no permission to write in ${folder}`;
  }
}
