// The entry of a server's background process.
import { getPriority, setPriority } from "node:os";
import { openLedger } from "../../ledger/open-ledger.ts";
import { tuneV8 } from "../../memory/tune-v8.ts";
import { WebhookSender } from "../webhooks/webhook-sender.ts";
import { BEAT_EVERY_MS, type Message } from "./background-process.ts";
import { JobRunner } from "./job-runner.ts";
import { Rounds } from "./rounds.ts";

/** When the cores are all busy, answering calls comes first. */
const LOWER_PRIORITY_BY = 10;
const LOWEST_PRIORITY = 19;

tuneV8();
const rounds = new Rounds();

// The server was killed. Ending at once frees the jobs' locks for its successor, and is as safe as any crash.
process.on("disconnect", () => process.exit(1));
// A terminal or a service manager signals the whole group. The server says when to stop.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

process.on("message", async (message: Message) => {
  if (message.kind === "nudge") rounds.hurry();
  if (message.kind === "stop") rounds.stop();
  if (message.kind !== "start") return;
  setPriority(Math.min(LOWEST_PRIORITY, getPriority() + LOWER_PRIORITY_BY));
  const { settings, secrets } = message;
  const service = { ledger: await openLedger(settings.state, settings.environment), settings, secrets };
  setInterval(() => process.send?.("alive", () => {}), BEAT_EVERY_MS);
  await rounds.run([new JobRunner(service, rounds), new WebhookSender(service, rounds)]);
  await service.ledger.close();
  process.exit(0);
});
if (!process.connected) process.exit(1);
