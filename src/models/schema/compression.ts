import { Meaning } from "../../data/meaning.js";
import { Type, type Value } from "../../data/value.js";
import { type Bytes, toBuffer, toBytes } from "../../protocol/bytes.js";

/** A stored megabyte can inflate to a gigabyte. */
export const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

/** Few programs need it, so it is loaded on first use. */
const zlib = (): typeof import("node:zlib") => process.getBuiltinModule("node:zlib");

export function compressedValue(content: Bytes): Value {
  const packed = toBytes(zlib().deflateSync(toBuffer(content)));
  return { type: Type.blob, content: packed, meaning: Meaning.compressed, excluded: true };
}

/**
 * The bytes of a string or blob, inflated if need be. Cloud NDB leaves the meaning out inside a repeated structure, so
 * where compression is `declared`, zlib's header counts too.
 */
export function contentOf({ type, content, meaning }: Value, declared: boolean): Bytes | undefined {
  if (type !== Type.blob) return type === Type.string ? content : undefined;
  const isMarked = meaning === Meaning.compressed;
  if (!isMarked && !(declared && /^x[\x01\x5e\x9c\xda]/.test(content))) return content;
  try {
    return toBytes(zlib().inflateSync(toBuffer(content), { maxOutputLength: MAX_INFLATED_BYTES }));
  } catch (error) {
    const isTooLarge = (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE";
    if (isTooLarge) throw new Error(`it inflates to more than ${MAX_INFLATED_BYTES} bytes`, { cause: error });
    if (isMarked) throw new Error("it is marked as compressed, but is no zlib stream", { cause: error });
    return content;
  }
}
