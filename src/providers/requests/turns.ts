import type { JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import type { StepValues } from "../adapter.ts";
import { rememberLast } from "./remember-last.ts";

const NO_TURNS: JsonObject[] = [];

/** Gives a step's examples as a provider's messages, the user's and the model's by turns. */
export function turnMaker(
  turn: (role: "user" | "assistant", text: string) => JsonObject = (role, content) => ({ role, content }),
): (values: StepValues, findings: Findings) => JsonObject[] {
  const turns = rememberLast((examples: NonNullable<StepValues["examples"]>) =>
    examples.flatMap(({ prompt, answer }) => [turn("user", prompt), turn("assistant", answer)]),
  );
  return (values, findings) => turns(values.examples, findings) ?? NO_TURNS;
}
