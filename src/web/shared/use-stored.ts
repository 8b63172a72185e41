import { useMemo, useState } from "preact/hooks";
import { parseExactly } from "../api.ts";

/** State that outlives a reload. It is written as it is set, so that leaving at any moment loses nothing. */
export function useStored<Value>(
  name: string,
  storage = localStorage,
): [Value | undefined, (value: Value | undefined) => void] {
  const key = `rowmill ${name}`;
  const [changes, setChanges] = useState(0);
  const value = useMemo(
    () => (parseExactly(storage.getItem(key) ?? "null") ?? undefined) as Value | undefined,
    [key, changes],
  );
  function set(next: Value | undefined): void {
    if (next === undefined) storage.removeItem(key);
    else storage.setItem(key, JSON.stringify(next));
    setChanges((last) => last + 1);
  }
  return [value, set];
}
