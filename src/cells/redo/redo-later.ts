import { DIGEST_WORDS } from "../../memory/digests.ts";
import { columnsIn } from "../../plan/pipeline/step-graph.ts";
import type { Route } from "../../plan/plan.ts";
import { routeOf } from "../../plan/plan.ts";
import { Made } from "../../plan/requests/request-chains.ts";
import { Field, isSameBody } from "../../plan/requests/request-table.ts";
import { Gate } from "../pipeline/gates.ts";
import type { Asked, Making } from "../pipeline/later-requests.ts";
import { LaterRequests } from "../pipeline/later-requests.ts";
import { madeRequests, WISHED, wishFor } from "../pipeline/made-requests.ts";
import { readInputs, valuesLabel } from "../pipeline/step-inputs.ts";

/**
 * Gives cells of one later step a request on their own route, or on `changed`, at the last try that they have had
 * of it. One whose inputs are not in is asked in that way when they are.
 */
export async function redoLater(making: Making, positions: number[], changed: Route | undefined): Promise<void> {
  const { blobs, cells, builder } = making;
  const { plan } = cells;
  const { chains } = plan;
  const first = positions[0] as number;
  const route = changed ?? routeOf(plan, first);
  const index = changed ? builder.route(changed, "redo") : plan.requests.get(first, Field.route);
  const requests = new LaterRequests(making, first % plan.layout.steps.length);
  const sourcesOf = (position: number): number[] | undefined =>
    cells.gates?.at(position) === Gate.current ? cells.gates.sourcesOn(position, routeOf(plan, position)) : undefined;

  // Settings may name local files that the plan lacks, but no answer may.
  const named = columnsIn([route.options.images ?? null, route.options.files ?? null], route.reads ?? []);
  const mayReadFolder = !named.some((column) => route.reads?.includes(column));
  const leaders = positions.filter((position) => !cells.leaders?.[position]);
  for (const position of changed ? leaders : [])
    if (cells.resolve(position).status !== "done" && !sourcesOf(position))
      requests.give(position, wishFor(plan, position, index), WISHED);
  async function* pieces(): AsyncGenerator<Asked[]> {
    for await (const rows of readInputs(blobs, cells, leaders.filter(sourcesOf), route.reads ?? []))
      yield rows.map((row) => ({
        row,
        made: [...(sourcesOf(row.position) ?? [0, 0]), ...valuesLabel(row, route.reads)],
      }));
  }
  await requests.render({ route, index, mayReadFolder }, pieces(), (position, record, made) => {
    const { status, request } = cells.resolve(position);
    // A kept value may rest on fewer inputs than the redo does, and must stay until that is in.
    if (status === "done" && chains.madeWord(request, Made.sources) !== made[Made.sources])
      requests.give(position, plan.requests.records(request, 1), [
        ...made.subarray(0, Made.values),
        ...chains.madeOf(request).slice(Made.values),
      ]);
    const tried = madeRequests(plan, position).findLast((each) =>
      isSameBody(record, 0, plan.requests.allFingerprints, each * DIGEST_WORDS),
    );
    if (tried !== undefined) record.set(plan.requests.fingerprints([tried]));
    requests.give(position, record, made);
  });
}
