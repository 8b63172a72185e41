import type { IncomingMessage } from "node:http";
import { BREAKABLE_CHECKS } from "./answers/flaws.ts";
import type { Bill } from "./bill.ts";
import { FAULT_NAMES, FAULTS, type FaultName } from "./faults/fault-table.ts";
import type { FaultOptions } from "./faults/faults.ts";
import { choiceAt, integerAt, names, objectAt, stringAt } from "./http/fields.ts";
import { parseBody, readBytes } from "./http/read-body.ts";
import { invalid, Rejection } from "./http/rejection.ts";
import { json, type Reply } from "./http/reply.ts";

/** What a test can do to the simulator, by a call or over HTTP. */
export interface Controls {
  bill(): Bill;
  billedPrompts(): ReadonlyMap<string, number>;
  inject(name: FaultName, options?: FaultOptions): void;
  /** Withdraws the injected faults that have yet to strike. */
  clearFaults(): void;
  topUp(usd: number): void;
}

const FAULT_FIELDS = names("name times match skip provider operation forMs model check text field");

/** The simulator's own methods over HTTP, for when it runs as a process of its own. */
export async function control(simulator: Controls, request: IncomingMessage): Promise<Reply> {
  try {
    const body = parseBody(await readBytes(request, 65_536));
    return json(perform(simulator, `${request.method} ${request.url}`, body) ?? { ok: true });
  } catch (error) {
    if (!(error instanceof Rejection)) throw error;
    return json({ error: { message: error.message } }, error.kind === "not_found" ? 404 : 400);
  }
}

function perform(simulator: Controls, call: string, body: unknown): unknown {
  switch (call) {
    case "GET /simulator/bill":
      return simulator.bill();
    case "GET /simulator/prompts":
      return Object.fromEntries(simulator.billedPrompts());
    case "GET /simulator/faults":
      return FAULTS;
    case "POST /simulator/faults": {
      const { name, times, ...options } = objectAt(body, "", FAULT_FIELDS);
      for (const field of ["skip", "forMs"]) integerAt(options[field] ?? 0, field, 0);
      for (const field of ["match", "provider", "operation", "model", "text", "field"])
        stringAt(options[field] ?? "", field);
      choiceAt(options.check ?? "banned", "check", BREAKABLE_CHECKS);
      const count = times === "always" ? Infinity : integerAt(times ?? 1, "times", 1);
      return simulator.inject(choiceAt(name, "name", FAULT_NAMES), { ...(options as FaultOptions), times: count });
    }
    case "DELETE /simulator/faults":
      return simulator.clearFaults();
    case "POST /simulator/credit": {
      const { usd } = objectAt(body, "");
      if (typeof usd !== "number") throw invalid("'usd' must be a number.");
      return simulator.topUp(usd);
    }
    default:
      throw new Rejection("not_found", `No route for ${call}.`);
  }
}
