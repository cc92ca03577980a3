// An option that is misspelt would be passed over without a word.
import { SetupError } from "../protocol/status.js";
import type { InstanceOptions } from "./instance.js";
import type { ServerOptions } from "./options.js";

/** Gives each name the same value, in a type by which the compiler can tell that a table is whole. */
export function each<Name extends string, const Value>(value: Value, ...names: Name[]): Record<Name, Value> {
  return Object.fromEntries(names.map((name) => [name, value])) as Record<Name, Value>;
}

/** Those of `both` also mean something to a client of a server. */
export const SERVER_OPTIONS: Record<keyof ServerOptions | keyof InstanceOptions, "both" | "embedded"> = {
  ...each("both", "project", "log", "queueFile", "cronFile", "taskTarget", "taskAllowHost", "taskSecretFile"),
  ...each("embedded", "store", "mode", "concurrencyMode", "consistency", "consistencySeed", "autoIdPolicy", "clock"),
  ...each("embedded", "lockTimeout", "maxTransactions", "transactionIdleTimeout", "historySeconds", "historyMib"),
  ...each("embedded", "indexFile", "requireIndexes", "emulatorQuirks", "traceMib", "traceValues", "manualTasks"),
  ...each("embedded", "hostPort", "tokenFile", "tlsCert", "tlsKey", "allowAnonymous", "allowReset"),
  ...each("embedded", "importData", "exportOnExit", "exportName", "transferDir", "memcache", "memcacheMib"),
  ...each("embedded", "maxConnections", "maxCalls", "maxRequestMib", "maxInflightMib", "drainSeconds"),
};

/** What Google's clients and other servers call things. */
const SYNONYMS = new Map(
  Object.entries({
    projectId: "project",
    databaseId: "database",
    apiEndpoint: "host",
    host: "hostPort",
    port: "hostPort",
    dataDir: "store",
  }),
);

/** Gives the names of the options that have a value. Throws a SetupError unless all are in the table. */
export function namesIn<Name extends string>(options: object, table: Record<Name, unknown>, taker: string): Name[] {
  const names = Object.keys(options).filter((name) => Reflect.get(options, name) !== undefined);
  const stray = names.find((name) => !Object.hasOwn(table, name));
  if (stray === undefined) return names as Name[];
  const ours = SYNONYMS.get(stray) ?? "";
  throw new SetupError(`${taker} has no option ${stray}.${Object.hasOwn(table, ours) ? ` Call it ${ours}.` : ""}`);
}
