import { decodeUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { bytesField, bytesTag, WireReader } from "../protocol/wire.js";
import { quote } from "./names.js";
import { TEXT_END } from "./ordering.js";

const PROJECT = bytesTag(2);
const DATABASE = bytesTag(3);
const NAMESPACE = bytesTag(4);

const PROJECT_ID = /^(?:[a-z\d][a-z\d.-]{0,99}:)?[a-z\d][a-z\d-]{0,99}$/;
const DATABASE_ID = /^[\w-]{0,100}$/;
const NAMESPACE_ID = /^[\w.-]{0,100}$/;

/** One namespace of one database of one project. */
export class Partition {
  /** The three ids in the ordered encoding. It begins with the database's `id`. */
  readonly id: Bytes;
  /** The encoded PartitionId. */
  readonly wire: Bytes;

  constructor(
    readonly projectId: string,
    readonly databaseId: string,
    readonly namespaceId: string,
  ) {
    if (!PROJECT_ID.test(projectId)) throw invalidArgument(`${quote(projectId)} is an invalid project id.`);
    if (!DATABASE_ID.test(databaseId)) {
      throw invalidArgument(`${quote(databaseId)} is an invalid database id. The default database's id is empty.`);
    }
    if (!NAMESPACE_ID.test(namespaceId)) throw invalidArgument(`Illegal string ${quote(namespaceId)} in namespace id.`);
    this.id = [projectId, databaseId, namespaceId, ""].join(TEXT_END);
    this.wire = [
      bytesField(PROJECT, projectId),
      databaseId && bytesField(DATABASE, databaseId),
      namespaceId && bytesField(NAMESPACE, namespaceId),
    ].join("");
  }

  /** The partition whose `id` begins `encoded`. */
  static decode(encoded: Bytes): Partition {
    const [projectId = "", databaseId = "", namespaceId = ""] = encoded.split(TEXT_END, 3);
    return new Partition(projectId, databaseId, namespaceId);
  }
}

/** The project and database that a request names. It fills in what the request's keys leave out. */
export class Database {
  static #latest: Database | undefined;

  /** The two ids in the ordered encoding. */
  readonly id: Bytes;
  // A request's keys nearly always share a partition, and so do those of the next request.
  #latestWire: Bytes = "";
  #latestPartition: Partition;

  private constructor(
    readonly projectId: string,
    readonly databaseId: string,
  ) {
    if (projectId === "") throw invalidArgument("The request has no project id.");
    this.#latestPartition = new Partition(projectId, databaseId, "");
    this.id = [projectId, databaseId, ""].join(TEXT_END);
  }

  static of(projectId: string, databaseId: string): Database {
    const latest = Database.#latest;
    if (latest?.projectId === projectId && latest.databaseId === databaseId) return latest;
    return (Database.#latest = new Database(projectId, databaseId));
  }

  /** Completes a partition. One that names no project is taken to mean this database, unless it names another. */
  partition(projectId: string, databaseId: string, namespaceId: string): Partition {
    const project = projectId || this.projectId;
    const database = databaseId || (projectId ? "" : this.databaseId);
    const latest = this.#latestPartition;
    const isLatest =
      latest.projectId === project && latest.databaseId === database && latest.namespaceId === namespaceId;
    return isLatest ? latest : new Partition(project, database, namespaceId);
  }

  /** Completes an encoded PartitionId. */
  readPartition(wire: Bytes): Partition {
    if (wire === this.#latestWire) return this.#latestPartition;
    let [projectId, databaseId, namespaceId] = ["", "", ""];
    const reader = new WireReader(wire);
    for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
      if (tag === PROJECT) projectId = decodeUtf8(reader.bytes());
      else if (tag === DATABASE) databaseId = decodeUtf8(reader.bytes());
      else if (tag === NAMESPACE) namespaceId = decodeUtf8(reader.bytes());
      else reader.skip(tag);
    }
    this.#latestPartition = this.partition(projectId, databaseId, namespaceId);
    this.#latestWire = wire;
    return this.#latestPartition;
  }

  checkHolds(partition: Partition): void {
    if (partition.projectId === this.projectId && partition.databaseId === this.databaseId) return;
    const name = ({ projectId, databaseId }: Partition | Database): string =>
      `project "${projectId}", database "${databaseId}"`;
    throw invalidArgument(`mismatched databases within request: ${name(this)} vs. ${name(partition)}`);
  }
}
