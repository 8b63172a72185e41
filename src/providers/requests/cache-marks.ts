import { type JsonObject, JsonText } from "../../json/json.ts";

// A mark is stored with its body, and whether it pays is known only when the body is sent. Each has a space that our
// own JSON never has, and quotes that no text in a string can have, so it can be found among the bytes and blanked.
export const ANTHROPIC_MARK = { cache_control: new JsonText('{"type": "ephemeral"}') };
export const OPENAI_MARK = { prompt_cache_breakpoint: new JsonText('{"mode": "explicit"}') };

const MARK_BYTES = Object.entries({ ...ANTHROPIC_MARK, ...OPENAI_MARK }).map(([name, { text }]) =>
  Buffer.from(`,"${name}":${text}`),
);

/** Puts spaces in place of the marks in some bodies, which so keep their lengths. */
export function blankCacheMarks(bodies: Buffer): void {
  for (const mark of MARK_BYTES)
    for (let at = bodies.indexOf(mark); at !== -1; at = bodies.indexOf(mark, at))
      bodies.fill(" ", at, at + mark.length);
}

/** Gives a text as parts, of which the first is `shared` and has the mark. That is one object for as long as `shared` stays. */
export function partMarker(type: string, mark: JsonObject): (text: string, shared: string) => JsonObject[] {
  let first: JsonObject | undefined;
  return (text, shared) => {
    // A provider may refuse a part that is all white space.
    const rest = text.slice(shared.length);
    if (rest.trim() === "" && rest !== "") return [{ type, text, ...mark }];
    if (first?.text !== shared) first = { type, text: shared, ...mark };
    return rest === "" ? [first] : [first, { type, text: rest }];
  };
}

/** Turns with the text of one of them marked. That is its content, or the one part of type text among its attachments. */
export function withMarkedTurn(turns: JsonObject[], at: number, marked: (text: string) => JsonObject[]): JsonObject[] {
  const turn = turns.at(at) as JsonObject;
  const { content } = turn;
  const parts: JsonObject[] =
    typeof content === "string"
      ? marked(content)
      : (content as JsonObject[]).flatMap((part): JsonObject[] =>
          typeof part.text === "string" ? marked(part.text) : [part],
        );
  return turns.with(at, { ...turn, content: parts });
}
