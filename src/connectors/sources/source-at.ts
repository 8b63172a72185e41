import { bubbleTypeOf, isBubble, isUrl } from "../../definition/places.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Source, SourceContext, SourceQuery } from "./source.ts";
import { sourceName } from "./source-name.ts";

/** For an input that is not a path. Each is loaded when it is needed, since they bring network code. */
export async function sourceAt(place: string, query: SourceQuery, context: SourceContext): Promise<Source> {
  if (isBubble(place)) return (await import("./bubble-source.ts")).bubbleSource(bubbleTypeOf(place), query, context);
  if (isUrl(place)) return (await import("./url-source.ts")).urlSource(place, context);
  return {
    async read() {
      if (process.stdin.isTTY)
        throw new RowmillError("missing_input", "The input is standard input, and nothing is piped to it.");
      return { name: sourceName(place), bytes: process.stdin };
    },
  };
}
