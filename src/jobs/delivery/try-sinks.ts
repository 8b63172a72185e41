import { type Selection, spread } from "../../cells/selection.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { bubbleSink } from "../../connectors/sinks/records/bubble-sink.ts";
import { idColumnOf, isThingId, recordOutputsOf } from "../../connectors/sinks/records/record-output.ts";
import type { RecordSink } from "../../connectors/sinks/records/record-sink.ts";
import { bubbleTypeOf } from "../../definition/places.ts";
import type { Engine } from "../../engine/engine.ts";
import { deliveredTo, saveDelivered } from "../../ledger/jobs/deliveries.ts";
import type { Plan } from "../../plan/plan.ts";
import { cellsOf, storedRows } from "../../plan/snapshot/stored-rows.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { digestsOf } from "./deliver-records.ts";

/** Some of the first rows' Things may have been deleted. */
const THINGS_TRIED = 10;
/** No record has this id. */
const TRIED_FIELDS = "";

/**
 * Writes one Thing's fields with the values that they have, before anything is spent. That changes nothing, and shows a
 * wrong name, type or token. Fields that have passed are not tried again.
 */
export async function trySinks(
  engine: Engine,
  job: string,
  { plan }: Selection,
  signal: AbortSignal | undefined,
): Promise<void> {
  for (const { path, columns = {} } of recordOutputsOf(plan.layout.job)) {
    const sink = bubbleSink(bubbleTypeOf(path), { environment: engine.environment, clock: engine.clock, signal });
    try {
      const key = { job, place: sink.place };
      const digests = digestsOf(Object.fromEntries(Object.keys(columns).map((field) => [field, ""])));
      const tried = (await deliveredTo(engine.ledger.db, key, [TRIED_FIELDS])).get(TRIED_FIELDS)?.digests;
      if (Object.keys(columns).every((field) => tried?.[field])) continue;
      const fault = await faultOf(sink, await someIds(engine, plan), Object.keys(columns));
      if (fault)
        throw new RowmillError(
          "bubble_refused",
          `The output ${path} was tried on one Thing, and nothing was bought. ${fault}`,
        );
      await engine.change((change) => saveDelivered(change, key, new Map([[TRIED_FIELDS, { digests }]])));
    } finally {
      sink.close();
    }
  }
}

async function someIds({ ledger }: Engine, plan: Plan): Promise<string[]> {
  const indexes = spread(
    new Uint32Array(plan.rowCount).map((_, index) => index),
    THINGS_TRIED,
  );
  const ids: string[] = [];
  for await (const { rows } of storedRows(ledger.blobs, plan, indexes))
    for (const row of rows) ids.push(cellText(cellsOf(plan, row)[idColumnOf(plan.layout)]).trim());
  return ids.filter(isThingId);
}

async function faultOf(sink: RecordSink, ids: string[], fields: string[]): Promise<string | undefined> {
  for (const id of ids) {
    const held = await sink.read(id);
    const outcome =
      held && (await sink.write(id, Object.fromEntries(fields.map((field) => [field, held[field] ?? null]))));
    if (outcome === "written") return undefined;
    if (typeof outcome === "object")
      return `${outcome.refused} Check the names under its columns, and that the Data API may modify the type.`;
  }
  return "None of the rows that were tried is a Thing of that type. Check the type, that the Data API exposes it, and whether BUBBLE_BASE_URL names the test or the live version.";
}
