// A snapshot's pages on the network. A frame is its length in eight hex digits, then a message: field 1 is the page as
// JSON, less its entities, which are field 2. The last frame is an end or an error, so a cut stream is never whole.
import { fieldOf, fieldsOf } from "../messages/replies.js";
import { repeatedField } from "../messages/requests.js";
import { decodeUtf8, encodeUtf8, toBytes, type Bytes } from "../protocol/bytes.js";
import { StatusError, type Status } from "../protocol/status.js";
import type { Page } from "../protocol/transfer.js";
import { bytesField, bytesTag } from "../protocol/wire.js";

const LENGTH_DIGITS = 8;
const HEADER = bytesTag(1);
const ENTITY = bytesTag(2);

type Frame =
  Page | { readonly type: "end" } | { readonly type: "error"; readonly status: Status; readonly message: string };

export function writeFrame(frame: Frame): Bytes {
  const header = encodeUtf8(JSON.stringify({ ...frame, entities: undefined }));
  const message = bytesField(HEADER, header) + repeatedField(ENTITY, frame.type === "entities" ? frame.entities : []);
  return message.length.toString(16).padStart(LENGTH_DIGITS, "0") + message;
}

export async function* readFrames(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Page> {
  let pending = "";
  let length: number | undefined;
  for await (const chunk of chunks) {
    pending += toBytes(chunk);
    while (pending.length >= (length ?? LENGTH_DIGITS)) {
      const taken = pending.slice(0, length ?? LENGTH_DIGITS);
      pending = pending.slice(taken.length);
      length = length === undefined ? parseInt(taken, 16) : undefined;
      if (length !== undefined) continue;
      const frame = JSON.parse(decodeUtf8(fieldOf(taken, HEADER))) as Frame;
      if (frame.type === "end") return;
      if (frame.type === "error") throw new StatusError(frame.status, frame.message);
      yield frame.type === "entities" ? { ...frame, entities: fieldsOf(taken, ENTITY) } : frame;
    }
  }
  throw new StatusError("UNAVAILABLE", "The server's answer ends before the snapshot does.");
}
