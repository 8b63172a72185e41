import { setImmediate } from "node:timers/promises";
import { StoredAnswer } from "../../answers/answer-file.ts";
import type { AnswerValue } from "../../answers/answer-value.ts";
import { damagedSlots, readIntactAnswers } from "../../answers/find-damage.ts";
import { IRREGULAR, isLabel, isUnfinished, judge, tidyText } from "../../answers/judge.ts";
import { objectionIn } from "../../answers/verdict.ts";
import { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Blobs } from "../../blobs/blobs.ts";
import type { AnswerFault } from "../../definition/answer-checker.ts";
import {
  changedManifests,
  isAnswered,
  type Manifest,
  type ManifestHead,
  readManifests,
  type Settlement,
  saveDamage,
  type Verdict,
} from "../../ledger/batches/manifests.ts";
import { change, type Ledger } from "../../ledger/ledger.ts";
import { DIGEST_WORDS, DigestIndex, wordsOf } from "../../memory/digests.ts";
import { groupBy } from "../../memory/group-by.ts";
import { NumberColumn } from "../../memory/number-column.ts";
import { advise } from "../../problems/remedies.ts";
import { Turns } from "../../threads/turns.ts";
import { laneKey, type Requests, schemaOf } from "../plan.ts";
import { Field, INVALID } from "./request-table.ts";

/** No request is `blocked`, but a cell that has none may be. */
export const State = { pending: 0, open: 1, done: 2, failed: 3, skipped: 4, invalid: 5, blocked: 6 } as const;
export type State = (typeof State)[keyof typeof State];

const DEFAULT_MAX_ATTEMPTS = 3;
/** Long loops give way after this many records, so that a server's other calls are not kept waiting. */
const RECORDS_PER_TURN = 50_000;
const ANSWERS_PER_TURN = 2000;
/** What the judge makes of an answer, besides 0 for nothing and a fault's number. */
const OBJECTS = 252;
const UNFINISHED = 253;
const TIDIED = 254;
const LABEL = 255;
const DAMAGED = { code: "answer_damaged", ...advise("The stored answer is damaged or missing.", "fetch_again") };

/**
 * The state of each request in a table, worked out from the ledger's manifests and answers. Records that
 * share a fingerprint share the state of the first of them, their owner; the arrays below are
 * read at the owner. A request whose answer is not usable has failed.
 */
export class RequestStates {
  readonly #plan: Requests;
  readonly lanes: string[];
  state: Uint8Array;
  /** The manifest and slot of the latest attempt. They mean nothing for a request that has had none. */
  readonly manifest = new NumberColumn();
  slot: Uint32Array;
  /** 0, or n for a suspect that may share a batch with 2^(n-1) requests at most. */
  suspicion: Uint8Array;
  hasSuspects = false;
  /** The settled manifests that hold the last word on some request of the plan. */
  readonly settled = new Map<number, Settlement>();
  /** For each open manifest that holds requests of this plan, the owner at each slot, or -1. */
  readonly open = new Map<number, Int32Array>();
  /** By manifest, how many of its answers are not usable, though the provider gave them as done, less the reverse. */
  readonly rejected = new Map<number, number>();
  /** The newest change to a manifest that is included. */
  revision = 0;
  /** Rises whenever damage is found or mended. */
  damageChanges = 0;
  /** Rises whenever a request settles or is added, or damage changes. A claim does not count. */
  outcomeChanges = 0;
  /** How many of the table's records these arrays cover. */
  #length = 0;
  /**
   * For a table that will grow: by manifest, 32 bits of each fingerprint that the table lacked. A request that is added
   * may have been bought at any time, and this finds where without reading the ledger's every manifest again.
   */
  readonly #strangers: Map<number, { head: ManifestHead; tags: Uint32Array }> | undefined;
  /** The owners whose stored answers cannot be read. */
  readonly #damaged = new Set<number>();
  #ledger: Ledger | undefined;
  /** Is awaited once new manifests are folded in, and before `revision` says so. */
  afterFolding: (() => Promise<void>) | undefined;
  /** How far before each position its owner is, which is mostly 0. */
  readonly #toOwner = new NumberColumn();
  #attempts: Uint8Array;
  /** `OBJECTS`, `UNFINISHED`, `TIDIED`, `LABEL`, or for an answer that is not usable an index into `#faults` plus 1. Each code is there once. */
  #judgement: Uint8Array;
  readonly #faults: AnswerFault[] = [];
  readonly #index: DigestIndex;
  readonly #refreshes = new Turns();
  /** Apart from `#refreshes`, because `afterFolding` reads answers and so may itself have to `findDamage`. */
  readonly #folds = new Turns();

  static async of(plan: Requests, willGrow = false): Promise<RequestStates> {
    const states = new RequestStates(plan, willGrow);
    while (states.#length < plan.requests.length) {
      if (states.#length > 0) await setImmediate();
      states.#cover(Math.min(plan.requests.length, states.#length + RECORDS_PER_TURN));
    }
    return states;
  }

  private constructor(plan: Requests, willGrow: boolean) {
    this.#strangers = willGrow ? new Map() : undefined;
    const { length, allFingerprints } = plan.requests;
    this.#plan = plan;
    this.lanes = [...new Set(plan.routes.map(({ lane }) => laneKey(lane)))];
    this.state = new Uint8Array(length);
    this.slot = new Uint32Array(length);
    this.suspicion = new Uint8Array(length);
    this.#attempts = new Uint8Array(length);
    this.#judgement = new Uint8Array(length);
    this.#index = new DigestIndex(allFingerprints, DIGEST_WORDS);
  }

  #cover(length: number): void {
    const { requests } = this.#plan;
    for (let position = this.#length; position < length; position++) {
      const isRequest = requests.isRequest(position);
      this.#toOwner.set(position, isRequest ? position - this.#index.add(position) : 0);
      if (!isRequest)
        this.state[position] = requests.get(position, Field.route) === INVALID ? State.invalid : State.skipped;
    }
    this.#length = length;
  }

  /** Runs `append`, which adds records in the table's lanes, and folds into those all that the others have had. */
  grow(ledger: Ledger, append: () => void): Promise<void> {
    return this.#refreshes.take(async () => {
      const first = this.#length;
      append();
      const { length, allFingerprints } = this.#plan.requests;
      if (length > this.state.length) {
        const wider = <List extends Uint8Array | Uint32Array>(old: List, list: List): List => {
          list.set(old);
          return list;
        };
        const bytes = (old: Uint8Array): Uint8Array => wider(old, new Uint8Array(2 * length));
        [this.state, this.suspicion] = [bytes(this.state), bytes(this.suspicion)];
        [this.#attempts, this.#judgement] = [bytes(this.#attempts), bytes(this.#judgement)];
        this.slot = wider(this.slot, new Uint32Array(2 * length));
      }
      this.#index.grow(allFingerprints);
      this.#cover(length);
      this.outcomeChanges++;

      const heads = this.#manifestsThatMayHold(first);
      await this.#folds.take(() => this.#foldAll(ledger.blobs, readManifests(ledger.db, heads), first));
      if (this.settled.size > 0) await this.afterFolding?.();
    });
  }

  /** For the records from `first` on. They are read as they were last folded, and `refresh` brings what has happened since. */
  #manifestsThatMayHold(first: number): ManifestHead[] {
    if (!this.#strangers?.size) return [];
    const wanted = new Set<number>();
    const fingerprints = this.#plan.requests.allFingerprints;
    for (let request = first; request < this.#length; request++)
      if (this.ownerOf(request) === request) wanted.add(tagOf(fingerprints, request));
    const holding = [...this.#strangers.values()].filter(({ tags }) => tags.some((tag) => wanted.has(tag)));
    return holding.map(({ head }) => head).sort((a, b) => a.id - b.id);
  }

  ownerOf(position: number): number {
    return position - this.#toOwner.get(position);
  }

  /** How many of a request's tries have counted. */
  attemptsOf(owner: number): number {
    return this.#attempts[owner] as number;
  }

  stateAt(position: number): State {
    return this.state[this.ownerOf(position)] as State;
  }

  /** Why a failed request failed. The message is one example: each request's own is with its answer. */
  faultAt(position: number): AnswerFault | undefined {
    const owner = this.ownerOf(position);
    const settled = this.settled.get(this.manifest.get(owner));
    return (
      this.#faults[(this.#judgement[owner] as number) - 1] ??
      (settled && verdictAt(settled, this.slot[owner] as number))
    );
  }

  /** Whether a request failed for its answer, which the provider gave as done. */
  wasRejected(position: number): boolean {
    return isFault(this.#judgement[this.ownerOf(position)] as number);
  }

  /** What a cell shows of the stored answer to a request that is done. */
  textOf(position: number, value: AnswerValue): string {
    const judgement = this.#judgement[this.ownerOf(position)] as number;
    if (judgement < OBJECTS || judgement === LABEL) return value.text ?? "";
    return tidyText(value, schemaOf(this.#plan, position));
  }

  /** Whether a request is done, with an answer that only leads to the next round of a choice. */
  isUnfinished(position: number): boolean {
    return this.#judgement[this.ownerOf(position)] === UNFINISHED;
  }

  /** Whether a judge's request is done, and its verdict is no. */
  objects(position: number): boolean {
    return this.#judgement[this.ownerOf(position)] === OBJECTS;
  }

  /** The answers to done requests. Leaves out those that are damaged, which fails their requests. */
  async readAnswers(ranges: BlobRanges, requests: number[]): Promise<Map<number, AnswerValue>> {
    const values = new Map<number, AnswerValue>();
    for (const [blob, listed] of groupBy(requests, (request) => this.answersAt(request))) {
      if (blob === undefined) continue;
      const wanted = listed.map((request) =>
        Object.assign(new StoredAnswer(this.slot[this.ownerOf(request)] as number), { request }),
      );
      const damaged = await readIntactAnswers(
        ranges,
        blob,
        wanted,
        ({ request }, value) => void values.set(request, value),
      );
      if (damaged.length > 0) await this.findDamage(false);
    }
    return values;
  }

  /** Whether format 1 judged a request's answer. That verdict stands. */
  wasJudged(position: number): boolean {
    return this.settled.get(this.manifest.get(this.ownerOf(position)))?.judged ?? false;
  }

  /** The blob that holds what came back for a request that is done or has failed. `slot` says where in it. */
  answersAt(position: number): string | undefined {
    const owner = this.ownerOf(position);
    return this.#damaged.has(owner) ? undefined : this.settled.get(this.manifest.get(owner))?.answers;
  }

  /**
   * For a reader that has met damage: reads all the answers, and fails the requests of those that are damaged, here
   * and for every other process. Returns whether that changed anything.
   */
  findDamage(withLines: boolean): Promise<boolean> {
    return this.#folds.take(async () => {
      const [ledger, before] = [this.#ledger as Ledger, this.damageChanges];
      const heads = (await changedManifests(ledger.db, this.lanes, 0)).filter(({ id }) => this.settled.has(id));
      for await (const manifest of readManifests(ledger.db, heads)) {
        const owners = this.#ownersOf(manifest.fingerprints);
        if (!owners || !manifest.settlement) continue;
        await this.#inspect(manifest, owners, withLines);
        this.#foldDamage(manifest, owners, undefined);
      }
      return this.damageChanges > before;
    });
  }

  /** Catches up with the ledger. Calls take turns. */
  refresh(ledger: Ledger): Promise<void> {
    this.#ledger = ledger;
    return this.#refreshes.take(async () => {
      const heads = await changedManifests(ledger.db, this.lanes, this.revision);
      if (heads.length === 0) return;
      await this.#folds.take(() => this.#foldAll(ledger.blobs, readManifests(ledger.db, heads)));
      if (this.settled.size > 0) await this.afterFolding?.();
      for (const { revision } of heads) this.revision = Math.max(this.revision, revision);
    });
  }

  /** For a change to anything else that `afterFolding` reads. It takes its turn with the refreshes. */
  alter(apply: () => Promise<void>): Promise<void> {
    return this.#refreshes.take(async () => {
      await apply();
      await this.afterFolding?.();
    });
  }

  /** With `first`, these have been folded before, into the records that the table had then. */
  async #foldAll(blobs: Blobs, manifests: AsyncIterable<Manifest>, first?: number): Promise<void> {
    for await (const manifest of manifests) {
      const { id, settlement, fingerprints } = manifest;
      const all = (first === undefined ? this.open.get(id) : undefined) ?? this.#ownersOf(fingerprints);
      if (first === undefined) this.#noteStrangers(manifest, all);
      if (all) {
        const owners = first === undefined ? all : all.map((owner) => (owner < first ? -1 : owner));
        const judgements = await this.#judge(blobs, manifest, owners);
        // A settled manifest comes again when its damage changes, or after a read that failed midway. It is folded once.
        if (first !== undefined || !this.settled.has(id)) {
          this.open.delete(id);
          if (!settlement) this.open.set(id, all);
          this.#fold(manifest, owners, judgements);
        }
        this.#foldDamage(manifest, owners, judgements ?? new Uint8Array());
      }
      if (fingerprints.length > RECORDS_PER_TURN) await setImmediate();
    }
  }

  #noteStrangers({ id, revision, fingerprints }: Manifest, owners: Int32Array | undefined): void {
    this.#strangers?.delete(id);
    if (!this.#strangers || owners?.includes(-1) === false) return;
    const words = wordsOf(fingerprints);
    const slots = new Uint32Array(words.length / DIGEST_WORDS).map((_, slot) => slot);
    const tags = slots.filter((slot) => (owners?.[slot] ?? -1) < 0).map((slot) => tagOf(words, slot));
    this.#strangers.set(id, { head: { id, revision, requests: slots.length }, tags });
  }

  /** By slot, the `#judgement` of each answer. Nothing if none is to be judged. */
  async #judge(blobs: Blobs, manifest: Manifest, owners: Int32Array): Promise<Uint8Array | undefined> {
    const { settlement } = manifest;
    if (!settlement?.answers || settlement.judged) return undefined;
    const plan = this.#plan;
    const wanted: number[] = [];
    const hasDoubts = settlement.verdicts.some(isInDoubt);
    for (let slot = 0; slot < owners.length; slot++) {
      if ((owners[slot] as number) < 0) continue;
      const hasSchema = plan.requests.get(owners[slot] as number, Field.schema) !== 0;
      if (!hasSchema && !hasDoubts) continue;
      const verdict = verdictAt(settlement, slot);
      if (isInDoubt(verdict) || (hasSchema && isAnswered(settlement, slot))) wanted.push(slot);
    }
    if (wanted.length === 0) return undefined;
    const judgements = new Uint8Array(owners.length);
    const unread: number[] = [];
    const ranges = new BlobRanges(blobs);
    try {
      for (let from = 0; from < wanted.length; from += ANSWERS_PER_TURN) {
        const answers = wanted.slice(from, from + ANSWERS_PER_TURN).map((slot) => new StoredAnswer(slot));
        const damaged = await readIntactAnswers(ranges, settlement.answers, answers, ({ slot }, value) => {
          judgements[slot] = this.#judgementOf(value, owners[slot] as number, verdictAt(settlement, slot));
        });
        for (const { slot } of damaged) unread.push(slot);
        await setImmediate();
      }
    } finally {
      ranges.close();
    }
    const known = new Set(settlement.damaged);
    if (unread.some((slot) => !known.has(slot))) await this.#inspect(manifest, owners, false);
    return judgements;
  }

  #judgementOf(value: AnswerValue, owner: number, { outcome }: Verdict): number {
    const schema = schemaOf(this.#plan, owner);
    if (outcome === "failed") return isLabel(value) && !judge(value, schema) ? LABEL : 0;
    const fault = judge(value, schema);
    if (fault) return this.#faults.findIndex(({ code }) => code === fault.code) + 1 || this.#faults.push(fault);
    if (isUnfinished(value, schema)) return UNFINISHED;
    if (!value.isToolCall && objectionIn(tidyText(value, schema), schema) !== undefined) return OBJECTS;
    return tidyText(value, schema) === (value.text ?? "") ? 0 : TIDIED;
  }

  /** Adds to a settled manifest's `damaged`. A ledger that cannot be written is still read. */
  async #inspect({ id, settlement }: Manifest, owners: Int32Array, withLines: boolean): Promise<void> {
    const [ledger, settled] = [this.#ledger as Ledger, settlement as Settlement];
    const known = settled.damaged ?? [];
    const all = new Set([...known, ...(await damagedSlots(ledger.blobs, settled, owners.length, withLines))]);
    if (all.size === known.length) return;
    settled.damaged = [...all];
    await change(ledger, Date.now(), (write) => saveDamage(write, id, [...all])).catch(() => {});
  }

  /** Fails the requests whose answers are damaged. Given `judgements`, it also restores those that are whole again. */
  #foldDamage({ id, settlement }: Manifest, owners: Int32Array, judgements: Uint8Array | undefined): void {
    if (!settlement) return;
    this.settled.set(id, settlement);
    this.outcomeChanges++;
    if (!settlement.damaged && this.#damaged.size === 0) return;
    const damaged = new Set(settlement.damaged);
    for (const [slot, owner] of owners.entries()) {
      if (owner < 0 || this.manifest.get(owner) !== id || this.slot[owner] !== slot) continue;
      const isDamaged = damaged.has(slot);
      if (isDamaged === this.#damaged.has(owner) || !(isDamaged || judgements)) continue;
      this.damageChanges++;
      if (isDamaged) this.#damaged.add(owner);
      else this.#damaged.delete(owner);
      const judgement = isDamaged
        ? this.#faults.indexOf(DAMAGED) + 1 || this.#faults.push(DAMAGED)
        : (judgements?.[slot] ?? 0);
      if (!isAnswered(settlement, slot) && judgement !== LABEL && this.#judgement[owner] !== LABEL) continue;
      this.#judgement[owner] = judgement;
      this.state[owner] = isFault(judgement) ? State.failed : State.done;
    }
  }

  #fold({ id, settlement }: Manifest, owners: Int32Array, judgements: Uint8Array | undefined): void {
    for (let slot = 0; slot < owners.length; slot++) {
      const owner = owners[slot] as number;
      if (owner < 0) continue;
      const judgement = judgements?.[slot] ?? 0;
      let outcome = settlement && verdictAt(settlement, slot).outcome;
      if (judgement === LABEL) outcome = "done";
      else if (isFault(judgement)) outcome = outcome === "spare" ? "ignored" : "failed";
      const state = this.#after(outcome, owner, owners.length);
      if (state === undefined) continue;
      if (judgement === LABEL || isFault(judgement))
        this.rejected.set(id, (this.rejected.get(id) ?? 0) + (judgement === LABEL ? -1 : 1));
      if (judgement || this.#judgement[owner]) this.#judgement[owner] = judgement;
      this.state[owner] = state;
      this.manifest.set(owner, id);
      this.slot[owner] = slot;
    }
  }

  #after(outcome: Verdict["outcome"] | undefined, owner: number, batchSize: number): State | undefined {
    switch (outcome) {
      case undefined:
        return State.open;
      case "done":
        return State.done;
      case "failed":
        return State.failed;
      case "again": {
        const attempts = Math.min(255, (this.#attempts[owner] as number) + 1);
        this.#attempts[owner] = attempts;
        const route = this.#plan.routes[this.#plan.requests.get(owner, Field.route)];
        return attempts >= (route?.options.max_attempts ?? DEFAULT_MAX_ATTEMPTS) ? State.failed : State.pending;
      }
      case "suspect":
        this.hasSuspects = true;
        // One that was refused alone gives way to the others, which can show whether the provider takes any.
        this.suspicion[owner] = Math.ceil(Math.log2(batchSize));
        return State.pending;
      case "reopened":
        this.#attempts[owner] = 0;
        this.suspicion[owner] = 0;
        return State.pending;
      case "unrun":
        return State.pending;
      case "spare":
        return this.state[owner] === State.open || this.state[owner] === State.done ? undefined : State.done;
      case "ignored":
        return undefined;
    }
  }

  /** Returns nothing when the manifest has no request of this plan. */
  #ownersOf(fingerprints: Uint8Array): Int32Array | undefined {
    const words = wordsOf(fingerprints);
    const owners = new Int32Array(words.length / DIGEST_WORDS);
    let any = false;
    for (let slot = 0; slot < owners.length; slot++) {
      owners[slot] = this.#index.find(words, slot * DIGEST_WORDS);
      any ||= owners[slot] !== -1;
    }
    return any ? owners : undefined;
  }
}

function isFault(judgement: number): boolean {
  return judgement !== 0 && judgement < OBJECTS;
}

/** Small enough for a `Set` to hold as it is. Repeats of one request differ only in the last word. */
function tagOf(fingerprints: Uint32Array, nth: number): number {
  return (
    ((fingerprints[nth * DIGEST_WORDS] as number) ^ (fingerprints[nth * DIGEST_WORDS + 3] as number)) & 0x3fff_ffff
  );
}

/** Whether the judge may overrule a verdict even where there is no schema. */
function isInDoubt({ outcome, code }: Verdict): boolean {
  return outcome === "failed" ? code === "truncated" : code === IRREGULAR;
}

function verdictAt({ verdicts, outcomes }: Settlement, slot: number): Verdict {
  return verdicts[outcomes?.[slot] ?? 0] as Verdict;
}
