// An app id is a project id behind a prefix such as `s~` or `dev~`. Only the project is stored. Every key in a reply gets
// the prefix that the request came with, so that the app finds its keys equal to those it made.
import { quote } from "../../data/names.js";
import { Database, type Partition } from "../../data/partition.js";
import type { LegacyOptions } from "../../legacy/entity.js";
import { EntityField } from "../../legacy/fields.js";
import { skipField } from "../../legacy/groups.js";
import { toReferenceAndRoot } from "../../legacy/key.js";
import { decodeUtf8, type Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesTag, WireReader } from "../../protocol/wire.js";

const REFERENCE_APP = bytesTag(13);
const REFERENCE_DATABASE = bytesTag(23);

export class App implements LegacyOptions {
  static #latest: App | undefined;

  readonly database: Database;
  readonly partition: Partition;
  readonly appOf: (project: string) => string;

  private constructor(
    readonly id: string,
    database: string,
    namespace: string,
  ) {
    if (id === "") throw invalidArgument("The request names no app. Set APPLICATION_ID, or use kindred exec.");
    const prefix = id.slice(0, id.lastIndexOf("~") + 1);
    if (!/^[!-~]{0,100}$/.test(prefix)) throw invalidArgument(`${quote(id)} is an invalid app id.`);
    this.database = Database.of(id.slice(prefix.length), database);
    this.partition = this.database.partition("", "", namespace);
    this.appOf = (project) => prefix + project;
  }

  static of(id: string, database = "", namespace = ""): App {
    const latest = App.#latest;
    const isLatest =
      latest?.id === id && latest.partition.databaseId === database && latest.partition.namespaceId === namespace;
    return isLatest ? latest : (App.#latest = new App(id, database, namespace));
  }

  static ofReference(reference: Bytes): App {
    return App.of(decodeUtf8(fieldIn(reference, REFERENCE_APP)), decodeUtf8(fieldIn(reference, REFERENCE_DATABASE)));
  }

  static ofEntity(proto: Bytes): App {
    return App.ofReference(fieldIn(proto, EntityField.key));
  }

  /** The Reference of an encoded Key. */
  reference(key: Bytes): Bytes {
    return toReferenceAndRoot(key, this.appOf).reference;
  }
}

/** The first such field, in a message that may have groups. */
function fieldIn(message: Bytes, wanted: number): Bytes {
  const reader = new WireReader(message);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === wanted) return reader.bytes();
    skipField(reader, tag);
  }
  return "";
}
