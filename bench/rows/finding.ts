import type { Entity, PartitionId } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Client, Request } from "../client/client.js";
import type { Operation } from "../load/workload.js";
import { entitiesIn, expectEntities } from "../model/expect.js";
import { idIn, PARTITION, type Value } from "../model/item.js";
import { allEqual } from "../model/query.js";
import { PAGE } from "./queries.js";

type Equalities = Readonly<Record<string, Value>>;

export function findRequest(
  client: Client,
  kind: string,
  equalities: Equalities,
  partitionId: PartitionId = PARTITION,
): Request<"runQuery"> {
  const value = { kind: [{ name: kind }], filter: allEqual(equalities), limit: PAGE };
  return client.encode("runQuery", { partitionId, queryType: { case: "query", value } });
}

/** A query of equalities on any kind. No more than a page may match, and `expected` is those in order of id. */
export function finding(client: Client, kind: string, equalities: Equalities, expected: readonly Entity[]): Operation {
  const request = findRequest(client, kind, equalities, expected[0]?.key?.partitionId);
  return async () => {
    const reply = await client.send(request);
    return () => {
      const found = entitiesIn(reply.decode().batch?.entityResults ?? []);
      expectEntities(
        found.sort((a, b) => idIn(a.key) - idIn(b.key)),
        expected,
      );
    };
  };
}
