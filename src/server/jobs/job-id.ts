import { randomBytes } from "node:crypto";

const PLAIN = /^[A-Za-z0-9][\w.-]*$/;

/** The name, and the id, of a job that a caller makes. */
export function newJobName(): string {
  return `job_${randomBytes(10).toString("hex")}`;
}

/** A job's name may be any text. Its id needs no escaping in a URL, and is the name itself where that needs none. */
export function idOfName(name: string): string {
  return PLAIN.test(name) ? name : `~${Buffer.from(name).toString("base64url")}`;
}

export function nameOfId(id: string): string {
  // No job's name holds a control character. PostgreSQL's text takes no NUL, and a side job is not to be reached.
  return (id.startsWith("~") ? Buffer.from(id.slice(1), "base64url").toString() : id).replace(/\p{Cc}/gu, "\n");
}
