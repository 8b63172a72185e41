import type { Answer } from "../../server/api/row-replies.ts";

/** In the order that the page shows them. */
export const STATUSES: Answer["status"][] = ["done", "failed", "pending", "skipped", "invalid", "blocked"];
