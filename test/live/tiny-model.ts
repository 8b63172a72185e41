// The smallest model that llama.cpp will load, in the file format of ggml's docs/gguf.md. Its weights are noise.
import { seededRandom } from "../../src/simulator/random.ts";

const [WIDTH, ALIGNMENT] = [32, 32];
const TYPE_IDS = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TOKEN_KINDS = { normal: 1, unknown: 2, control: 3, byte: 6 };

type Scalar = Exclude<keyof typeof TYPE_IDS, "array">;

class Writer {
  bytes = Buffer.alloc(0);

  put(type: Scalar | "uint64", ...values: (string | number)[]) {
    const pieces = values.map((value) => {
      if (type === "string")
        return Buffer.concat([
          new Writer().put("uint64", Buffer.byteLength(String(value))).bytes,
          Buffer.from(String(value)),
        ]);
      const List = {
        uint32: Uint32Array,
        int32: Int32Array,
        float32: Float32Array,
        bool: Uint8Array,
        uint64: Uint32Array,
      }[type];
      return Buffer.from(new List(type === "uint64" ? [Number(value), 0] : [Number(value)]).buffer);
    });
    this.bytes = Buffer.concat([this.bytes, ...pieces]);
    return this;
  }
}

export function tinyModel(): Buffer {
  const vocabulary = new Map([
    ["<unk>", TOKEN_KINDS.unknown],
    ["<s>", TOKEN_KINDS.control],
    ["</s>", TOKEN_KINDS.control],
    ["▁", TOKEN_KINDS.normal],
  ]);
  for (let byte = 0; byte < 256; byte++)
    vocabulary.set(`<0x${Buffer.of(byte).toString("hex").toUpperCase()}>`, TOKEN_KINDS.byte);
  const sizes = {
    context_length: 4096,
    embedding_length: WIDTH,
    feed_forward_length: WIDTH,
    block_count: 1,
    "attention.head_count": 1,
  };
  const metadata: [string, Scalar, string | number | (string | number)[]][] = [
    ["general.architecture", "string", "llama"],
    ...Object.entries(sizes).map(([name, size]): [string, Scalar, number] => [`llama.${name}`, "uint32", size]),
    ["llama.attention.layer_norm_rms_epsilon", "float32", 1e-5],
    ["tokenizer.ggml.model", "string", "llama"],
    ["tokenizer.ggml.add_space_prefix", "bool", 0],
    ["tokenizer.ggml.tokens", "string", [...vocabulary.keys()]],
    ["tokenizer.ggml.token_type", "int32", [...vocabulary.values()]],
    ["tokenizer.ggml.scores", "float32", Array(vocabulary.size).fill(0)],
  ];
  const inBlock = "attn_norm attn_q attn_k attn_v attn_output ffn_norm ffn_gate ffn_up ffn_down".split(" ");
  const tensors = ["token_embd", "output_norm", "output", ...inBlock.map((name) => `blk.0.${name}`)];

  const file = new Writer()
    .put("uint32", Buffer.from("GGUF").readUInt32LE(), 3)
    .put("uint64", tensors.length, metadata.length);
  for (const [key, type, value] of metadata) {
    file.put("string", key);
    if (Array.isArray(value))
      file
        .put("uint32", TYPE_IDS.array, TYPE_IDS[type])
        .put("uint64", value.length)
        .put(type, ...value);
    else file.put("uint32", TYPE_IDS[type]).put(type, value);
  }
  let weights = 0;
  for (const name of tensors) {
    const rows = name.endsWith("norm") ? [] : [name.startsWith("blk") ? WIDTH : vocabulary.size];
    file
      .put("string", `${name}.weight`)
      .put("uint32", 1 + rows.length)
      .put("uint64", WIDTH, ...rows)
      .put("uint32", 0)
      .put("uint64", 4 * weights);
    weights += WIDTH * (rows[0] ?? 1);
  }
  const random = seededRandom(1);
  const padding = Buffer.alloc((ALIGNMENT - (file.bytes.length % ALIGNMENT)) % ALIGNMENT);
  return Buffer.concat([
    file.bytes,
    padding,
    Buffer.from(new Float32Array(weights).map(() => (random() - 0.5) / 8).buffer),
  ]);
}
