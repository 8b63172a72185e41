import { playDeadlineHistory } from "../test/live/deadline-history.ts";

export async function deadlines(count: number): Promise<void> {
  const total = { met: 0, requests: 0, liveRequests: 0, stalls: 0 };
  for (let seed = 1; seed <= count; seed++) {
    const played = await playDeadlineHistory(seed).catch((error: Error) =>
      console.error(error.message, String(error.cause)),
    );
    if (!played) continue;
    total.met++;
    for (const name of ["requests", "liveRequests", "stalls"] as const) total[name] += played[name];
  }
  const share = ((100 * total.liveRequests) / total.requests).toFixed(1);
  console.log(
    `${total.met} of ${count} histories met their deadline, with ${total.stalls} stalled batches; ${share}% of ${total.requests} requests went live`,
  );
}
