// Makes bytes readable: as JSON or text, inflated first if they are compressed, and otherwise in hexadecimal.

/** Content past this is not inflated or shown. A small blob can inflate to a thousand times its size. */
export const MAX_READABLE_BYTES = 256 * 1024;
const MAX_HEX_BYTES = 512;

export type Bytes = Uint8Array<ArrayBuffer>;

export interface Readable {
  readonly form: "JSON" | "text" | "bytes";
  readonly compression?: "zlib" | "gzip";
  readonly text: string;
  readonly isCut: boolean;
}

/** Takes both alphabets. */
export function fromBase64(base64: string): Bytes {
  const binary = atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
  return new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
}

export const toBase64 = (bytes: Uint8Array): string => btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));

export const base64Length = (base64: string): number => Math.floor((base64.replace(/\s|=/g, "").length * 3) / 4);

export function compressionOf([first = 0, second = 0]: Uint8Array): Readable["compression"] {
  if (first === 0x1f && second === 0x8b) return "gzip";
  return first === 0x78 && (first * 256 + second) % 31 === 0 ? "zlib" : undefined;
}

/** Nothing unless they are UTF-8 without control characters. If `isCut`, they may end inside a character. */
export function asText(bytes: Uint8Array, isCut: boolean): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes, { stream: isCut });
    return /[\0-\x08\x0e-\x1f]/.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

export async function makeReadable(stored: Bytes): Promise<Readable> {
  const format = compressionOf(stored);
  const inflated = format && (await inflate(stored, format).catch(() => undefined));
  const compression = inflated && format;
  const bytes = inflated ?? stored;
  const isCut = bytes.length > MAX_READABLE_BYTES;
  const text = asText(bytes.subarray(0, MAX_READABLE_BYTES), isCut);
  if (text === undefined)
    return { form: "bytes", compression, text: hexDump(bytes), isCut: bytes.length > MAX_HEX_BYTES };
  const json = indentJson(text);
  return { form: json ? "JSON" : "text", compression, text: json ?? text, isCut };
}

/** Stops soon after the limit. */
async function inflate(bytes: Bytes, format: "zlib" | "gzip"): Promise<Bytes> {
  // A decompressor inflates all of a chunk at once, so it gets small ones.
  let at = 0;
  const source = new ReadableStream<BufferSource>({
    pull: (sink) => (at < bytes.length ? sink.enqueue(bytes.subarray(at, (at += 1024))) : sink.close()),
  });
  const reader = source.pipeThrough(new DecompressionStream(format === "zlib" ? "deflate" : "gzip")).getReader();
  const chunks: Bytes[] = [];
  for (let length = 0; length <= MAX_READABLE_BYTES;) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    length += value.length;
  }
  await reader.cancel();
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

const MAX_INDENT = 20;

/** Nothing unless it is a JSON object or array. Only the spacing changes, so long integers keep their digits. */
export function indentJson(text: string): string | undefined {
  if (text.length > MAX_READABLE_BYTES || !/^\s*[[{]/.test(text)) return undefined;
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newline = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\]|\{\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "[" || token === "{") return (depth++, token + newline());
    if (token === "]" || token === "}") return (depth--, newline() + token);
    return token === "," ? token + newline() : token === ":" ? ": " : token.trim();
  });
}

function hexDump(bytes: Uint8Array): string {
  const hex = (n: number, digits: number): string => n.toString(16).padStart(digits, "0");
  const lines: string[] = [];
  for (let at = 0; at < Math.min(bytes.length, MAX_HEX_BYTES); at += 16) {
    const line = [...bytes.subarray(at, at + 16)];
    const letters = String.fromCharCode(...line).replace(/[^ -~]/g, ".");
    const pairs = line.map((byte) => hex(byte, 2)).join(" ");
    lines.push(`${hex(at, 4)}  ${pairs.padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}
