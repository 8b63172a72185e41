const STORED_KEY = "rowmill-key";

/** Told when the server turns the key down. */
export const signIns = new EventTarget();

/** What the page's policy asks of the styles that libraries add. */
export const STYLE_NONCE = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";

export class ApiError extends Error {
  readonly code: string;
  readonly remedy: string;

  constructor(code: string, message: string, remedy = "") {
    super(message);
    this.code = code;
    this.remedy = remedy;
  }
}

export function storedKey(): string | null {
  return localStorage.getItem(STORED_KEY);
}

/** Signing out also forgets what was typed and not saved. */
export function signOut(): void {
  for (const storage of [localStorage, sessionStorage])
    for (const name of Object.keys(storage)) if (name.startsWith("rowmill")) storage.removeItem(name);
  storeKey(null);
}

export function storeKey(key: string | null): void {
  if (key === null) localStorage.removeItem(STORED_KEY);
  else localStorage.setItem(STORED_KEY, key);
  signIns.dispatchEvent(new Event("change"));
}

/** Paths are relative to the page, so that it also works under a proxy's prefix. */
async function send(method: string, path: string, body?: object, key = storedKey()): Promise<Response> {
  const headers = { authorization: `Bearer ${key}` };
  const sent = body instanceof File ? body : body && JSON.stringify(body);
  const response = await fetch(`v1/${path}`, { method, headers, body: sent }).catch(() => undefined);
  if (response?.ok) return response;
  if (response?.status === 401 && key === storedKey()) storeKey(null);
  const { code, message, remedy } = (await response?.json().catch(() => undefined))?.error ?? unreachable();
  throw new ApiError(code, message, remedy);
}

function unreachable(): ApiError {
  return new ApiError("unreachable", "The server cannot be reached.");
}

export async function call<Reply>(method: string, path: string, body?: object, key?: string): Promise<Reply> {
  const text = await (await send(method, path, body, key)).text().catch(() => Promise.reject(unreachable()));
  return parseExactly(text) as Reply;
}

/** A seed of 19 digits that came back rounded would be another request, and be bought again. */
export function parseExactly(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const { rawJSON } = JSON as { rawJSON?(source: string): object };
  return JSON.parse(text, (_key, value, { source = "" }: { source?: string } = {}) =>
    rawJSON && /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value,
  );
}

/** Unlike a link, this can say why there is no file. */
export async function download(path: string, name: string): Promise<void> {
  const blob = await (await send("GET", path)).blob().catch(() => Promise.reject(unreachable()));
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Without the values that are unset. */
export function queryOf(values: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return String(new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])));
}

/** For a call that must not take effect twice. `randomUUID` needs HTTPS, and this does not. */
export function newIdempotencyKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
