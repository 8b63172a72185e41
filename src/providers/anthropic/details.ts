import type { Details } from "../answer.ts";
import { citation } from "../replies/citations.ts";
import { fieldsOf, listOf, textOf } from "../replies/fields.ts";

/** A web page is cited by `url`, a search result by `source`, and a document by its title or its place in the request. */
export function detailsOf(line: unknown): Details {
  const { content } = fieldsOf(fieldsOf(fieldsOf(line).result).message);
  const blocks = listOf(content)
    .map((block) => fieldsOf(block))
    .filter(({ type }) => type === "text");
  return {
    text: blocks.map(({ text }) => textOf(text) ?? "").join(""),
    citations: blocks
      .flatMap(({ citations }) => listOf(citations))
      .flatMap((cited) => {
        const { url, source, title, document_title, document_index: nth } = fieldsOf(cited);
        return citation(url ?? source, title ?? document_title ?? (typeof nth === "number" && `Document ${nth + 1}`));
      }),
  };
}
