import { bubbleTypeOf } from "../../definition/places.ts";
import { excerpt } from "../../definition/template-error.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment } from "../../providers/adapter.ts";
import { setting } from "../../providers/calls/credentials.ts";

/** Where it is set, it lists the only types that may be used. A server sets it, since the token sees all of an app's data. */
const ALLOWED_VARIABLE = "ROWMILL_BUBBLE_TYPES";

export function allowingOnlyTypes(types: string[], environment: Environment): Environment {
  return { ...environment, [ALLOWED_VARIABLE]: types.map(bubbleTypeOf).join() };
}

export function requireAllowedType(type: string, environment: Environment): void {
  if (!/^[\p{L}\p{N}][^,/]*$/u.test(type))
    throw new RowmillError("invalid_value", "Write bubble: and the name of a data type, as in bubble:product.");
  if (environment[ALLOWED_VARIABLE]?.split(",").includes(type) ?? true) return;
  throw new RowmillError(
    "bubble_not_allowed",
    `The type ${excerpt(type)} is not allowed here. Start the server with --allow-bubble and that type.`,
  );
}

/** Another for another app, or for another version of one. */
export function bubbleAppOf(environment: Environment): string {
  return setting(environment, "BUBBLE_BASE_URL") ?? "none";
}
