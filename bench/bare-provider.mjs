// A second double of OpenAI's Batch API, which shares nothing with the simulator. Its result lines are as short as they can
// be, and its answers are in the prompt's own alphabet. It checks nothing.
import { createServer } from "node:http";

const { answerCharacters = 60 } = JSON.parse(process.argv[2]).bare;
const [files, batches] = [new Map(), new Map()];
let [requests, made] = [0, 0];

function responseTo({ model, input, text }) {
  const said = input
    .slice(23)
    .repeat(Math.ceil(answerCharacters / 200))
    .slice(0, answerCharacters)
    .trim();
  const answer = text?.format ? JSON.stringify({ title: said, tags: said.split(" ", 3) }) : said;
  const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text: answer }] }];
  return {
    id: `resp_${++requests}`,
    object: "response",
    status: "completed",
    model,
    output,
    usage: { input_tokens: input.length >> 2, output_tokens: answer.length >> 2 },
  };
}

function run(batch) {
  const content = files.get(batch.input_file_id);
  const pieces = [];
  let [total, lines] = [0, ""];
  for (let from = 0, to = content.indexOf(10); to > 0; from = to + 1, to = content.indexOf(10, from)) {
    const { custom_id, body } = JSON.parse(content.toString("utf8", from, to));
    lines += `${JSON.stringify({ id: `req_${total}`, custom_id, response: { status_code: 200, body: responseTo(body) }, error: null })}\n`;
    if (++total % 100 === 0) [lines] = ["", pieces.push(Buffer.from(lines))];
  }
  files.set(`${batch.id}-out`, Buffer.concat([...pieces, Buffer.from(lines)]));
  return {
    ...batch,
    status: "completed",
    output_file_id: `${batch.id}-out`,
    request_counts: { total, completed: total, failed: 0 },
  };
}

function answer(method, [kind, id, content], body) {
  if (method === "DELETE") return { id, deleted: files.delete(id) };
  if (kind === "responses") return responseTo(JSON.parse(body));
  if (kind === "files" && id) return content ? files.get(id) : { id, object: "file", bytes: files.get(id).length };
  if (kind === "files") {
    const lines = body.subarray(body.indexOf('{"custom_id"'), body.lastIndexOf("}\n") + 2);
    files.set(`file-${++made}`, lines);
    return { id: `file-${made}`, object: "file", bytes: lines.length, purpose: "batch", status: "processed" };
  }
  if (method === "GET")
    return id ? batches.get(id) : { object: "list", data: [...batches.values()].reverse(), has_more: false };
  const batch = {
    ...JSON.parse(body),
    id: `batch_${++made}`,
    object: "batch",
    status: "in_progress",
    created_at: Math.floor(Date.now() / 1000),
  };
  batches.set(batch.id, run(batch));
  return batch;
}

const server = createServer(async (request, response) => {
  const reply = answer(
    request.method,
    request.url.split("?")[0].split("/").slice(2),
    Buffer.concat(await request.toArray()),
  );
  response.setHeader("content-type", Buffer.isBuffer(reply) ? "application/octet-stream" : "application/json");
  response.end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
}).listen(0, "127.0.0.1", () =>
  process.send({ OPENAI_API_KEY: "bare", OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` }),
);
process.on("message", () =>
  process.send({ requests, cpuMs: (process.cpuUsage().user + process.cpuUsage().system) / 1000 }),
);
process.on("disconnect", () => process.exit());
