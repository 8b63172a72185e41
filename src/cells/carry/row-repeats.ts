import type { ResultLayout, StepLayout } from "../../connectors/sinks/job-results.ts";
import { DIGEST_WORDS, DigestIndex } from "../../memory/digests.ts";
import { StepGraph } from "../../plan/pipeline/step-graph.ts";
import { type RequestTable, toggleRepeat } from "../../plan/requests/request-table.ts";

/**
 * In a pipeline, gives a cell that is yet to be numbered the repeat that another step of its row has kept, in `repeats`.
 * A later request is known by its inputs' answers and its own repeat, so if identical rows were numbered by their order
 * in one step and not in the other, a sort between a trial and its run would buy the trial's requests again.
 */
export function followRowRepeats(
  layout: ResultLayout,
  requests: RequestTable,
  repeats: Uint32Array,
  isNumbered: Uint8Array,
): void {
  const graph = StepGraph.of(layout);
  const fingerprints = requests.allFingerprints;
  const taken = new DigestIndex(fingerprints, DIGEST_WORDS);
  isNumbered.forEach((is, position) => void (is && taken.add(position)));
  const steps = [...layout.steps.keys()].filter((step) => {
    const options = layout.job.steps[(layout.steps[step] as StepLayout).name];
    return !options?.share_identical && options?.group_by === undefined;
  });
  const sourcesOf = (step: number): string => graph.sourceColumns(step).sort().join("\0");
  for (const step of steps) {
    // The same rows are identical to these steps.
    const peers = steps.filter((other) => sourcesOf(other) === sourcesOf(step));
    for (let position = step; position < requests.length; position += layout.steps.length) {
      if (isNumbered[position] || !requests.isRequest(position)) continue;
      const peer = peers.find((other) => isNumbered[position - step + other]);
      if (peer === undefined) continue;
      repeats[position] = repeats[position - step + peer] as number;
      toggleRepeat(fingerprints, position * DIGEST_WORDS, repeats[position] as number);
      if (taken.add(position) === position) isNumbered[position] = 1;
      else toggleRepeat(fingerprints, position * DIGEST_WORDS, repeats[position] as number);
    }
  }
}
