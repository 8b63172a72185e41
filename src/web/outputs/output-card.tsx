import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Output } from "../../definition/job-schema.ts";
import type { FeedSummary } from "../../server/api/row-replies.ts";
import { type ApiError, call, download } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { count, counted } from "../shared/format.ts";
import { Button, Card, Notice } from "../shared/parts.tsx";
import { useWords } from "../shared/server.ts";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";

/** The command line's outputs are known by name alone, so the server is asked whether each is a feed. */
export function OutputCard({ name, output }: { name: string; output: Output | undefined }): VNode {
  const { job, canEdit, definition, show } = useJob();
  const action = useAction();
  const [isCopied, setIsCopied] = useState(false);
  const url = job.has_run ? job.outputs.find((each) => each.name === name)?.url : undefined;
  const path = `jobs/${job.id}/outputs/${encodeURIComponent(name)}`;
  const {
    value: feed,
    error,
    replace,
  } = useLoaded(
    async () => (url ? call<FeedSummary>("GET", `${path}/summary`) : undefined),
    [url, job.state, job.snapshot, JSON.stringify(job.pins)],
  );
  const isFeed = url && (feed || error) && error?.code !== "output_not_feed";
  const link = useRef<HTMLInputElement>(null);

  async function copy(): Promise<void> {
    link.current?.select();
    // Over plain HTTP there is no clipboard, and the link is left selected.
    await navigator.clipboard?.writeText(url ?? "");
    setIsCopied(Boolean(navigator.clipboard));
  }
  async function fetchFile(): Promise<void> {
    await download(path, name).catch(async (refusal: ApiError) => {
      const [, stem, parts, ending = ""] =
        (refusal.code === "shop_file_in_parts" && /to (.*\.part)(\d+)(\.\w+)?\.$/.exec(refusal.message)) || [];
      if (!parts) throw refusal;
      for (let nth = 1; nth <= Number(parts); nth++)
        await download(
          `jobs/${job.id}/outputs/${encodeURIComponent(stem + String(nth) + ending)}`,
          stem + String(nth) + ending,
        );
    });
  }
  const aside = output && (
    <Button tone="plain" label={`Edit ${name}`} disabled={!canEdit} onClick={() => show({ output: `@${name}` })}>
      Edit
    </Button>
  );
  return (
    <Card title={name} aside={aside}>
      <div class="stack">
        {name.startsWith("bubble:") ? (
          <p>The last run made {counted(job.written_back.written, "update")} in Bubble.</p>
        ) : (
          !url && <p class="quiet">It is made once the draft has been run.</p>
        )}
        {definition && !output && <p class="quiet">The draft removes it.</p>}
        {JSON.stringify(output?.columns ?? "").includes("shop.example.com") && (
          <Notice
            tone="warn"
            text="Its product links still go to shop.example.com. Edit it, and put in your shop's address."
          />
        )}
        {isFeed && (
          <div class="with-button">
            <input ref={link} readOnly aria-label={`Link of ${name}`} value={url} />
            <Button onClick={() => action.run(copy)}>{isCopied ? "Copied" : "Copy link"}</Button>
          </div>
        )}
        {isFeed && error && (
          <Notice
            tone={error.code === "feed_not_ready" ? "calm" : "bad"}
            text={
              error.code === "feed_not_ready"
                ? error.message
                : `Its link answers with an error, so those who fetch it keep their last copy. ${error.message}`
            }
          >
            {error.remedy === "allow_shrink" && (
              <Button
                onClick={() =>
                  action.run(() => call<FeedSummary>("GET", `${path}/summary?allow_shrink=yes`).then(replace))
                }
              >
                Publish it all the same
              </Button>
            )}
          </Notice>
        )}
        {feed?.is_known && !error && <Contents feed={feed} />}
        <Notice tone="bad" text={action.error} />
        {url && (!error || error.code === "output_not_feed") && (
          <div class="actions">
            <Button label={`Download ${name}`} disabled={action.isBusy} onClick={() => action.run(fetchFile)}>
              Download
            </Button>
          </div>
        )}
      </div>
    </Card>
  );
}

function Contents({ feed }: { feed: FeedSummary }): VNode {
  const { job } = useJob();
  const inPageWords = useWords();
  const { products, left_out_count: leftOut, warnings } = feed;
  const lines = (summary: string, items: { row: number; message: string }[]): VNode | false =>
    items.length > 0 && (
      <details class="findings">
        <summary>{summary}</summary>
        <ul class="lines">
          {items.map(({ row, message }) => (
            <li key={row + message}>
              {row > 0 && <a href={`#/jobs/${job.id}/?row=${row}&of=${job.snapshot}`}>Row {count(row)}</a>}{" "}
              {inPageWords(message)}
            </li>
          ))}
        </ul>
      </details>
    );
  return (
    <>
      <p>It lists {counted(products, "product")}.</p>
      {lines(
        `${counted(leftOut, "product")} left out`,
        feed.left_out.map(({ row, id, reason }) => ({ row, message: `${id}: ${reason}` })),
      )}
      {lines("Values to look at", warnings)}
    </>
  );
}
