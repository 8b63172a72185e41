import type { Details } from "../answer.ts";
import { citation } from "../replies/citations.ts";
import { fieldsOf, listOf, textOf } from "../replies/fields.ts";

/** Responses annotates each part of a message. Chat annotates the message, and nests each citation under its type. */
export function detailsOf(line: unknown): Details {
  const body = fieldsOf(fieldsOf(fieldsOf(line).response).body);
  const messages = listOf(body.output).filter((item) => fieldsOf(item).type === "message");
  const parts = [
    ...messages.flatMap((message) => listOf(fieldsOf(message).content)),
    fieldsOf(listOf(body.choices)[0]).message,
  ].map((part) => fieldsOf(part));
  return {
    text: parts.map(({ text, content }) => textOf(text ?? content) ?? "").join(""),
    citations: parts
      .flatMap(({ annotations }) => listOf(annotations))
      .map((note) => fieldsOf(fieldsOf(note).url_citation ?? note))
      .flatMap(({ url, title, filename }) => citation(url, title ?? filename)),
  };
}
