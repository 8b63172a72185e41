import { hash } from "node:crypto";
import type { RecordValues } from "../../connectors/sinks/records/record-output.ts";
import type { RecordSink } from "../../connectors/sinks/records/record-sink.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import {
  type Delivered,
  type Digests,
  deliveredTo,
  saveDelivered,
  saveDelivery,
} from "../../ledger/jobs/deliveries.ts";
import { recordEvent } from "../../ledger/jobs/events.ts";
import type { Delivery } from "../../ledger/jobs/job-record.ts";
import { plural } from "../../problems/format-amounts.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { TaskGroup } from "../../threads/task-group.ts";

const WRITES_AT_ONCE = 16;
/** Two commits go with each group. After a crash, each record of one group is read before it is written. */
const GROUP_RECORDS = 250;
/** A sink that refuses this many in a row will refuse the rest. */
const MAX_REFUSED_IN_A_ROW = 50;

interface Delivering {
  engine: Engine;
  job: string;
  sink: RecordSink;
  /** Its counts rise. */
  delivery: Delivery;
  signal: AbortSignal;
}

export function digestsOf(values: JsonObject): Digests {
  return Object.fromEntries(
    Object.entries(values).map(([field, value]) => [
      field,
      hash("sha256", stringifyJson(value), "base64url").slice(0, 11),
    ]),
  );
}

/** Writes the fields that have changed since they were last delivered. Returns the sink's words for the first that it refused. */
export async function deliverRecords(
  delivering: Delivering,
  records: AsyncIterable<RecordValues[]>,
): Promise<string | undefined> {
  const refusals = { first: undefined as string | undefined, inARow: 0 };
  let group: RecordValues[] = [];
  for await (const some of records) {
    if (group.push(...some) < GROUP_RECORDS) continue;
    await deliverGroup(delivering, group, refusals);
    group = [];
    if (refusals.inARow >= MAX_REFUSED_IN_A_ROW)
      throw new RowmillError("bubble_refused", `No Thing takes the results. ${refusals.first}`);
  }
  await deliverGroup(delivering, group, refusals);
  return refusals.first;
}

async function deliverGroup(
  { engine, job, sink, delivery, signal }: Delivering,
  records: RecordValues[],
  refusals: { first: string | undefined; inARow: number },
): Promise<void> {
  signal.throwIfAborted();
  const key = { job, place: sink.place };
  const known = await deliveredTo(
    engine.ledger.db,
    key,
    records.map(({ id }) => id),
  );
  const states = new Map<string, Delivered>();
  const due = records.flatMap(({ id, values }) => {
    const { digests = {}, unsure } = known.get(id) ?? {};
    const changed = Object.entries(digestsOf(values)).filter(
      ([field, digest]) => digest !== digests[field] || unsure?.[field],
    );
    if (changed.length === 0) return [];
    states.set(id, { digests, unsure: { ...unsure, ...Object.fromEntries(changed) } });
    return {
      id,
      values: Object.fromEntries(changed.map(([field]) => [field, values[field]])),
      wasUnsure: unsure !== undefined,
    };
  });
  if (due.length === 0) return;
  await engine.change((change) => saveDelivered(change, key, states));

  const gone: string[] = [];
  async function write({ id, values, wasUnsure }: (typeof due)[number]): Promise<void> {
    const held = wasUnsure ? await sink.read(id) : undefined;
    const isThere = held && Object.entries(values).every(([field, value]) => isSameValue(held[field], value));
    const outcome = isThere ? "written" : await sink.write(id, values);
    const { digests } = states.get(id) as Delivered;
    if (typeof outcome === "object") {
      states.set(id, known.get(id) ?? { digests });
      refusals.first ??= `For the Thing ${id}, ${outcome.refused}`;
      [delivery.refused, refusals.inARow] = [delivery.refused + 1, refusals.inARow + 1];
      return;
    }
    // A record that is gone is not tried again with the same values.
    states.set(id, { digests: { ...digests, ...digestsOf(values) } });
    delivery[outcome]++;
    refusals.inARow = 0;
    if (outcome === "gone") gone.push(id);
  }

  const writes = new TaskGroup(WRITES_AT_ONCE);
  try {
    for (const record of due) await writes.add(() => write(record));
    await writes.finish();
  } finally {
    await engine.change(async (change) => {
      await saveDelivered(change, key, states);
      await saveDelivery(change, job, delivery);
      if (gone.length > 0)
        await recordEvent(
          change,
          job,
          "thing_deleted",
          `${plural(gone.length, "Thing")} could not be written, as deleted: ${gone.slice(0, 5).join(", ")}.`,
        );
    });
  }
}

/** Bubble gives a number for digits, and leaves the scheme off a file's address. */
function isSameValue(held: Json | undefined, sent: Json | undefined): boolean {
  const textOf = (value: Json | undefined): string =>
    typeof value === "string" ? value.replace(/^https?:(?=\/\/)/, "") : stringifyJson(value);
  return textOf(held) === textOf(sent);
}
