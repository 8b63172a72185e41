import type { VNode } from "preact";
import type { Answer } from "../../server/api/row-replies.ts";
import { capitalised } from "./format.ts";
import { useWords } from "./server.ts";

export function isImage({ media_type }: Answer["media"][number]): boolean {
  return media_type.startsWith("image/");
}

/** Whether the result says more than where its media is. */
export function textOf({ result, fields, media }: Answer): string {
  if (fields.length > 0) return "";
  return result === media.map(({ url }) => url).join("\n") ? "" : result;
}

/** One step's whole answer for one row. */
export function AnswerView({ answer }: { answer: Answer }): VNode {
  const { status, error, fields, media } = answer;
  const inPageWords = useWords();
  if (status !== "done")
    return <p class={error ? "error-text" : "quiet"}>{inPageWords(error) || capitalised(status)}</p>;
  return (
    <div class="answer">
      {error && <p class="error-text">The latest redo failed. {inPageWords(error)}</p>}
      {textOf(answer) && <p class="cell-text">{answer.result}</p>}
      {fields.length > 0 && <Pairs pairs={fields} />}
      {media.map((file) => (
        <a key={file.url} href={file.url} target="_blank" rel="noreferrer">
          {isImage(file) ? <img src={file.url} alt={`Result of ${answer.step}`} /> : `Open the ${file.media_type} file`}
        </a>
      ))}
    </div>
  );
}

export function Pairs({ pairs }: { pairs: { name: string; value: string }[] }): VNode {
  return (
    <dl class="pairs">
      {pairs.map(({ name, value }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="cell-text">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
