import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { TablePage } from "../../server/api/row-replies.ts";
import { useJob } from "../job/open-job.ts";
import type { Option } from "../shared/fields.tsx";
import { SelectField } from "../shared/fields.tsx";
import { capitalised, count } from "../shared/format.ts";
import { STATUSES } from "../shared/statuses.ts";
export const FILTERS = ["text", "status", "error", "change", "step"] as const;

const SEARCH_AFTER_MS = 200;
const CHANGES: Option[] = [
  ["change=new", "New in the last run"],
  ["change=changed", "Changed in the last run"],
  ["change=edited", "Edited"],
  ["change=approved", "Approved"],
  ["change=stale", "Stale: edited or approved, and the row has changed"],
];

export function Filters({ table }: { table: TablePage }): VNode {
  const { query, show } = useJob();
  const [text, setText] = useState(query.text ?? "");
  useEffect(() => {
    const timer = setTimeout(() => text.trim() !== (query.text ?? "") && show({ text: text.trim() }), SEARCH_AFTER_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const options: Option[] = [
    ["", "All rows"],
    ...STATUSES.filter((status) => table.counts[status] || status === query.status).map(
      (status): Option => [`status=${status}`, `${capitalised(status)} (${count(table.counts[status] ?? 0)})`],
    ),
    ...table.errors.map(({ error, count: times }): Option => [`error=${error}`, `Error: ${error} (${count(times)})`]),
    ...CHANGES,
  ];
  const shown = ["status", "error", "change"].flatMap((name) => (query[name] ? `${name}=${query[name]}` : []))[0] ?? "";
  function onFilter(value: string): void {
    const [, name, wanted] = /^(\w+)=(.*)/.exec(value) ?? [];
    show({ status: undefined, error: undefined, change: undefined, ...(name && { [name]: wanted }) });
  }
  return (
    <search class="filters">
      <input
        type="search"
        aria-label="Search"
        placeholder="Search rows and results"
        maxLength={200}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <SelectField label="Show" value={shown} options={options} onChange={onFilter} />
      {table.steps.length > 1 && (
        <SelectField
          label="In step"
          value={query.step ?? ""}
          options={[["", "In any step"], ...table.steps.map(({ name }): Option => [name, `In ${name}`])]}
          onChange={(step) => show({ step })}
        />
      )}
    </search>
  );
}
