export { counter, type Counter } from "../models/counter.js";
export type { KeySpec, ModelOptions } from "../models/definition.js";
export {
  AfterCommitError,
  type Issue,
  MisfitError,
  UniqueError,
  UnknownOutcomeError,
  ValidationError,
} from "../models/errors.js";
export { gql } from "../models/gql.js";
export { type AnyKey, Key, type KeyId } from "../models/key.js";
export type {
  AnyModel,
  Entity,
  GetOptions,
  Hooks,
  Included,
  Input,
  KeyOf,
  Model,
  Projected,
  Query,
  Shape,
} from "../models/model-types.js";
export { family, model } from "../models/model.js";
export type { Operator, Page, QueryOf } from "../models/query/query-types.js";
export type { AnyValue } from "../models/schema/any.js";
export type { Field } from "../models/schema/field-types.js";
export { type Json, p } from "../models/schema/p.js";
export type { GeoPoint, UserAccount } from "../models/schema/scalars.js";
export { withNamespace } from "../models/scope.js";
export type { RunOptions } from "../models/session/run-session.js";
export { tokenize } from "../models/tokens.js";
export {
  afterCommit,
  inTransaction,
  outsideTransaction,
  transaction,
  type TransactionOptions,
} from "../models/transaction.js";
export { SetupError, type Status, StatusError } from "../protocol/status.js";
export { type Database, open } from "./database.js";
export type { EmbeddedOptions, OpenOptions, RemoteOptions, SharedCacheOptions } from "./options.js";
export {
  type Advice,
  type Cost,
  expressMiddleware,
  honoMiddleware,
  httpMiddleware,
  measure,
  type Measurement,
  type MiddlewareOptions,
  type Operations,
  type RequestTrace,
  type Step,
} from "./tracing.js";
export {
  enqueueRequest,
  type EnqueueOptions,
  type RequestOptions,
  type Retry,
  task,
  type TaskHandle,
  type TaskSettings,
} from "../models/tasks.js";
export { PermanentTaskError, type TaskContext } from "../models/tasks/handlers.js";
export { type TaskRequest, verifyTaskRequest } from "../tasks/delivery/signature.js";
export type { DatabaseTasks, TaskInfo } from "./tasks.js";
