import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import type { Problem } from "../../problems/problem.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { foldName } from "../column-names.ts";
import type { Job } from "../job-schema.ts";
import { isTemplate } from "../liquid/scan-template.ts";
import { formProblem, parseJob } from "../parse-job.ts";
import { isFileRef, type WrittenJob } from "../written-job.ts";
import { FileReader, type JobFiles } from "./file-reader.ts";
import { aliasesFor, MAX_MADE_STEPS, type Member, membersOf } from "./for-each.ts";
import { nameClashes } from "./name-clashes.ts";
import { Bindings, requireVarName, Scope } from "./scope.ts";

export interface ResolvedJob {
  /** Absent when the problems leave none. */
  job?: Job;
  problems: Problem[];
  /** For each step with a `for_each`, the steps that it made. */
  made: Map<string, string[]>;
  /** Resolves more keys for one of the job's steps. Throws a `RowmillError`. */
  resolveKeys(step: string, keys: object): Promise<object>;
  /** The problems of vars that are named like these columns. */
  clashesWith(columns: string[]): Problem[];
}

/** Changes one of the steps that a written step has made, given the names of them all. */
export type AdjustStep = (name: string, step: object, names: string[]) => object;

/** Turns a job as people write it into one of plain steps, whose templates need nothing but a row. */
export async function resolveJob(
  raw: unknown,
  files: JobFiles,
  adjust: AdjustStep = (_name, step) => step,
): Promise<ResolvedJob> {
  const resolver = new Resolver(files);
  const isReadable = isJsonObject(raw) && !formProblem(raw);
  const plain = isReadable ? await resolver.job(raw, adjust) : raw;
  const { problems, members, bindings, varNames } = resolver;
  const made = new Map<string, string[]>();
  for (const { name, base } of members) if (name !== base) made.set(base, [...(made.get(base) ?? []), name]);
  return {
    ...(problems.length > 0 ? { problems: withoutRepeats(problems, members) } : parseJob(plain)),
    made,
    async resolveKeys(step, keys) {
      const scope = resolver.scopeOf(members.find(({ name }) => name === step));
      return resolver.bound(await resolver.files.ofStep(keys, scope), scope);
    },
    clashesWith: (columns) => nameClashes([...varNames], bindings, columns),
  };
}

/** A template as the job's first step would read it. Throws a `RowmillError`. */
export async function previewed(template: string, { vars, steps }: WrittenJob, files: JobFiles): Promise<string> {
  const step = { for_each: Object.values(steps)[0]?.for_each, when: template };
  const { job, problems } = await resolveJob({ vars, steps: { preview: step } }, files);
  const [problem] = problems;
  if (problem) throw new RowmillError(problem.code, problem);
  return Object.values(job?.steps ?? {})[0]?.when ?? "";
}

class Resolver {
  readonly problems: Problem[] = [];
  readonly members: Member[] = [];
  readonly bindings = new Bindings();
  /** Those of `for_each` too. */
  readonly varNames = new Set<string>();
  readonly files: FileReader;
  readonly #vars = new Map<string, Json>();

  constructor(files: JobFiles) {
    this.files = new FileReader(files);
  }

  /** Whatever is not shaped as a job is passed on, for `parseJob` to name. */
  async job({ vars, ...job }: JsonObject, adjust: AdjustStep): Promise<object> {
    await this.#readVars(vars);
    if (!isJsonObject(job.steps)) return job;
    for (const [base, step] of Object.entries(job.steps)) await this.#noting(base, () => this.#expand(base, step));
    if (this.problems.length > 0) return job;

    const names = this.members.map(({ name }) => name);
    for (const member of this.members)
      if (isJsonObject(member.step)) member.step = adjust(member.name, member.step, names);
    // A step's aliases come from other steps' schemas, so all files are read first.
    await this.#eachStep((step, scope) => this.files.ofStep(step, scope));
    await this.#eachStep((step, scope) => this.bound(step, scope));
    const steps = Object.fromEntries(this.members.map(({ name, step }) => [name, step]));
    const outputs = await this.#noting(undefined, () => this.scopeOf().value(job.outputs));
    return { ...job, steps, outputs };
  }

  async #readVars(vars: unknown): Promise<void> {
    if (vars === undefined || vars === null) return;
    if (!isJsonObject(vars) || isFileRef(vars)) {
      const message = "vars must give each value a name, as in vars: { brand: { file: brand.md } }.";
      return void this.problems.push({ code: "invalid_var", message });
    }
    for (const [name, value] of Object.entries(vars)) {
      await this.#noting(undefined, async () => {
        requireVarName(name, "vars");
        this.varNames.add(name);
        this.#vars.set(name, (await this.files.ofVar(value, `vars.${name}`)) ?? "");
      });
    }
  }

  scopeOf(member?: Member): Scope {
    if (!member?.values.size) return new Scope(this.#vars, this.bindings);
    return new Scope(new Map([...this.#vars, ...member.values]), this.bindings, aliasesFor(member, this.members));
  }

  bound(step: object, scope: Scope): object {
    const bound = scope.value(step) as JsonObject;
    this.files.refuseNameAsText(bound);
    const { group_by: written } = step as JsonObject;
    if (written === undefined) return bound;
    // Plain text would name a column there.
    const parts = [bound.group_by].flat();
    const lost = [written].flat().findIndex((part, at) => isTemplate(String(part)) && !isTemplate(String(parts[at])));
    if (lost < 0) return bound;
    throw new RowmillError(
      "invalid_value",
      "group_by has a template that reads no column, so it is the same for all rows. Name a column.",
    );
  }

  async #expand(base: string, written: unknown): Promise<void> {
    const room = MAX_MADE_STEPS - this.members.filter(({ values }) => values.size > 0).length;
    for (const member of await membersOf(base, written, this.files, room)) {
      const { name, values } = member;
      const twin = this.members.find(
        (other) => foldName(other.name) === foldName(name) && values.size + other.values.size > 0,
      );
      if (twin) {
        const cause = twin.base === base ? "Two values of for_each" : `The steps "${twin.base}" and "${base}" both`;
        throw new RowmillError("name_clash", `${cause} make the step "${name}". Change or remove one.`);
      }
      for (const variable of values.keys()) {
        if ([...this.#vars.keys()].some((other) => foldName(other) === foldName(variable)))
          throw new RowmillError("name_clash", `for_each and vars both have "${variable}". Give one another name.`);
        this.varNames.add(variable);
      }
      this.members.push(member);
    }
  }

  async #eachStep(change: (step: object, scope: Scope) => object | Promise<object>): Promise<void> {
    for (const member of this.members) {
      const { name, step } = member;
      if (isJsonObject(step)) member.step = await this.#noting(name, () => change(step, this.scopeOf(member)));
    }
  }

  async #noting<T>(step: string | undefined, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      // Storage that cannot be reached is no fault of the job's, and is tried again.
      if (!(error instanceof RowmillError) || error.code === "storage_unreachable") throw error;
      this.problems.push({ code: error.code, ...adviceOf(error), ...(step !== undefined && { step }) });
      return undefined;
    }
  }
}

/** The steps of one `for_each` mostly share their faults. */
function withoutRepeats(problems: Problem[], members: Member[]): Problem[] {
  const keys = problems.map(
    ({ step, message }) => `${members.find(({ name }) => name === step)?.base ?? step} ${message}`,
  );
  return problems.filter((_, at) => keys.indexOf(keys[at] as string) === at);
}
