import type { JsonObject } from "../../../json/json.ts";

/** A place that holds a record for each row, whose fields are changed one record at a time. Files are written whole. */
export interface RecordSink {
  /** The same for the same records. What has been delivered is kept under it. */
  place: string;
  /** The record's values, or nothing if it is gone. */
  read(id: string): Promise<JsonObject | undefined>;
  /** Safe to repeat. Throws when the fault is not this record's. */
  write(id: string, values: JsonObject): Promise<"written" | "gone" | { refused: string }>;
  close(): void;
}
