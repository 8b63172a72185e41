import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ImportedView } from "../../server/api/edit-replies.ts";
import { call, queryOf } from "../api.ts";
import { Confirm } from "../job/confirm.tsx";
import { useJob } from "../job/open-job.ts";
import { FileButton } from "../shared/fields.tsx";
import { counted } from "../shared/format.ts";
import { Card, Notice } from "../shared/parts.tsx";
import { useWords } from "../shared/server.ts";
import { useAction } from "../shared/use-action.ts";

const EDITS_SHOWN = 20;

export function ImportCard(): VNode {
  const { job, onJob } = useJob();
  const action = useAction();
  const inPageWords = useWords();
  const [found, setFound] = useState<ImportedView & { file: File }>();
  const [said, setSaid] = useState("");
  const send = (file: File, yes: string): Promise<ImportedView> =>
    call("POST", `jobs/${job.id}/import?${queryOf({ name: file.name, yes })}`, file);
  async function pin(file: File): Promise<void> {
    const reply = await send(file, "yes");
    onJob(reply.job);
    setSaid(`${counted(reply.edit_count, "edit")} taken.`);
  }
  return (
    <Card title="Corrections from Excel">
      <div class="stack">
        <p class="hint">
          Correct the results in a download, and bring it back here. You see the changes before they are taken.
        </p>
        <FileButton
          label="Upload a corrected file"
          onFile={(file) => action.run(async () => setFound({ ...(await send(file, "")), file }))}
        />
        <Notice tone={action.error ? "bad" : "calm"} text={action.error || said} />
      </div>
      {found && (
        <Confirm
          title={`${counted(found.edit_count, "edit")} in ${found.file.name}`}
          verb={found.edit_count > 0 ? "Take them" : "Done"}
          act={() => pin(found.file)}
          onClose={() => setFound(undefined)}
        >
          <ul class="lines">
            {found.edits.slice(0, EDITS_SHOWN).map(({ row, key, column, before, after }) => (
              <li key={`${row} ${column}`}>
                <p class="hint">
                  Row {row}
                  {key && ` (${key})`}, {column}
                </p>
                <del>{before}</del> <ins>{after}</ins>
              </li>
            ))}
            {found.warnings.slice(0, EDITS_SHOWN).map(({ row, message }) => (
              <li key={row + message} class="hint">
                {row > 0 && `Row ${row}: `}
                {inPageWords(message)}
              </li>
            ))}
          </ul>
        </Confirm>
      )}
    </Card>
  );
}
