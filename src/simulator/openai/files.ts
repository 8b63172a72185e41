import type { IncomingMessage } from "node:http";
import { AccountStore } from "../batches/account-store.ts";
import { choiceAt, integerAt } from "../http/fields.ts";
import { tooLarge } from "../http/read-body.ts";
import { readMultipart } from "../http/read-multipart.ts";
import { invalid, Rejection } from "../http/rejection.ts";
import { bytesOf, type Download, json, type Reply } from "../http/reply.ts";
import type { Call, Route } from "../http/route.ts";
import type { World } from "../world.ts";
import { type Dialect, MAX_EXPIRY_SECONDS } from "./dialects.ts";
import { InputFile } from "./input-file.ts";

interface StoredFile {
  id: string;
  filename: string;
  purpose: string;
  createdAtMs: number;
  expiresAtMs: number;
  /** A result file is measured when that is first needed. */
  bytes?: number;
  download?: Download;
  input?: InputFile;
}

const MAX_FILE_BYTES = 512 * 1024 * 1024;
/** Larger uploads are read but their bytes are not kept. */
const MAX_KEPT_BYTES = 4 * 1024 * 1024;
const PURPOSES = ["batch", "vision", "user_data", "assistants", "fine-tune", "evals"];

export function expiryMsOf(anchor: unknown, seconds: unknown, param: string, dialect: Dialect): number {
  choiceAt(anchor, `${param}.anchor`, ["created_at"]);
  return integerAt(seconds, `${param}.seconds`, dialect.minExpirySeconds ?? 3600, MAX_EXPIRY_SECONDS) * 1000;
}

/** OpenAI's Files API. */
export class Files {
  readonly #store = new AccountStore<StoredFile>("file");
  readonly #world: World;
  readonly #dialect: Dialect;

  constructor(world: World, dialect: Dialect) {
    this.#world = world;
    this.#dialect = dialect;
  }

  routes(): Route[] {
    const path = `${this.#dialect.root}/files`;
    return [
      { path: `POST ${path}`, operation: "upload", receive: (request, call) => this.#receive(request, call) },
      { path: `GET ${path}`, operation: "other", handle: (call) => this.#list(call) },
      {
        path: `GET ${path}/{}`,
        operation: "other",
        handle: ({ account, ids }) => json(describe(this.get(account, ids[0]))),
      },
      {
        path: `GET ${path}/{}/content`,
        operation: "download",
        handle: ({ account, ids }) => contentOf(this.get(account, ids[0])),
      },
      {
        path: `DELETE ${path}/{}`,
        operation: "delete",
        handle: ({ account, ids: [id] }) => {
          this.remove(account, this.get(account, id));
          return json({ id, object: "file", deleted: true });
        },
      },
    ];
  }

  add(account: string, details: Omit<StoredFile, "id">): StoredFile {
    const file = { ...details, id: `file-${this.#world.newId(22)}` };
    this.#store.of(account).set(file.id, file);
    if (file.input) this.#world.counts.inputFilesStored++;
    return file;
  }

  get(account: string, id: string): StoredFile {
    const file = this.#store.get(account, id);
    if (this.#world.now() >= file.expiresAtMs) this.remove(account, file);
    return this.#store.get(account, id);
  }

  remove(account: string, file: StoredFile): void {
    this.#store.of(account).delete(file.id);
    if (file.input) this.#world.counts.inputFilesStored--;
  }

  async #receive(request: IncomingMessage, { account }: Call): Promise<() => Reply> {
    const input = new InputFile(this.#world.tracksPrompts);
    const kept: Buffer[] = [];
    const { fields, filename } = await readMultipart(request, (chunk) => {
      input.splitter.write(chunk);
      if (input.splitter.bytes > MAX_FILE_BYTES) throw tooLarge(MAX_FILE_BYTES);
      if (input.splitter.bytes <= MAX_KEPT_BYTES) kept.push(chunk);
    });
    input.end();
    const { bytes, isUtf8 } = input.splitter;
    const download = bytes <= MAX_KEPT_BYTES ? contentsOf(kept) : undefined;
    const purpose = choiceAt(fields.get("purpose"), "purpose", PURPOSES);
    const isBatch = purpose === "batch";
    if (filename === undefined) throw invalid("'file' is a required property.", "file");
    if (isBatch && !filename.endsWith(".jsonl"))
      throw invalid("Invalid file format for Batch API. Must be .jsonl", "file");
    if (isBatch && !isUtf8) throw invalid("Invalid file for Batch API. Must be utf-8 encoded", "file");
    const [anchor, seconds] = [fields.get("expires_after[anchor]"), fields.get("expires_after[seconds]")];
    const keptMs =
      anchor || seconds
        ? expiryMsOf(anchor, Number(seconds), "expires_after", this.#dialect)
        : MAX_EXPIRY_SECONDS * 1000;

    return () => {
      const chance = {
        site: "admission",
        provider: this.#dialect.name,
        rows: input.rows,
        among: ["too_large"],
      } as const;
      if (this.#world.faults.take(chance)) throw new Rejection("too_large");
      const createdAtMs = this.#world.now();
      const times = { createdAtMs, expiresAtMs: createdAtMs + keptMs };
      return json(
        describe(
          this.add(account, { filename, purpose, bytes, download, input: isBatch ? input : undefined, ...times }),
        ),
      );
    };
  }

  #list({ account, query }: Call): Reply {
    const limit = integerAt(Number(query.get("limit") ?? 10_000), "limit", 1, 10_000);
    const files = [...this.#store.of(account).values()].filter(
      ({ purpose, expiresAtMs }) => (query.get("purpose") ?? purpose) === purpose && this.#world.now() < expiresAtMs,
    );
    if (query.get("order") !== "asc") files.reverse();
    const rest = files.slice(files.findIndex(({ id }) => id === query.get("after")) + 1);
    return listReply(rest.slice(0, limit).map(describe), rest.length > limit);
  }
}

export function listReply(data: { id: string }[], hasMore: boolean): Reply {
  return json({
    object: "list",
    data,
    first_id: data[0]?.id ?? null,
    last_id: data.at(-1)?.id ?? null,
    has_more: hasMore,
  });
}

function contentsOf(chunks: Buffer[]): Download {
  return { contents: () => [chunks] };
}

function sizeOf(file: StoredFile): number {
  file.bytes ??= file.download ? bytesOf(file.download) : 0;
  return file.bytes;
}

function contentOf(file: StoredFile): Reply {
  if (!file.download) throw invalid(`The simulator does not keep the bytes of an upload over ${MAX_KEPT_BYTES} bytes.`);
  return {
    status: 200,
    headers: { "content-type": "application/octet-stream" },
    body: { ...file.download, bytes: sizeOf(file) },
  };
}

function describe(file: StoredFile): { id: string } & Record<string, unknown> {
  const { id, purpose, filename } = file;
  const times = { created_at: Math.floor(file.createdAtMs / 1000), expires_at: Math.floor(file.expiresAtMs / 1000) };
  return {
    object: "file",
    id,
    purpose,
    filename,
    bytes: sizeOf(file),
    ...times,
    status: "processed",
    status_details: null,
  };
}
