// A key's path in the ordered encoding. An incomplete path ends after its last kind.
import { decodeUtf8, encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { decodeBigInt, decodeText, encodeInteger, encodeText, endOfElement, ID_MARK, NAME_MARK } from "./ordering.js";

export interface PathElement {
  readonly kind: string;
  /** A number is an id, a string is a name. */
  readonly id: bigint | string | undefined;
}

/** Completes an incomplete path. Requires a safe integer. */
export function withId(incomplete: Bytes, id: number): Bytes {
  return incomplete + ID_MARK + encodeInteger(id);
}

/** The path of a root key, which can also be appended to a parent's path. */
export function rootPath(kind: string, id: number | string): Bytes {
  const incomplete = encodeText(encodeUtf8(kind));
  return typeof id === "number" ? withId(incomplete, id) : incomplete + NAME_MARK + encodeText(encodeUtf8(id));
}

export function elementsOf(path: Bytes): PathElement[] {
  const elements: PathElement[] = [];
  for (let at = 0; at < path.length; at = endOfElement(path, at)) {
    const [kind, mark] = decodeText(path, at);
    let id: PathElement["id"];
    if (path[mark] === ID_MARK) id = decodeBigInt(path, mark + 1);
    if (path[mark] === NAME_MARK) id = decodeUtf8(decodeText(path, mark + 1)[0]);
    elements.push({ kind: decodeUtf8(kind), id });
  }
  return elements;
}

/** The paths of a complete key's ancestors from the root down, and last its own. */
export function ancestryOf(path: Bytes): Bytes[] {
  const paths: Bytes[] = [];
  for (let at = 0; at < path.length;) paths.push(path.slice(0, (at = endOfElement(path, at))));
  return paths;
}

/** The path of the root of a complete key's entity group. */
export function groupOf(path: Bytes): Bytes {
  return path.slice(0, endOfElement(path, 0));
}

/** The kind of a path's last element. */
export function kindOf(path: Bytes): string {
  let start = 0;
  for (let at = 0; at < path.length; at = endOfElement(path, at)) start = at;
  return decodeUtf8(decodeText(path, start)[0]);
}

export function isCompletePath(bytes: Bytes): boolean {
  let at = 0;
  while (at < bytes.length) at = endOfElement(bytes, at);
  return at === bytes.length && at > 0;
}

/** For messages: `[Shelf: top, Jar: 7]`. */
export function describePath(path: Bytes): string {
  return `[${elementsOf(path)
    .map(({ kind, id }) => `${kind}: ${id ?? ""}`)
    .join(", ")}]`;
}
