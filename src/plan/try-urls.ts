import type { Problem } from "../problems/problem.ts";
import type { Lane } from "../providers/adapter.ts";
import { TaskGroup } from "../threads/task-group.ts";
import type { RowUrl } from "./render/chunk-requests.ts";

const URLS_AT_ONCE = 16;

/** Tries each distinct URL once, and reports a bad one under every row that uses it. */
export async function tryUrls(
  uses: RowUrl[],
  lanes: Lane[],
  { signal, allowPrivate: mayBePrivate = true }: { signal?: AbortSignal; allowPrivate?: boolean },
): Promise<Problem[]> {
  const { tryUrl } = await import("../media/try-url.ts");
  const { isLocalHost } = await import("../http/is-local-host.ts");
  // What matters is whether the provider can fetch the URL, and only a provider on this network can reach into it.
  const allowPrivate = mayBePrivate && lanes.every(({ host }) => isLocalHost(host));
  const faults = new Map<string, { code: string; message: string }>();
  const tries = new TaskGroup(URLS_AT_ONCE);
  for (const url of new Set(uses.map((use) => use.url))) {
    signal?.throwIfAborted();
    await tries.add(async () => {
      const fault = await tryUrl(url, { allowPrivate, signal });
      if (fault) faults.set(url, fault);
    });
  }
  await tries.finish();
  return uses.flatMap(({ url, ...place }) => {
    const fault = faults.get(url);
    return fault ? { ...place, ...fault } : [];
  });
}
