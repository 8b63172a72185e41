import { capsIn, withCap } from "../../definition/output-cap.ts";
import type { StepValues } from "../../providers/adapter.ts";

/** A failed answer, as a repair is told of it. The words here are fingerprinted. */
export interface Complaint {
  complaint: string;
  /** Absent where there is no text to show. */
  answer?: string;
  /** For an answer that was cut off: by how much the step's output cap is multiplied. */
  capFactor?: number;
}

/** In the row's own turn, which every kind of step has, and which keeps its pictures beside its prompt. */
export function withComplaint(values: StepValues, { complaint, answer, capFactor = 1 }: Complaint): StepValues {
  const [cap] = capFactor > 1 ? capsIn(values.params) : [];
  const params =
    typeof cap?.value === "number" ? withCap(values.params, cap.name, cap.value * capFactor) : values.params;
  const told = answer?.trim()
    ? `This earlier answer was rejected:\n<answer>\n${answer}\n</answer>\n${complaint}\nGive the whole answer again, corrected, and nothing else.`
    : `An earlier attempt was rejected. ${complaint}`;
  return { ...values, params, prompt: `${values.prompt ?? ""}\n\n${told}`.trimStart() };
}
