/** By type, its fields. */
export type Types = Record<string, Record<string, "text" | "number" | "boolean" | "image" | "list">>;

export const SAMPLE_TYPES: Types = {
  product: { Name: "text", Material: "text", Price: "number", "AI title": "text", "AI picture": "image" },
};

export interface BubbleOptions {
  types?: Types;
  /** A call over this, within one minute of the clock, gets a 429. Default 15,000. */
  requestsPerMinute?: number;
  /** A page that starts past this is empty. Default 50,000. */
  maxCursor?: number;
}
