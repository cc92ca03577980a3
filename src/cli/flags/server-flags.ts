import { Option } from "commander";
import type { ServerOptions } from "../../server/options.js";
import { memcacheOptions } from "./appengine-flags.js";
import { type GoogleFlags, googleOptions } from "./google-flags.js";
import { operationOptions } from "./operation-flags.js";
import { choiceOption, numberOption, textOption } from "./parsers.js";
import { taskOptions } from "./task-flags.js";
import { traceOptions } from "./trace-flags.js";

/** A command line as it was typed. Kindred's own flags have the names of the server's options. */
export type ServerFlags = Omit<ServerOptions, "log" | "clock"> & GoogleFlags;

/** What a command does where its flags are silent. */
export interface Defaults {
  readonly host: string;
  readonly port: number;
  readonly onDisk: boolean;
}

export const DEFAULT_FOLDER = "./.kindred";

/** The flags of a command that starts a server. None has a default here, so that `settle` can tell what was typed. */
export function serverOptions({ host, port, onDisk }: Defaults): Option[] {
  const groups = {
    "Server:": [
      textOption("--host-port <HOST:PORT>", `where to listen; port 0 picks a free one (default: ${host}:${port})`),
      textOption(
        "--store <memory|DIR|URL>",
        `where the data is kept; URL is postgres://... or mongodb://... (default: ${onDisk ? DEFAULT_FOLDER : "memory"})`,
      ),
      textOption("--project <ID>", "the project that clients are told to use; every project is served"),
    ],
    "Behaviour:": behaviourOptions(),
    "Tasks:": taskOptions(),
    "App Engine:": memcacheOptions(),
    "Traces:": traceOptions(),
    "Operations:": operationOptions(),
    "Access:": [
      textOption("--token-file <FILE>", "require one of the file's bearer tokens, one a line"),
      textOption("--tls-cert <FILE>", "speak TLS, with this PEM certificate chain"),
      textOption("--tls-key <FILE>", "the certificate's PEM private key"),
      new Option("--allow-anonymous", "serve an address other than loopback without tokens"),
      new Option("--allow-reset", "let POST /reset erase a store on disk"),
    ],
  };
  const own = Object.entries(groups).flatMap(([heading, options]) =>
    options.map((option) => option.helpGroup(heading)),
  );
  return [...own, ...googleOptions()];
}

/** The flags that say how a server answers, as against where it listens and keeps its data. */
export function behaviourOptions(): Option[] {
  return [
    choiceOption("--mode <MODE>", "current (default): Firestore in Datastore mode; classic: App Engine's Datastore", [
      "current",
      "classic",
    ]),
    choiceOption("--auto-id-policy <POLICY>", "scattered (default) or sequential", ["scattered", "sequential"]),
    new Option(
      "--emulator-quirks",
      "as Google's Datastore emulator: an empty list is indexed as null, and more follows any full page",
    ),
    textOption(
      "--index-file <FILE>",
      "index.yaml or datastore-indexes.xml (default: ./index.yaml if there is one, else DIR/WEB-INF/index.yaml)",
    ),
    new Option("--require-indexes", "refuse a query whose composite index is not declared; never edit the file"),
    new Option("--no-require-indexes", "build such an index on first use (default, but for a store at a URL)"),
    numberOption(
      "--consistency <P>",
      "the chance that a write shows in queries at once; below 1 implies classic (default: 1)",
    ),
    numberOption("--consistency-seed <N>", "make those chances repeat from run to run"),
    choiceOption("--concurrency-mode <MODE>", "in current mode: pessimistic (default) or optimistic", [
      "pessimistic",
      "optimistic",
    ]),
    numberOption("--lock-timeout <SECS>", "how long a call waits for a lock (default: 2)"),
    numberOption("--transaction-idle-timeout <SECS>", "when an idle transaction expires (default: as in production)"),
    numberOption("--max-transactions <N>", "how many may be open at once (default: 50000)"),
    numberOption("--history-seconds <SECS>", "how far back read_time can look (default: 3600)"),
    numberOption("--history-mib <MIB>", "the most room that the past may take (default: 64 in memory, 256 on disk)"),
  ];
}
