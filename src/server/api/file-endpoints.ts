import { z } from "zod";
import { MAX_NAMED_FILE_BYTES } from "../../definition/resolve/file-reader.ts";
import { storeFile } from "../../jobs/drafts/stored-input.ts";
import { putUpload, removeUpload, uploadName } from "../../jobs/drafts/uploaded-files.ts";
import { editionOf, refuseFormData } from "./draft-endpoints.ts";
import { type Call, endpoint } from "./endpoint.ts";
import { changeAndReply } from "./job-endpoints.ts";
import { jobViewSchema } from "./job-reply.ts";
import { readAtMost } from "./read-body.ts";

/** The files that a definition names with `{ file }`. */
export const FILE_ENDPOINTS = [
  endpoint({
    operation: "putFile",
    method: "put",
    path: "/v1/jobs/{id}/files/{name}",
    summary: "Takes the body as a file that the definition may name with { file }, from the job's next start",
    body: "file",
    reply: jobViewSchema,
    async answer(call) {
      const request = call.context.req.raw;
      const name = nameOf(call);
      refuseFormData(request);
      await editionOf(call);
      const bytes = await readAtMost(request, MAX_NAMED_FILE_BYTES, "shorten it, or join its rows to the input");
      const file = {
        ...(await storeFile(call.front.ledger.blobs, call.name, { name, bytes: [bytes] })),
        bytes: bytes.length,
      };
      return changeAndReply(call, { blobKey: file.blobKey, apply: (write, job) => putUpload(write, job, file) });
    },
  }),
  endpoint({
    operation: "listFiles",
    method: "get",
    path: "/v1/jobs/{id}/files",
    summary: "Lists the files that the job's latest definition may name",
    reply: z.object({ files: z.array(z.object({ name: z.string(), bytes: z.int(), sha256: z.string() })) }),
    async answer(call) {
      const { files = [] } = await editionOf(call);
      return { files: files.map(({ name, bytes, sha256 }) => ({ name, bytes, sha256 })) };
    },
  }),
  endpoint({
    operation: "deleteFile",
    method: "delete",
    path: "/v1/jobs/{id}/files/{name}",
    summary: "Removes a file, from the job's next start",
    reply: jobViewSchema,
    answer: (call) => changeAndReply(call, { apply: (write, job) => removeUpload(write, job, nameOf(call)) }),
  }),
];

function nameOf({ context }: Call<unknown, unknown>): string {
  return uploadName(context.req.param("name") ?? "");
}
