import { EmptySchema } from "../../protocol/generated/own/appengine/envelope_pb.js";
import {
  BatchIncrementRequestSchema,
  BatchIncrementResponseSchema,
  DeleteRequestSchema,
  DeleteResponseSchema,
  ErrorCode,
  GetRequestSchema,
  IncrementRequestSchema,
  IncrementResponse_Status as Status,
  IncrementResponseSchema,
  SetRequestSchema,
  SetResponseSchema,
  StatsResponseSchema,
} from "../../protocol/generated/own/appengine/memcache_pb.js";
import { ApplicationError, encode, method, type ApiService } from "../method.js";
import type { Memcache } from "./memcache.js";

export function memcacheService(cacheOf: (project: string) => Memcache): ApiService {
  return {
    codeOf: ({ status }) => (status === "UNAVAILABLE" ? ErrorCode.UNAVAILABLE : ErrorCode.UNSPECIFIED_ERROR),
    methods: {
      Get: method(GetRequestSchema, async (request, { project, span }) => {
        span.count = request.key.length;
        const hits = await cacheOf(project).get(request);
        span.found = hits.length;
        return hits.join("");
      }),
      Set: method(SetRequestSchema, async (request, { project, span }) => {
        span.count = request.item.length;
        return encode(SetResponseSchema, { status: await cacheOf(project).set(request) });
      }),
      Delete: method(DeleteRequestSchema, async (request, { project, span }) => {
        span.count = request.item.length;
        return encode(DeleteResponseSchema, { status: await cacheOf(project).delete(request) });
      }),
      Increment: method(IncrementRequestSchema, async (request, { project, span }) => {
        span.count = 1;
        const value = await cacheOf(project).increment(request.namespace, request);
        if (value === "not a number")
          throw new ApplicationError(ErrorCode.INVALID_VALUE, "The value is not a counter.");
        return encode(IncrementResponseSchema, value === "missing" ? {} : { value });
      }),
      BatchIncrement: method(BatchIncrementRequestSchema, async ({ namespace, item }, { project, span }) => {
        span.count = item.length;
        const values = await Promise.all(item.map((request) => cacheOf(project).increment(namespace, request)));
        return encode(BatchIncrementResponseSchema, {
          item: values.map((value) =>
            typeof value === "bigint" ? { value, status: Status.OK } : { status: Status.NOT_CHANGED },
          ),
        });
      }),
      FlushAll: method(EmptySchema, async (_, { project, span }) => {
        span.count = 0;
        await cacheOf(project).flush();
        return "";
      }),
      Stats: method(EmptySchema, async (_, { project, span }) => {
        span.count = 0;
        return encode(StatsResponseSchema, { stats: await cacheOf(project).statistics() });
      }),
    },
  };
}
