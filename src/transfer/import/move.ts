// Moves an entity to another project or database: its own key, and each key in its values that points where it came from.
import {
  joinArray,
  joinEntity,
  joinValue,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Entity,
} from "../../data/value.js";
import { fieldOf } from "../../messages/replies.js";
import { decodeUtf8, type Bytes } from "../../protocol/bytes.js";
import type { DatabaseName } from "../../protocol/transfer.js";
import { bytesField, bytesTag, varintTag, WireReader } from "../../protocol/wire.js";

const PARTITION = bytesTag(1);
const ELEMENT = bytesTag(2);
const ID = varintTag(2);
const [PROJECT, DATABASE, NAMESPACE] = [bytesTag(2), bytesTag(3), bytesTag(4)];

/** The encoded PartitionId of an encoded Key. */
export const partitionIn = (key: Bytes): Bytes => fieldOf(key, PARTITION);

/** It is not validated: an emulator may have had a project id that Datastore would refuse. */
export function databaseIn(partition: Bytes): DatabaseName {
  return { project: decodeUtf8(fieldOf(partition, PROJECT)), database: decodeUtf8(fieldOf(partition, DATABASE)) };
}

/** An encoded PartitionId, what it becomes, and whether that is in the target. */
interface MovedPartition {
  readonly wire: Bytes;
  readonly moved: Bytes;
  readonly isInTarget: boolean;
}

export class Move {
  #ids: number[] = [];
  #latest: MovedPartition | undefined;

  constructor(
    private readonly from: DatabaseName,
    private readonly to: DatabaseName,
  ) {}

  /** `ids` are the numeric ids in all its keys that now point into the target, ancestors' too. */
  apply(entity: Entity): Entity & { readonly ids: readonly number[] } {
    this.#ids = [];
    const { key, properties } = this.#entity(entity);
    return { key, properties, ids: this.#ids };
  }

  #entity({ key, properties }: Entity): Entity {
    return {
      key: key && this.#key(key),
      properties: properties.map(({ name, value }) => ({ name, value: this.#value(value) })),
    };
  }

  #value(wire: Bytes): Bytes {
    const value = splitValue(wire);
    if (value.type === Type.key) value.content = this.#key(value.content);
    else if (value.type === Type.array) value.content = joinArray(splitArray(value.content).map((v) => this.#value(v)));
    else if (value.type === Type.entity) {
      const { key, properties } = this.#entity(splitEntity(value.content));
      value.content = joinEntity(key, properties);
    } else return wire;
    return joinValue(value);
  }

  #key(wire: Bytes): Bytes {
    const { moved, isInTarget } = this.#partition(partitionIn(wire));
    let path = "";
    const reader = new WireReader(wire);
    for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
      if (tag !== ELEMENT) reader.skip(tag);
      else {
        const element = reader.bytes();
        if (isInTarget) this.#noteId(element);
        path += bytesField(ELEMENT, element);
      }
    }
    return path === "" ? wire : bytesField(PARTITION, moved) + path;
  }

  #partition(wire: Bytes): MovedPartition {
    if (this.#latest?.wire === wire) return this.#latest;
    const { from, to } = this;
    const { project, database } = databaseIn(wire);
    if (project !== from.project && project !== "") return (this.#latest = { wire, moved: wire, isInTarget: false });
    // A key that names no project means its entity's, and then its database too.
    const isInTarget = database === from.database || (project === "" && database === "");
    const moved =
      bytesField(PROJECT, to.project) +
      bytesField(DATABASE, isInTarget ? to.database : fieldOf(wire, DATABASE)) +
      bytesField(NAMESPACE, fieldOf(wire, NAMESPACE));
    return (this.#latest = { wire, moved, isInTarget });
  }

  #noteId(element: Bytes): void {
    const reader = new WireReader(element);
    for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
      const id = tag === ID ? reader.number() : (reader.skip(tag), 0);
      if (id > 0 && id <= Number.MAX_SAFE_INTEGER) this.#ids.push(id);
    }
  }
}
