// Every table in a store, with its rows. This is the stored format: a change to one needs a new FORMAT_VERSION.
//
//   table                          key                            value
//   !meta                          a name                         the format version, the catalogue's generation
//   !catalogue                     scope, kind                    its indexes, as JSON
//   !builds                        index id                       how far its build has come
//   !used                          index id                       the suffix lengths that queries have used, as JSON
//   !operations                    project, operation id          an admin operation, as JSON
//   !transfers                     project, operation id          an export or import, as JSON
//   #seeded                        project                        the --import-data path that it was seeded from
//   #history                       (empty); "horizon"             the ledger, as JSON; the earliest time held
//   #ids                           database, id policy            its counter
//   #reserved                      database, id                   (empty)
//   #leases                        database                       the epoch of its id leases    } on shared
//   #transactions                  transaction id                 its state and reads, as JSON  } stores
//   #locks                         address, or * partition kind   its holders, as JSON          } only
//   <partition> e                  path                           the entity's record
//   <partition> k <kind>           path                           (empty)
//   <partition> p <kind> <name>    value, path                    flags
//   <partition> c <index id>       [ancestor], values, path       flags
//   <partition> o <index id>       path                           (empty): an entity with too many rows for the index
//   <partition> g                  root path                      when the group last changed, in classic mode
//   <partition> v                  path, 0x00, time               the record that was replaced at that time
//   ~ <partition> <kind>           time                           the paths that changed at that time
//
// A partition's id begins with a letter or digit, so its tables lie together, between `#` and `~`.
import { decodeText, encodeText } from "../data/ordering.js";
import type { Partition } from "../data/partition.js";
import { decodeUtf8, encodeUtf8, type Bytes } from "../protocol/bytes.js";

export const FORMAT_VERSION = 1;

export const META_TABLE = "!meta";
export const CATALOGUE_TABLE = "!catalogue";
export const BUILDS_TABLE = "!builds";
export const USED_TABLE = "!used";

/** A reset clears the tables from this name on. */
export const FIRST_DATA_TABLE = "#";
export const HISTORY_TABLE = "#history";
export const IDS_TABLE = "#ids";
export const RESERVED_IDS_TABLE = "#reserved";
export const LEASES_TABLE = "#leases";
export const TRANSACTIONS_TABLE = "#transactions";
export const LOCKS_TABLE = "#locks";

export const FIRST_PARTITION_TABLE = "0";
export const CHANGE_TABLES = "~";

const text = (name: string): Bytes => encodeText(encodeUtf8(name));

export const entityTable = (partition: Partition): Bytes => `${partition.id}e`;
export const groupTable = (partition: Partition): Bytes => `${partition.id}g`;
export const replacedTable = (partition: Partition): Bytes => `${partition.id}v`;

// A plural names the prefix that such tables share.
export const kindTables = (partition: Partition): Bytes => `${partition.id}k`;
export const kindTable = (partition: Partition, kind: string): Bytes => kindTables(partition) + text(kind);

export const propertyTables = (partition: Partition, kind: string): Bytes => `${partition.id}p${text(kind)}`;
export const propertyTable = (partition: Partition, kind: string, name: string): Bytes =>
  propertyTables(partition, kind) + text(name);

export const compositeTable = (partition: Partition, id: string): Bytes => `${partition.id}c${text(id)}`;
export const overflowTable = (partition: Partition, id: string): Bytes => `${partition.id}o${text(id)}`;

export const changeTables = (partition: Partition): Bytes => CHANGE_TABLES + partition.id;
export const changeTable = (partition: Partition, kind: string): Bytes => changeTables(partition) + text(kind);

/** What the name of one of a partition's index tables says. Nothing for its other tables. */
export function parseIndexTable(
  partition: Partition,
  table: Bytes,
):
  | { type: "kind"; kind: string }
  | { type: "property"; kind: string; name: string }
  | { type: "composite" | "overflow"; id: string }
  | undefined {
  const [first, end] = decodeText(table, partition.id.length + 1);
  switch (table[partition.id.length]) {
    case "k":
      return { type: "kind", kind: decodeUtf8(first) };
    case "p":
      return { type: "property", kind: decodeUtf8(first), name: decodeUtf8(decodeText(table, end)[0]) };
    case "c":
      return { type: "composite", id: first };
    case "o":
      return { type: "overflow", id: first };
    default:
      return undefined;
  }
}
