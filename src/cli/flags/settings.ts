// Reduces a command line, in any mix of Kindred's flags and Google's, to the options of one server.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { SetupError } from "../../protocol/status.js";
import { joinHostPort } from "../../server/address.js";
import { requiresIndexes, type ServerOptions } from "../../server/options.js";
import { isShared, storeName } from "../../store/location.js";
import { log } from "../output.js";
import { DEFAULT_FOLDER, type Defaults, type ServerFlags } from "./server-flags.js";

export interface Settings {
  readonly options: ServerOptions & { readonly store: string };
  /** The data folder, as an absolute path. A memory store has one only if `--data-dir` names it. */
  readonly folder: string | undefined;
}

/** Throws a `SetupError` if the flags contradict each other or ask for what Kindred does not do. */
export function settle(flags: ServerFlags, defaults: Defaults): Settings {
  checkMode(flags);
  if (flags.rules !== undefined) log("--rules has no effect: security rules do not apply to the Datastore API.");
  const { store, folder } = storage(flags, defaults);
  return {
    folder,
    options: { ...flags, store, hostPort: hostPort(flags, defaults), indexFile: indexFile(flags, folder), log },
  };
}

/** Takes the flags that ask for each side, or false in place of one that was not given. */
function checkAgreement(subject: string, one: (string | false)[], other: (string | false)[]): void {
  const [first, second] = [one.find(Boolean), other.find(Boolean)];
  if (first && second) throw new SetupError(`${first} and ${second} ask for different ${subject}. Drop one of them.`);
}

/** The engine checks Kindred's own flags against each other. */
function checkMode(flags: ServerFlags): void {
  if (flags.databaseMode === "firestore-native") {
    throw new SetupError(
      "Kindred serves the Datastore API, not Firestore in Native mode. Use --database-mode=datastore-mode.",
    );
  }
  checkAgreement(
    "modes",
    [
      flags.useFirestoreInDatastoreMode === true && "--use-firestore-in-datastore-mode",
      flags.databaseMode === "datastore-mode" && "--database-mode=datastore-mode",
    ],
    [
      flags.mode === "classic" && "--mode classic",
      (flags.consistency ?? 1) < 1 && `--consistency ${flags.consistency}`,
    ],
  );
}

function storage(flags: ServerFlags, defaults: Defaults): { store: string; folder: string | undefined } {
  const location = flags.store === "memory" ? undefined : flags.store;
  checkAgreement(
    "stores",
    [flags.store === "memory" && "--store memory", flags.storeOnDisk === false && "--no-store-on-disk"],
    [location !== undefined && `--store ${storeName(location)}`, flags.storeOnDisk === true && "--store-on-disk"],
  );
  // A URL names no folder. Which URLs it can open is for the store to say.
  if (location && isShared(location)) return { store: location, folder: flags.dataDir && resolve(flags.dataDir) };
  if (location && flags.dataDir && resolve(location) !== resolve(flags.dataDir)) {
    checkAgreement("folders", [`--store ${location}`], [`--data-dir ${flags.dataDir}`]);
  }
  const named = location ?? flags.dataDir;
  if (!isOnDisk(flags, defaults)) return { store: "memory", folder: named && resolve(named) };
  const folder = resolve(named ?? DEFAULT_FOLDER);
  return { store: folder, folder };
}

/** From the flag that says it most directly to the one that only implies it. */
function isOnDisk(flags: ServerFlags, defaults: Defaults): boolean {
  if (flags.store !== undefined) return flags.store !== "memory";
  if (flags.storeOnDisk !== undefined) return flags.storeOnDisk;
  if (flags.testing) return false;
  if (flags.dataDir !== undefined) return true;
  return defaults.onDisk && flags.databaseMode === undefined;
}

function hostPort(flags: ServerFlags, defaults: Defaults): string {
  if (flags.hostPort !== undefined) return flags.hostPort;
  const host = (flags.host ?? defaults.host).replace(/^\[(.*)\]$/, "$1");
  return joinHostPort(host, flags.port ?? defaults.port);
}

function indexFile(flags: ServerFlags, folder: string | undefined): string | undefined {
  // The engine adds to any index file that it is not told to enforce.
  const wouldEdit = !requiresIndexes(flags);
  if (flags.indexFile !== undefined) {
    if (wouldEdit && flags.storeIndexConfigurationOnDisk === false) {
      throw new SetupError(
        "Kindred adds to --index-file, which --store_index_configuration_on_disk=false forbids. " +
          "Drop one of them, or add --require-indexes.",
      );
    }
    return resolve(flags.indexFile);
  }
  if (wouldEdit && !(flags.storeIndexConfigurationOnDisk ?? !flags.testing)) return undefined;
  if (existsSync("index.yaml")) return resolve("index.yaml");
  return folder && join(folder, "WEB-INF", "index.yaml");
}
