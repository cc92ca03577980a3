import type { Option } from "commander";
import { textOption } from "../flags/parsers.js";

export interface RemoteFlags {
  readonly hostPort?: string;
  readonly project?: string;
  readonly caFile?: string;
}

/** The flags of a command that talks to a running server. */
export function remoteOptions(): Option[] {
  return [
    textOption(
      "--host-port <HOST:PORT>",
      "the server; https://HOST:PORT for TLS (default: $DATASTORE_EMULATOR_HOST, else the last start here, " +
        "else localhost:8081). A token is taken from $KINDRED_TOKEN",
    ),
    textOption("--project <ID>", "the project (default: $DATASTORE_PROJECT_ID and the like, else demo)"),
    textOption("--ca-file <FILE>", "speak TLS, and trust the PEM certificates in this file"),
  ].map((option) => option.helpGroup("Server:"));
}
