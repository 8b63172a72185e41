import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";

interface PdfFacts {
  pages: number;
  isEncrypted: boolean;
  /** Its table of objects was unusable, and the pages are those that a search of its bytes found. */
  isRecovered: boolean;
}

export const PDF_TIMEOUT_SECONDS = 30;
const PARSER_HEAP_MEGABYTES = 512;
/** A process that goes on to wait for its batches does not keep the library in memory. */
const IDLE_MS = 5000;

/** Given as text, so that it runs from the source and from a build alike. The library logs what it repairs. */
const PARSER = `
const { port, replies, library } = require("node:worker_threads").workerData;
console.log = console.warn = console.error = () => {};
const loading = import(library);
port.on("message", async (bytes) => {
  let reply = {};
  try {
    const { PDF } = await loading.catch((error) => Promise.reject((reply = { failure: error.message })));
    const pdf = await PDF.load(bytes);
    reply = { facts: { pages: pdf.getPageCount(), isEncrypted: pdf.isEncrypted, isRecovered: pdf.recoveredViaBruteForce } };
  } catch {}
  port.postMessage(reply);
  Atomics.add(replies, 0, 1);
  Atomics.notify(replies, 0);
});`;

interface Parser {
  worker: Worker;
  port: MessagePort;
  /** How many it has sent. */
  replies: Int32Array;
  idle: NodeJS.Timeout;
}

let parser: Parser | undefined;

/**
 * Rendering a row is synchronous and the PDF library is not, so it runs on a thread that this one waits for. That
 * also bounds the time and memory that a malformed file can take. Gives nothing for a file that cannot be parsed.
 */
export function inspectPdf(bytes: Uint8Array): PdfFacts | "timeout" | undefined {
  parser ??= startParser();
  const { port, replies, idle } = parser;
  const before = Atomics.load(replies, 0);
  port.postMessage(bytes);
  if (Atomics.wait(replies, 0, before, PDF_TIMEOUT_SECONDS * 1000) === "timed-out") {
    stopParser();
    return "timeout";
  }
  idle.refresh();
  const { facts, failure }: { facts?: PdfFacts; failure?: string } = receiveMessageOnPort(port)?.message ?? {};
  if (failure !== undefined) throw new Error(`The PDF library could not be loaded: ${failure}`);
  return facts;
}

function startParser(): Parser {
  const { port1, port2 } = new MessageChannel();
  const replies = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const library = pathToFileURL(createRequire(import.meta.url).resolve("@libpdf/core")).href;
  const worker = new Worker(PARSER, {
    eval: true,
    execArgv: [],
    workerData: { port: port2, replies, library },
    transferList: [port2],
    resourceLimits: { maxOldGenerationSizeMb: PARSER_HEAP_MEGABYTES },
  });
  // One that runs out of memory sends no reply, so that is reported as its timeout.
  worker.on("error", () => {}).unref();
  return { worker, port: port1, replies, idle: setTimeout(stopParser, IDLE_MS).unref() };
}

function stopParser(): void {
  clearTimeout(parser?.idle);
  void parser?.worker.terminate();
  parser = undefined;
}
