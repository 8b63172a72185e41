import { existsSync } from "node:fs";
import { excerpt } from "../../../definition/template-error.ts";
import { formatCount } from "../../../problems/format-amounts.ts";
import { advise } from "../../../problems/remedies.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import type { Feed } from "./compile-feed.ts";
import type { FeedEdition } from "./feed-edition.ts";
import { readFeedIds } from "./feed-file-ids.ts";

const MAX_LOST_SHARE = 0.2;

export class InputMayBeCut extends RowmillError {}

/** What became of an id: it is in the new feed, or its row is still in the input but lacks a required value. */
export const Listing = { listed: 1, incomplete: 2 } as const;

/**
 * Throws `feed_shrinks` if too many of the live feed's ids are gone. Ids are compared and not counted, since a
 * changed id deletes its product too. The live feed is the file being replaced or, failing that, the last edition.
 */
export async function refuseShrinking(
  feed: Feed,
  live: { path?: string; edition?: FeedEdition },
  listingOf: (id: string) => number | undefined,
): Promise<void> {
  let [total, lost, incomplete] = [0, 0, 0];
  let example = "";
  function take(id: string): void {
    const listing = listingOf(id);
    total++;
    if (listing === Listing.listed) return;
    lost++;
    if (listing === Listing.incomplete && incomplete++ === 0) example = id;
    else example ||= id;
  }
  if (live.path !== undefined && existsSync(live.path)) await readFeedIds(live.path, feed.syntax, take);
  else for await (const ids of live.edition?.ids() ?? []) ids.forEach(take);

  const isLarge = lost > Math.max(1, total * MAX_LOST_SHARE) || (lost > 0 && lost === total);
  if (!isLarge && incomplete === 0) return;
  const loss = `${formatCount(lost)} of its ${formatCount(total)} products`;
  const cause =
    incomplete > 0
      ? "A product that is still in the input lacks a required value"
      : `More than ${MAX_LOST_SHARE * 100}% may mean a cut-off input, changed ids, or rows that have no result yet or no longer pass the output's when`;
  throw new (incomplete > 0 ? RowmillError : InputMayBeCut)(
    "feed_shrinks",
    advise(
      `The feed ${feed.path} would lose ${loss}${example && `, such as ${excerpt(example)}`}, so it was left as it was. ${cause}.`,
      "allow_shrink",
    ),
  );
}
