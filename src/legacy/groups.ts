// App Engine's messages are proto2, and use groups: fields between a start tag and an end tag, with no length.
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { varint, type WireReader } from "../protocol/wire.js";

const START = 3;

/** The tag that starts a group. The one that ends it is greater by one. */
export const groupTag = (field: number): number => (field << 3) | START;

export function groupField(tag: number, content: Bytes): Bytes {
  return varint(tag) + content + varint(tag + 1);
}

/** The next tag within the group that `start` began; 0 at the group's end. */
export function tagInGroup(reader: WireReader, start: number): number {
  const tag = reader.tag();
  if (tag === 0) throw invalidArgument("Malformed protobuf: a group does not end.");
  return tag === start + 1 ? 0 : tag;
}

/** Passes over the field whose tag was just read, which may be a group. */
export function skipField(reader: WireReader, tag: number): void {
  if ((tag & 7) !== START) return reader.skip(tag);
  for (const open = [tag]; open.length > 0;) {
    const inner = tagInGroup(reader, open.at(-1)!);
    if (inner === 0) open.pop();
    else if ((inner & 7) === START) open.push(inner);
    else reader.skip(inner);
  }
}
