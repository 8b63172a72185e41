import type { Candidate, GroundingChunk } from "@google/genai";
import type { Details } from "../answer.ts";
import { citation } from "../replies/citations.ts";
import { fieldsOf, listOf, textOf } from "../replies/fields.ts";

/** Grounding names what a tool found. What the SDK calls `citations` is `citationSources` on the wire. */
export function detailsOf(line: unknown): Details {
  const candidate = fieldsOf<Candidate>(listOf(fieldsOf(fieldsOf(line).response).candidates)[0]);
  const parts = listOf(fieldsOf(candidate.content).parts).map((part) => fieldsOf(part));
  const found = listOf(fieldsOf(candidate.groundingMetadata).groundingChunks).map((chunk) => {
    const { web, retrievedContext, maps } = fieldsOf<GroundingChunk>(chunk);
    return web ?? retrievedContext ?? maps;
  });
  return {
    text: parts.map(({ text, thought }) => (thought === true ? "" : (textOf(text) ?? ""))).join(""),
    citations: [...found, ...listOf(fieldsOf(candidate.citationMetadata).citationSources)].flatMap((source) =>
      citation(fieldsOf(source).uri, fieldsOf(source).title),
    ),
  };
}
