import { SetupError } from "../protocol/status.js";
import { each, namesIn, SERVER_OPTIONS } from "../server/option-names.js";
import type { EmbeddedOptions, RemoteOptions } from "./options.js";

/** The compiler keeps this whole. */
const PLACES: Record<keyof EmbeddedOptions | keyof RemoteOptions | "manualTasks", "both" | "embedded" | "remote"> = {
  ...SERVER_OPTIONS,
  ...each("both", "database", "namespace", "cache", "runTasks"),
  ...each("embedded", "listen"),
  ...each("remote", "host", "token", "caFile", "credentials", "timeoutSeconds"),
};

/** Refuses an option that is misspelt, or that the other kind of database takes. */
export function checkNames(options: EmbeddedOptions | RemoteOptions): void {
  const isEmbedded = options.store !== undefined;
  for (const name of namesIn(options, PLACES, "open()")) {
    const place = PLACES[name];
    if (place === "remote" && isEmbedded) throw new SetupError(`open() takes a store or a ${name}, not both.`);
    if (place === "embedded" && !isEmbedded) {
      throw new SetupError(`${name} is an option of a store in this process. A server takes it when it starts.`);
    }
  }
}
