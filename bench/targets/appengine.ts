import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { fromLegacyEntity, toLegacyEntity, toLegacyProperty } from "../../src/legacy/entity.js";
import { toReference } from "../../src/legacy/key.js";
import { toBuffer, toBytes, type Bytes } from "../../src/protocol/bytes.js";
import {
  EntitySchema,
  KeySchema,
  ValueSchema,
  type Entity,
} from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import * as v3 from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { RequestSchema, ResponseSchema } from "../../src/protocol/generated/own/appengine/envelope_pb.js";
import { messageOf, SetupError } from "../../src/protocol/status.js";
import { PROJECT, type Client } from "../client/client.js";
import { PROTOBUF } from "../client/codec.js";
import { HttpConnection } from "../client/http.js";
import { Refusal } from "../failure.js";
import { committing, putItems, upsert } from "../load/data.js";
import { sharing, type Operation } from "../load/workload.js";
import { Dataset } from "../model/dataset.js";
import { entitiesIn, expectEntities, expectLookup, expectSame } from "../model/expect.js";
import { entityOf, itemOf, keyOf, KIND, PARTITION, valueOf, type Item } from "../model/item.js";
import { queryOf, type Question } from "../model/query.js";
import { times } from "../model/random.js";
import { kindred } from "../servers/contenders.js";
import { withServers } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

const APP = `s~${PROJECT}`;
const VARIANTS = 256;

const pathOf = (relative: string): string => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const wire = <D extends DescMessage>(schema: D, message: MessageInitShape<D>): Bytes =>
  toBytes(PROTOBUF.encode(schema, message));
const entityIn = (proto: Uint8Array): Entity =>
  PROTOBUF.decode(EntitySchema, toBuffer(fromLegacyEntity(toBytes(proto))));

function calling<In extends DescMessage, Out extends DescMessage>(
  connection: HttpConnection,
  [method, input, output]: [string, In, Out],
  message: MessageInitShape<In>,
  check: (response: MessageShape<Out>) => void,
): Operation {
  const request = PROTOBUF.encode(input, message);
  // An empty ticket, since the calls that it is compared with belong to no request either.
  const body = PROTOBUF.encode(RequestSchema, { service: "datastore_v3", method, request, ticket: "" });
  return async () => {
    const chunks = await connection.post("/rpc_http", body);
    return () => {
      const { response, applicationError, rpcError } = PROTOBUF.decode(ResponseSchema, Buffer.concat(chunks));
      const failure = applicationError ?? rpcError;
      if (failure) throw new Refusal(`code ${failure.code}`, failure.detail);
      check(PROTOBUF.decode(output, Buffer.from(response)));
    };
  };
}

/** For each kind of call, the same work through App Engine's API and through v1. */
function pairsOf(connection: HttpConnection, client: Client, dataset: Dataset) {
  return {
    get(item: Item): [Operation, Operation] {
      const key = [toBuffer(toReference(wire(KeySchema, keyOf(item.id)), APP))];
      const request = client.encode("lookup", { keys: [keyOf(item.id)] });
      return [
        calling(connection, ["Get", v3.GetRequestSchema, v3.GetResponseSchema], { key }, ({ result }) =>
          expectEntities([entityIn(result[0]!.entity)], [entityOf(item)]),
        ),
        async () => {
          const reply = await client.send(request);
          return () => expectLookup(reply.decode(), [entityOf(item)]);
        },
      ];
    },
    query({ category }: Item): [Operation, Operation] {
      const question: Question = { where: [["category", "=", category]], limit: 20 };
      const value = wire(ValueSchema, valueOf("category", category));
      const filter = [
        { op: v3.Query_Operator.EQUAL, property: [toBuffer(toLegacyProperty({ name: "category", value }))] },
      ];
      const query = { app: APP, namespace: PARTITION.namespaceId, kind: KIND, filter, limit: 20 };
      const request = client.encode("runQuery", {
        partitionId: PARTITION,
        queryType: { case: "query", value: queryOf(question) },
      });
      return [
        calling(connection, ["RunQuery", v3.QuerySchema, v3.QueryResultSchema], query, ({ result }) =>
          dataset.check(question, result.map(entityIn)),
        ),
        async () => {
          const reply = await client.send(request);
          return () => dataset.check(question, entitiesIn(reply.decode().batch?.entityResults ?? []));
        },
      ];
    },
    /** Several versions of each of a few items, so that every put changes its entity. */
    put({ id }: Item): [Operation, Operation] {
      const written = entityOf(itemOf((id % 61) + 1, id));
      const entity = [toBuffer(toLegacyEntity(wire(EntitySchema, written), { appOf: () => APP }))];
      return [
        calling(connection, ["Put", v3.PutRequestSchema, v3.PutResponseSchema], { entity }, ({ key }) =>
          expectSame("The number of keys", key.length, 1),
        ),
        committing(client, [upsert(written)]),
      ];
    },
  };
}

export async function* appengine(settings: Settings): AsyncIterable<Finding> {
  const dataset = new Dataset(settings.entities[0]!);
  for (const store of settings.stores) {
    yield* await withServers("protobuf", async (start) => {
      const server = await start(kindred(store, settings));
      await putItems(server.client, dataset.items);
      const connection = new HttpConnection(server.hostPort, "application/octet-stream");
      const findings: Finding[] = [];
      try {
        for (const [name, pairOf] of Object.entries(pairsOf(connection, server.client, dataset))) {
          const pairs = times(VARIANTS, (i) => pairOf(dataset.items[i % dataset.size]!));
          const entrant = (side: 0 | 1) => ({
            server,
            prepare: () =>
              sharing(
                pairs.map((pair) => pair[side]),
                1,
              ),
          });
          const [own, v1] = await comparePair(entrant(0), entrant(1), settings);
          const figures = [
            ["/rpc_http p50", own.p50Ms * 1000, "µs"],
            ["v1 p50", v1.p50Ms * 1000, "µs"],
            ["/rpc_http CPU", own.serverCpuUs, "µs"],
            ["v1 CPU", v1.serverCpuUs, "µs"],
          ] as const;
          findings.push(judge(`${store}, ${name}`, figures, "at most", 1.3));
        }
      } finally {
        connection.close();
      }
      return findings;
    });
  }
}

/** Uses the Python that `npm run test:clients` installs. */
export async function* appenginePython({ entities, seconds, rounds }: Settings): AsyncIterable<Finding> {
  const python = pathOf("node_modules/.cache/kindred-clients/venv/bin/python");
  const script = [python, "-B", pathOf("clients/appengine/time_query.py"), `${entities[0]}`, `${seconds * rounds}`];
  const command = [pathOf("dist/kindred.js"), "exec", "--appengine", "--", ...script];
  const { stdout } = await promisify(execFile)(process.execPath, command).catch((error: unknown) => {
    throw new SetupError(`Cannot time the query from Python. Has npm run test:clients run? ${messageOf(error)}`);
  });
  const [stub, own] = stdout.split(" ").map(Number);
  const figures = [
    ["Google's stub", stub, "ms"],
    ["Kindred", own, "ms"],
  ] as const;
  yield judge("memory", figures, "at least", 20);
}
