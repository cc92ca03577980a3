// An option that is misspelt, or that the other kind of database takes, would be passed over without a word.
import { SetupError } from "../protocol/status.js";
import type { EmbeddedOptions, RemoteOptions } from "./options.js";

type Place = "both" | "embedded" | "remote";

/** The compiler keeps this whole. */
const PLACES: Record<keyof EmbeddedOptions | keyof RemoteOptions | "manualTasks", Place> = {
  ...at("both", "project", "database", "namespace", "cache", "log"),
  ...at("both", "queueFile", "cronFile", "taskTarget", "taskAllowHost", "taskSecretFile", "runTasks"),
  ...at("remote", "host", "token", "caFile", "credentials", "timeoutSeconds"),
  ...at("embedded", "store", "mode", "concurrencyMode", "consistency", "consistencySeed", "autoIdPolicy", "clock"),
  ...at("embedded", "lockTimeout", "maxTransactions", "transactionIdleTimeout", "historySeconds", "historyMib"),
  ...at("embedded", "indexFile", "requireIndexes", "traceMib", "traceValues", "manualTasks"),
  ...at("embedded", "listen", "hostPort", "tokenFile", "tlsCert", "tlsKey", "allowAnonymous", "allowReset"),
  ...at("embedded", "importData", "exportOnExit", "exportName", "transferDir", "memcache", "memcacheMib"),
  ...at("embedded", "maxCalls", "maxRequestMib", "maxInflightMib", "drainSeconds"),
};

const GOOGLE_NAMES = new Map(Object.entries({ projectId: "project", databaseId: "database", apiEndpoint: "host" }));

function at<Name extends string>(place: Place, ...names: Name[]): Record<Name, Place> {
  return Object.fromEntries(names.map((name) => [name, place])) as Record<Name, Place>;
}

export function checkNames(options: EmbeddedOptions | RemoteOptions): void {
  const isEmbedded = options.store !== undefined;
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(PLACES, name)) {
      const ours = GOOGLE_NAMES.get(name);
      throw new SetupError(`open() has no option ${name}.${ours ? ` Call it ${ours}.` : ""}`);
    }
    const place = PLACES[name as keyof typeof PLACES];
    if (place === "remote" && isEmbedded) throw new SetupError(`open() takes a store or a ${name}, not both.`);
    if (place === "embedded" && !isEmbedded) {
      throw new SetupError(`${name} is an option of a store in this process. A server takes it when it starts.`);
    }
  }
}
