import { Option } from "commander";
import type { KindredCommand } from "../command.js";
import { type RemoteFlags, remoteOptions } from "../remote/flags.js";

export interface IndexesFlags extends RemoteFlags {
  readonly json?: boolean;
  readonly yes?: boolean;
}

const FILE = "index.yaml or datastore-indexes.xml (default: ./index.yaml, else the server's own index file)";

export function addIndexes(program: KindredCommand): void {
  const indexes = program
    .command("indexes")
    .summary("list, create, clean up and review composite indexes")
    .description("Manage the composite indexes of a project on a running server.")
    .helpCommand(false)
    .examples({
      "kindred indexes list": "see each index, with its state and where it came from",
      "kindred indexes check": "after a test run, see which indexes index.yaml can do without",
      "kindred indexes cleanup": "after editing index.yaml, delete what it no longer declares",
    });
  const json = (): Option => new Option("--json", "print JSON");

  indexes
    .command("list")
    .description("list the indexes, with their state and source")
    .addOptions([json(), ...remoteOptions()])
    .action(async (flags: IndexesFlags) => (await import("../remote/indexes/list.js")).list(flags));
  indexes
    .command("create")
    .description("create the file's indexes that the project lacks, and wait until they are ready")
    .argument("[FILE]", FILE)
    .addOptions(remoteOptions())
    .action(async (file: string | undefined, flags: IndexesFlags) =>
      (await import("../remote/indexes/create.js")).create(file, flags),
    );
  indexes
    .command("cleanup")
    .description("delete the indexes that are not in the file, and the automatic ones")
    .argument("[FILE]", FILE)
    .addOptions([new Option("-y, --yes", "do not ask first"), ...remoteOptions()])
    .action(async (file: string | undefined, flags: IndexesFlags) =>
      (await import("../remote/indexes/cleanup.js")).cleanup(file, flags),
    );
  indexes
    .command("check")
    .description("say which declared indexes were never used, and which could be dropped")
    .addOptions([json(), ...remoteOptions()])
    .action(async (flags: IndexesFlags) => (await import("../remote/indexes/check.js")).check(flags));
}
