import { useMemo } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import { useStored } from "../shared/use-stored.ts";

export interface ChosenRows {
  /** By index. */
  chosen: ReadonlySet<number>;
  choose(indexes: Iterable<number>): void;
  toggle(index: number): void;
}

/** It is kept for the tab, until the job has other rows. A bit for each row keeps a million of them small enough to store. */
export function useChosenRows({ id, snapshot }: JobView): ChosenRows {
  const [stored, setStored] = useStored<{ snapshot: string; bits: string }>(`chosen ${id}`, sessionStorage);
  const bits = stored?.snapshot === snapshot ? stored.bits : "";
  const chosen = useMemo(() => {
    const [bytes, indexes] = [atob(bits), new Set<number>()];
    for (let index = 0; index < 8 * bytes.length; index++)
      if (bytes.charCodeAt(index >> 3) & (1 << (index & 7))) indexes.add(index);
    return indexes;
  }, [bits]);
  function choose(indexes: Iterable<number>): void {
    const bytes: number[] = [];
    for (const index of indexes) bytes[index >> 3] = (bytes[index >> 3] ?? 0) | (1 << (index & 7));
    setStored({ snapshot, bits: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte ?? 0)).join("")) });
  }
  return {
    chosen,
    choose,
    toggle: (index) => choose(chosen.has(index) ? [...chosen].filter((each) => each !== index) : [...chosen, index]),
  };
}
