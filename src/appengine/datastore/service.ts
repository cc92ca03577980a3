import {
  AllocateIdsRequestSchema,
  BeginTransactionRequestSchema,
  CursorSchema,
  DeleteRequestSchema,
  GetIndicesRequestSchema,
  GetRequestSchema,
  NextRequestSchema,
  PutRequestSchema,
  QuerySchema,
  TransactionSchema,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { method, type ApiService } from "../method.js";
import type { Backend } from "./backend.js";
import { datastoreCodeOf } from "./errors.js";
import { get } from "./get.js";
import { allocateIds } from "./ids.js";
import { getIndices } from "./indexes.js";
import { firstStep, nextStep, runStep } from "./queries.js";
import type { Transactions } from "./transactions.js";
import { put, remove } from "./writes.js";

export function datastoreService(backend: Backend, transactions: Transactions): ApiService {
  return {
    codeOf: datastoreCodeOf,
    methods: {
      Get: method(GetRequestSchema, (request, { call }) => get(backend, transactions, request, call)),
      Put: method(PutRequestSchema, (request, { call }) => put(backend, transactions, request, call)),
      Delete: method(DeleteRequestSchema, (request, { call }) => remove(backend, transactions, request, call)),
      RunQuery: method(QuerySchema, (query, { call }) => runStep(backend, transactions, firstStep(query), call)),
      Next: method(NextRequestSchema, (request, { call }) => runStep(backend, transactions, nextStep(request), call)),
      // A query holds nothing that could be freed.
      DeleteCursor: method(CursorSchema, () => Promise.resolve("")),
      BeginTransaction: method(BeginTransactionRequestSchema, (request, { call }) => transactions.begin(request, call)),
      Commit: method(TransactionSchema, (request, { call }) => transactions.commit(request, call)),
      Rollback: method(TransactionSchema, (request, { call }) => transactions.rollback(request, call)),
      AllocateIds: method(AllocateIdsRequestSchema, (request, caller) => allocateIds(backend, request, caller)),
      GetIndices: method(GetIndicesRequestSchema, (request) => getIndices(backend, request)),
    },
  };
}
