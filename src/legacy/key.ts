// Between a v1 Key and App Engine's two forms of one: a Reference, and the group that a key value is written as.
import { isUtf8, toBuffer, toBytes, type Bytes } from "../protocol/bytes.js";
import { bytesField, bytesTag, varint, varintTag, WireReader } from "../protocol/wire.js";
import { groupField, groupTag, skipField, tagInGroup } from "./groups.js";

/** Gives the app id, such as `s~demo`, that keys of a project are written with. */
export type AppOf = (projectId: string) => string;

const V1 = { partition: bytesTag(1), element: bytesTag(2), kind: bytesTag(1), id: varintTag(2), name: bytesTag(3) };
const V1_PROJECT = bytesTag(2);
const V1_DATABASE = bytesTag(3);
const V1_NAMESPACE = bytesTag(4);

const APP = bytesTag(13);
const PATH = bytesTag(14);
const NAMESPACE = bytesTag(20);
const DATABASE = bytesTag(23);
export const KEY_VALUE = groupTag(12);

/** The two forms number a path's fields differently. */
const IN_REFERENCE = { element: groupTag(1), kind: bytesTag(2), id: varintTag(3), name: bytesTag(4) };
const IN_VALUE = { element: groupTag(14), kind: bytesTag(15), id: varintTag(16), name: bytesTag(17) };
type PathTags = typeof IN_REFERENCE;

const ESCAPED = /^__bytes([A-Za-z\d+/]+={0,2})__$/;

/** The encoded Key of a Reference. The app id loses its prefix (`s~`, `dev~`). A blank Reference gives no bytes. */
export function fromReference(reference: Bytes): Bytes {
  return readKey(new WireReader(reference));
}

/** Reads the rest of a key value, whose start tag was just read, as an encoded Key. */
export function readKeyValue(reader: WireReader): Bytes {
  return readKey(reader, KEY_VALUE);
}

function readKey(reader: WireReader, group?: number): Bytes {
  let [app, database, namespace, path] = ["", "", "", ""];
  for (let tag; (tag = group ? tagInGroup(reader, group) : reader.tag()) !== 0;) {
    if (tag === APP) app = reader.bytes();
    else if (tag === NAMESPACE) namespace = reader.bytes();
    else if (tag === DATABASE) database = reader.bytes();
    else if (tag === IN_VALUE.element) path += readElement(reader, IN_VALUE);
    else if (tag === PATH) path += readPath(reader.message());
    else skipField(reader, tag);
  }
  const project = app.slice(app.lastIndexOf("~") + 1);
  const partition = optional(V1_PROJECT, project) + optional(V1_DATABASE, database) + optional(V1_NAMESPACE, namespace);
  return optional(V1.partition, partition) + path;
}

function readPath(reader: WireReader): Bytes {
  let path = "";
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === IN_REFERENCE.element) path += readElement(reader, IN_REFERENCE);
    else skipField(reader, tag);
  }
  return path;
}

/** App Engine's libraries write an incomplete key with the id 0, or with an empty name. */
function readElement(reader: WireReader, tags: PathTags): Bytes {
  let [kind, id, name] = ["", "", ""];
  for (let tag; (tag = tagInGroup(reader, tags.element)) !== 0;) {
    if (tag === tags.kind) kind = reader.bytes();
    else if (tag === tags.name) name = reader.bytes();
    else if (tag === tags.id) id = readId(reader);
    else skipField(reader, tag);
  }
  const last = name === "" ? id && varint(V1.id) + id : bytesField(V1.name, escape(name));
  return bytesField(V1.element, bytesField(V1.kind, escape(kind)) + last);
}

/** The varint as it stands, or no bytes for 0. */
function readId(reader: WireReader): Bytes {
  const start = reader.position;
  return reader.number() === 0 ? "" : reader.source.slice(start, reader.position);
}

/** The Reference of an encoded Key, which is also the content of a urlsafe key. `app` defaults to the key's project. */
export function toReference(key: Bytes, app?: string): Bytes {
  return toReferenceAndRoot(key, (project) => app ?? project).reference;
}

/** `root` is the Path of the key's first element, by which an EntityProto names its entity group. */
export function toReferenceAndRoot(key: Bytes, appOf: AppOf | undefined): { reference: Bytes; root: Bytes } {
  const { head, elements, tail } = convertKey(key, IN_REFERENCE, appOf);
  return { reference: head + bytesField(PATH, elements.join("")) + tail, root: elements[0] ?? "" };
}

/** The field of a PropertyValue that holds an encoded Key. */
export function toKeyValue(key: Bytes, appOf: AppOf | undefined): Bytes {
  const { head, elements, tail } = convertKey(key, IN_VALUE, appOf);
  return groupField(KEY_VALUE, head + elements.join("") + tail);
}

/** The path's elements, and the fields that come before and after them. */
interface KeyFields {
  readonly head: Bytes;
  readonly elements: Bytes[];
  readonly tail: Bytes;
}

function convertKey(key: Bytes, tags: PathTags, appOf: AppOf | undefined): KeyFields {
  let [project, database, namespace] = ["", "", ""];
  const elements: Bytes[] = [];
  const reader = new WireReader(key);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === V1.element) elements.push(convertElement(reader.message(), tags));
    else if (tag !== V1.partition) reader.skip(tag);
    else {
      const partition = reader.message();
      for (let field = partition.tag(); field !== 0; field = partition.tag()) {
        if (field === V1_PROJECT) project = partition.bytes();
        else if (field === V1_DATABASE) database = partition.bytes();
        else if (field === V1_NAMESPACE) namespace = partition.bytes();
        else partition.skip(field);
      }
    }
  }
  const head = bytesField(APP, appOf && key !== "" ? appOf(project) : project);
  return { head, elements, tail: optional(NAMESPACE, namespace) + optional(DATABASE, database) };
}

function convertElement(reader: WireReader, tags: PathTags): Bytes {
  let [kind, last] = ["", ""];
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === V1.kind) kind = reader.bytes();
    else if (tag === V1.name) last = bytesField(tags.name, unescape(reader.bytes()));
    else if (tag === V1.id) last = varint(tags.id) + (readId(reader) || "\0");
    else reader.skip(tag);
  }
  return groupField(tags.element, bytesField(tags.kind, unescape(kind)) + last);
}

function optional(tag: number, content: Bytes): Bytes {
  return content && bytesField(tag, content);
}

/** v1 shows an old kind or name that is not UTF-8 as `__bytes<base64>__`. */
function escape(name: Bytes): Bytes {
  return isUtf8(name) ? name : `__bytes${toBuffer(name).toString("base64")}__`;
}

function unescape(name: Bytes): Bytes {
  const base64 = name.startsWith("__bytes") && ESCAPED.exec(name)?.[1];
  if (!base64) return name;
  const bytes = toBytes(Buffer.from(base64, "base64"));
  return escape(bytes) === name ? bytes : name;
}
