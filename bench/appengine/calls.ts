// Calls of App Engine's API, each beside the call of v1 that does the same work, or that the app would make in its place.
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
import * as memcache from "../../src/protocol/generated/own/appengine/memcache_pb.js";
import * as taskqueue from "../../src/protocol/generated/own/appengine/taskqueue_pb.js";
import { PROJECT, type Client } from "../client/client.js";
import { PROTOBUF } from "../client/codec.js";
import type { HttpConnection } from "../client/http.js";
import { Refusal } from "../failure.js";
import { committing, upsert } from "../load/data.js";
import type { Operation } from "../load/workload.js";
import type { Dataset } from "../model/dataset.js";
import { entitiesIn, expectEntities, expectLookup, expectSame } from "../model/expect.js";
import { bodyOf, entityOf, itemOf, keyOf, KIND, PARTITION, valueOf, type Item } from "../model/item.js";
import { queryOf, type Question } from "../model/query.js";

const APP = `s~${PROJECT}`;

const wire = <D extends DescMessage>(schema: D, message: MessageInitShape<D>): Bytes =>
  toBytes(PROTOBUF.encode(schema, message));
const entityIn = (proto: Uint8Array): Entity =>
  PROTOBUF.decode(EntitySchema, toBuffer(fromLegacyEntity(toBytes(proto))));
const protoOf = (item: Item): Buffer =>
  toBuffer(toLegacyEntity(wire(EntitySchema, entityOf(item)), { appOf: () => APP }));
const cacheKeyOf = ({ id }: Item): Buffer => Buffer.from(`item/${id}`);
/** Another version of one of a few items, so that every write changes its entity. */
const versionOf = ({ id }: Item): Item => itemOf((id % 61) + 1, id);

/** Makes a call of App Engine's API and its counterpart, for some items. */
export type Pair = (items: readonly Item[]) => [own: Operation, v1: Operation];

export class Calls {
  constructor(
    private readonly connection: HttpConnection,
    private readonly client: Client,
    private readonly dataset: Dataset,
  ) {}

  readonly get: Pair = (items) => {
    const key = items.map(({ id }) => toBuffer(toReference(wire(KeySchema, keyOf(id)), APP)));
    const own = this.#calling(["datastore_v3.Get", v3.GetRequestSchema, v3.GetResponseSchema], { key }, ({ result }) =>
      expectEntities(
        result.map(({ entity }) => entityIn(entity)),
        items.map((item) => entityOf(item)),
      ),
    );
    return [own, this.#lookingUp(items)];
  };

  readonly query: Pair = ([item]) => {
    const { category } = item!;
    const question: Question = { where: [["category", "=", category]], limit: 20 };
    const value = wire(ValueSchema, valueOf("category", category));
    const filter = [
      { op: v3.Query_Operator.EQUAL, property: [toBuffer(toLegacyProperty({ name: "category", value }))] },
    ];
    const query = { app: APP, namespace: PARTITION.namespaceId, kind: KIND, filter, limit: 20 };
    const request = this.client.encode("runQuery", {
      partitionId: PARTITION,
      queryType: { case: "query", value: queryOf(question) },
    });
    return [
      this.#calling(["datastore_v3.RunQuery", v3.QuerySchema, v3.QueryResultSchema], query, ({ result }) =>
        this.dataset.check(question, result.map(entityIn)),
      ),
      async () => {
        const reply = await this.client.send(request);
        return () => this.dataset.check(question, entitiesIn(reply.decode().batch?.entityResults ?? []));
      },
    ];
  };

  readonly put: Pair = (items) => {
    const entity = items.map(versionOf).map(protoOf);
    const own = this.#calling(["datastore_v3.Put", v3.PutRequestSchema, v3.PutResponseSchema], { entity }, ({ key }) =>
      expectSame("The number of keys", key.length, items.length),
    );
    return [own, this.#committing(items)];
  };

  /** It caches whole entities, as ndb does. */
  readonly cacheSet: Pair = (items) => {
    const item = items.map((item) => ({ key: cacheKeyOf(item), value: protoOf(item) }));
    const own = this.#calling(
      ["memcache.Set", memcache.SetRequestSchema, memcache.SetResponseSchema],
      { item },
      ({ status }) =>
        expectSame(
          "The items stored",
          status.filter((code) => code === memcache.SetResponse_Status.STORED).length,
          items.length,
        ),
    );
    return [own, this.#committing(items)];
  };

  /** The items have to be cached. */
  readonly cacheGet: Pair = (items) => {
    const key = items.map(cacheKeyOf);
    const own = this.#calling(
      ["memcache.Get", memcache.GetRequestSchema, memcache.GetResponseSchema],
      { key },
      ({ item }) =>
        expectEntities(
          item.map(({ value }) => entityIn(value)),
          items.map((item) => entityOf(item)),
        ),
    );
    return [own, this.#lookingUp(items)];
  };

  /** The server has no target, so the tasks wait. */
  readonly addTasks: Pair = (items) => {
    const task = items.map((item) => ({
      queue: "default",
      url: "/work",
      etaUsec: 0n,
      body: Buffer.from(bodyOf(item)),
    }));
    const method = ["taskqueue.BulkAdd", taskqueue.BulkAddRequestSchema, taskqueue.BulkAddResponseSchema] as const;
    const own = this.#calling(method, { task }, ({ result }) =>
      expectSame("The tasks added", result.filter(({ code }) => code === taskqueue.ErrorCode.OK).length, items.length),
    );
    return [own, this.#committing(items)];
  };

  #lookingUp(items: readonly Item[]): Operation {
    const request = this.client.encode("lookup", { keys: items.map(({ id }) => keyOf(id)) });
    return async () => {
      const reply = await this.client.send(request);
      return () =>
        expectLookup(
          reply.decode(),
          items.map((item) => entityOf(item)),
        );
    };
  }

  #committing(items: readonly Item[]): Operation {
    return committing(
      this.client,
      items.map((item) => upsert(entityOf(versionOf(item)))),
    );
  }

  #calling<In extends DescMessage, Out extends DescMessage>(
    [name, input, output]: readonly [string, In, Out],
    message: MessageInitShape<In>,
    check: (response: MessageShape<Out>) => void,
  ): Operation {
    const [service, method] = name.split(".");
    const request = PROTOBUF.encode(input, message);
    // The ticket names no request, since the calls that it is compared with belong to none either.
    const body = PROTOBUF.encode(RequestSchema, { service, method, request, ticket: `kindred/${PROJECT}/` });
    return async () => {
      const chunks = await this.connection.post("/rpc_http", body);
      return () => {
        const { response, applicationError, rpcError } = PROTOBUF.decode(ResponseSchema, Buffer.concat(chunks));
        const failure = applicationError ?? rpcError;
        if (failure) throw new Refusal(`code ${failure.code}`, failure.detail);
        check(PROTOBUF.decode(output, Buffer.from(response)));
      };
    };
  }
}
