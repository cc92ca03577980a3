import { type Bytes, toBytes } from "../protocol/bytes.js";

export function toUrlsafe(bytes: Bytes): string {
  return Buffer.from(bytes, "latin1").toString("base64url");
}

/** Nothing if the text is not base64url. Padding is optional. */
export function fromUrlsafe(text: unknown): Bytes | undefined {
  return typeof text === "string" && /^[\w-]+={0,2}$/.test(text) ? toBytes(Buffer.from(text, "base64url")) : undefined;
}

/** As URL-safe text. Few programs need it, so node:crypto is loaded only now. */
export function digestOf(bytes: Bytes): string {
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes, "latin1").digest("base64url");
}
