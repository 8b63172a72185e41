import { fromStoredJson, toStoredJson } from "../../json/stored-json.ts";
import type { Change, Sql } from "../ledger.ts";

/**
 * A manifest lists the requests of one batch by fingerprint, and gains their outcomes when the
 * batch settles. The state of a request is not stored: it is what its manifests say, in id order.
 */
export interface Manifest {
  id: number;
  revision: number;
  /** 16 bytes a slot. */
  fingerprints: Uint8Array;
  /** Absent while its batch is open. */
  settlement: Settlement | undefined;
}

export interface Settlement {
  verdicts: Verdict[];
  /** For each slot, an index into `verdicts`. Absent when all slots have the first. */
  outcomes?: Uint8Array;
  /** The key of the blob that holds the answers. */
  answers?: string;
  /** `done` then means usable, and the answers are not judged again. */
  judged?: boolean;
  /** The slots whose stored answers were last found unreadable. */
  damaged?: number[];
}

/** Whether the provider answered the request in a slot. */
export function isAnswered({ verdicts, outcomes }: Settlement, slot: number): boolean {
  const outcome = verdicts[outcomes?.[slot] ?? 0]?.outcome;
  return outcome === "done" || outcome === "spare";
}

export interface Verdict {
  outcome: /** The provider answered. Whether the answer is usable is judged by whoever reads it. */
    | "done"
    | "failed"
    /** Goes again, and this try counts. */
    | "again"
    /** Goes again, and this try does not count. */
    | "unrun"
    /** Shared a batch with a bad request that the provider would not name. Goes again in one half the size. */
    | "suspect"
    /** Only in manifests of format 1, whose `retry` bought a request again under the same fingerprint. */
    | "reopened"
    /** A twin's usable answer, which serves only a request that has none. */
    | "spare"
    /** Anything else from a twin. */
    | "ignored";
  code: string;
  /** The first that came with this code. Each slot's own is with its answer. */
  message: string;
}

interface NewManifest {
  id: number;
  lane: string;
  fingerprints: Uint8Array;
  /** Each slot's index in its plan's table of requests, in 32 bits. Only an unsent batch needs them. */
  positions: Uint8Array;
  /** A twin claims nothing, so its manifest is not read until it is settled. */
  twin?: true;
}

const FINGERPRINT_BYTES = 16;
const PAGE_REQUESTS = 50_000;
const PAGE_MANIFESTS = 500;

export async function insertManifest({ db }: Change, manifest: NewManifest): Promise<void> {
  await db
    .insertInto("manifests")
    .values({
      id: manifest.id,
      judged: 0,
      lane: manifest.lane,
      revision: manifest.twin ? 0 : manifest.id,
      requests: manifest.fingerprints.length / FINGERPRINT_BYTES,
      fingerprints: manifest.fingerprints,
      positions: manifest.positions,
    })
    .execute();
}

export async function settleManifest({ db, revision }: Change, id: number, settlement: Settlement): Promise<void> {
  await db
    .updateTable("manifests")
    .set({
      revision: Math.max(revision, id),
      verdicts: toStoredJson(settlement.verdicts),
      outcomes: settlement.outcomes ?? null,
      answers: settlement.answers ?? null,
      positions: Buffer.alloc(0),
    })
    .where("id", "=", id)
    .execute();
}

/** The one change that a settled manifest can have. It takes a new revision, so that every process reads it again. */
export async function saveDamage(
  { db, revision }: Change,
  id: number,
  damaged: number[],
  answers?: string,
): Promise<void> {
  await db
    .updateTable("manifests")
    .set({ revision, answers, damaged: damaged.length > 0 ? toStoredJson(damaged) : null })
    .where("id", "=", id)
    .execute();
}

export function damagedManifests(db: Sql): Promise<ManifestHead[]> {
  return db.selectFrom("manifests").select(["id", "revision", "requests"]).where("damaged", "is not", null).execute();
}

/** Frees the rows of an abandoned batch, and keeps what its twin would need. */
export async function abandonManifest({ db, revision }: Change, id: number, verdict: Verdict): Promise<void> {
  await db
    .updateTable("manifests")
    .set({ revision, verdicts: toStoredJson([verdict]) })
    .where("id", "=", id)
    .execute();
}

export function manifestContents(db: Sql, id: number): Promise<NewManifest> {
  return db
    .selectFrom("manifests")
    .select(["id", "lane", "fingerprints", "positions"])
    .where("id", "=", id)
    .executeTakeFirstOrThrow();
}

/** Whether anyone has claimed requests in `lane` since `revision`. */
export async function hasManifestSince(db: Sql, lane: string, revision: number): Promise<boolean> {
  const newer = db.selectFrom("manifests").select("id").where("lane", "=", lane).where("revision", ">", revision);
  return (await newer.where("id", ">", revision).limit(1).executeTakeFirst()) !== undefined;
}

/** The manifests of `lanes` that are new or newly settled since `revision`, in id order. */
export async function changedManifests(db: Sql, lanes: string[], revision: number): Promise<ManifestHead[]> {
  if (lanes.length === 0) return [];
  const heads = await db
    .selectFrom("manifests")
    .select(["id", "revision", "requests"])
    .where("lane", "in", lanes)
    .where("revision", ">", revision)
    .execute();
  return heads.sort((a, b) => a.id - b.id);
}

export interface ManifestHead {
  id: number;
  revision: number;
  requests: number;
}

/** Reads a page at a time. One that settled after its head was read comes as it was then: open. */
export async function* readManifests(db: Sql, heads: ManifestHead[]): AsyncGenerator<Manifest> {
  for (let next = 0; next < heads.length; ) {
    const page = new Map<number, number>();
    for (let requests = 0; requests < PAGE_REQUESTS && page.size < PAGE_MANIFESTS; ) {
      const head = heads[next];
      if (!head) break;
      page.set(head.id, head.revision);
      requests += head.requests;
      next++;
    }
    const rows = await db
      .selectFrom("manifests")
      .select(["id", "revision", "fingerprints", "verdicts", "outcomes", "answers", "judged", "damaged"])
      .where("id", "in", [...page.keys()])
      .orderBy("id")
      .execute();
    for (const { id, revision, fingerprints, verdicts, outcomes, answers, judged, damaged } of rows) {
      // One that was collected already, and has changed only in its damage, must not look open.
      const hasMoved = revision !== page.get(id) && (page.get(id) === id || answers === null);
      const settlement =
        verdicts === null || hasMoved
          ? undefined
          : {
              verdicts: fromStoredJson<Verdict[]>(verdicts).value,
              outcomes: outcomes ?? undefined,
              answers: answers ?? undefined,
              judged: judged === 1,
              damaged: damaged === null ? undefined : fromStoredJson<number[]>(damaged).value,
            };
      yield { id, revision: page.get(id) ?? revision, fingerprints, settlement };
    }
  }
}
