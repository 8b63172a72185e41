import type { Json } from "../../json/json.ts";
import type { FileRef, WrittenJob, WrittenStep } from "../written-job.ts";

/** The part of Standard Schema, and of Standard JSON Schema, that is used here: standardschema.dev. */
export interface StandardSchema<Answer = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly input: Answer } | undefined;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => Record<string, unknown> };
  };
}

// biome-ignore lint/suspicious/noExplicitAny: a function that is written in place must be able to read any row.
type Untyped = any;

/** Only `true` passes the answer. A text is the complaint that a repair is told. */
export type CheckFunction<Row = Untyped, Answer = Untyped> = (answer: Answer, row: Row) => string | boolean;

type RowFunction<Row, Value> = (row: Row) => Value | Promise<Value>;

/** A step as a program writes it: with the job file's keys, and a few more ways to give some of them. */
export type ProgramStep<Row = Untyped, Answer = Untyped> = Omit<
  WrittenStep,
  "prompt" | "when" | "schema" | "checks"
> & {
  prompt?: WrittenStep["prompt"] | RowFunction<Row, string>;
  when?: WrittenStep["when"] | RowFunction<Row, boolean>;
  /** A JSON Schema, or the schema of a library such as Zod. */
  schema?: StandardSchema | Record<string, unknown> | FileRef;
  checks?: FileRef | (Extract<WrittenStep["checks"], unknown[]>[number] | CheckFunction<Row, Answer>)[];
};

export type ProgramJob<Row = Untyped> = Omit<WrittenJob, "steps"> & { steps: Record<string, ProgramStep<Row>> };

/** A provider gives null for a field that it may leave out. */
type WithNulls<Value> = Value extends (infer Item)[]
  ? WithNulls<Item>[]
  : Value extends object
    ? { [Key in keyof Value]: WithNulls<Value[Key]> | (undefined extends Value[Key] ? null : never) }
    : Value;

export type AnswerOfSchema<Schema> = Schema extends StandardSchema<infer Answer> ? WithNulls<Answer> : Json;

/** What a step's cell holds when it is done. A picture is its path or its URL. */
export type AnswerOf<Step> = Step extends { schema: infer Schema }
  ? AnswerOfSchema<Schema>
  : Step extends { choose_from: readonly (infer Line)[] }
    ? Line
    : Step extends { kind: "embedding" }
      ? number[]
      : Step extends { format: unknown }
        ? Json
        : "schema" extends keyof Step
          ? Json
          : string;

/** By step. One that is not done has none. */
export type AnswersOf<Job> = Job extends { steps: infer Steps }
  ? {
      [Name in keyof Steps & string as Steps[Name] extends { for_each: object } ? `${Name}_${string}` : Name]:
        | AnswerOf<Steps[Name]>
        | undefined;
    }
  : Record<string, Json | undefined>;
