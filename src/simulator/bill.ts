import type { Operation, ProviderName } from "./calls.ts";
import type { FaultName } from "./faults/fault-table.ts";

export interface BilledBatch {
  id: string;
  provider: ProviderName;
  model: string;
  rows: number;
  bytes: number;
  inputTokens: number;
  state: "validating" | "running" | "cancelling" | "completed" | "failed" | "expired" | "cancelled";
  createdAtMs: number;
  endedAtMs: number | null;
}

export interface Bill {
  /** Requests billed, batch and live, unusable answers included. */
  requests: number;
  liveRequests: number;
  /** The most live calls that were being worked on at one time. Without `liveMs` that is one. */
  mostLiveAtOnce: number;
  usd: number;
  /** Billings beyond the first of an identical body. Null when `trackPrompts` is off. */
  billedTwice: number | null;
  /** Batches made. A replayed Sume create makes none. */
  creates: number;
  /** Creates answered with a 4xx, uploads with a 413, and batches that failed validation. */
  refusals: number;
  calls: Partial<Record<Operation, number>>;
  faults: Partial<Record<FaultName, number>>;
  batches: BilledBatch[];
  inputFilesStored: number;
  /** Calls to media and upload URLs that carried an API key. */
  keyLeaks: number;
  /** CPU time of the whole process since the simulator started: its own only if it has the process to itself. */
  cpuMs: number;
}
