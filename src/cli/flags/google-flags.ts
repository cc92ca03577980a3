// The flags of Google's two emulators, of their jars and of gcloud itself, so that existing command lines keep working.
import { Option } from "commander";
import { SetupError } from "../../protocol/status.js";
import { choiceOption, parsePort, textOption } from "./parsers.js";

export interface GoogleFlags {
  readonly dataDir?: string;
  readonly storeOnDisk?: boolean;
  readonly host?: string;
  readonly port?: number;
  readonly projectId?: string;
  readonly databaseMode?: "datastore-mode" | "firestore-native";
  readonly useFirestoreInDatastoreMode?: boolean;
  readonly testing?: boolean;
  readonly storeIndexConfigurationOnDisk?: boolean;
  readonly rules?: string;
}

const NATIVE_ONLY = "It belongs to Firestore in Native mode, and Kindred serves only the Datastore API.";

/** Flags for what Kindred does not do, with the reason. */
const REFUSED = {
  "--storage-file <FILE>": "Kindred keeps its data in a folder and in its own format. Use --store DIR.",
  "--websocket-port <PORT>": NATIVE_ONLY,
  "--webchannel-port <PORT>": NATIVE_ONLY,
  "--functions-emulator <HOST>": NATIVE_ONLY,
  "--flags-file <FILE>": "Kindred reads no flags file. Put the flags on the command line.",
};

/** The emulators' switches that ask for what Kindred does anyway. */
const NEEDLESS = ["--allow-remote-shutdown", "--regenerate-indexes", "--no-legacy"];

/** What any gcloud command takes. They concern accounts and gcloud's own output, so they have no effect. */
const GCLOUD_WIDE = [
  "-q, --quiet",
  "--verbosity <LEVEL>",
  "--user-output-enabled",
  "--no-user-output-enabled",
  "--log-http",
  "--no-log-http",
  "--account <ACCOUNT>",
  "--access-token-file <FILE>",
  "--billing-project <ID>",
  "--configuration <NAME>",
  "--impersonate-service-account <ACCOUNT>",
  "--trace-token <TOKEN>",
];

const hidden = (flags: string): Option => new Option(flags).hideHelp();

export function gcloudWideOptions(): Option[] {
  return GCLOUD_WIDE.map(hidden);
}

function transferOptions(): Option[] {
  const seed = textOption("--seed-from-export <PATH>").hideHelp();
  seed.attributeName = () => "importData";
  return [
    textOption("--import-data <PATH>", "start with the entities of this export"),
    seed,
    textOption("--export-on-exit <DIR>", "when the server stops, export all its data to a new folder in DIR"),
    textOption("--export-name <NAME>", "the name of that folder (default: the time)"),
    textOption("--transfer-dir <DIR>", "the folder in which requests may export and import (default: none)"),
  ];
}

export function googleOptions(): Option[] {
  const shown = [
    textOption("--data-dir <DIR>", "the folder for the data, env.yaml and WEB-INF/index.yaml"),
    new Option("--store-on-disk", "keep the data in that folder"),
    new Option("--no-store-on-disk", "keep the data in memory"),
    new Option("--use-firestore-in-datastore-mode", "the same as --mode current"),
    choiceOption("--database-mode <MODE>", "datastore-mode: current mode, in memory", [
      "datastore-mode",
      "firestore-native",
    ]),
    new Option("--testing", "in memory, and with no index file"),
    textOption("--host <HOST>", "the host of --host-port").conflicts("hostPort"),
    new Option("--port <PORT>", "the port of --host-port").argParser(parsePort).conflicts("hostPort"),
  ];
  return [
    ...transferOptions().map((option) => option.helpGroup("Exports:")),
    ...shown.map((option) => option.helpGroup("Flags of Google's emulators (docs/cli.md has the rest):")),
    textOption("--project-id <ID>").conflicts("project").hideHelp(),
    hidden("--firestore-in-datastore-mode").implies({ useFirestoreInDatastoreMode: true }),
    hidden("--store-index-configuration-on-disk"),
    hidden("--no-store-index-configuration-on-disk"),
    hidden("--rules <FILE>"),
    ...NEEDLESS.map(hidden),
    ...gcloudWideOptions(),
    ...Object.entries(REFUSED).map(([flags, reason]) =>
      hidden(flags).argParser(() => {
        throw new SetupError(`${flags.split(" ")[0]} is not supported. ${reason}`);
      }),
    ),
  ];
}
