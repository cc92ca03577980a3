import { Option } from "commander";
import type { KindredCommand } from "../command.js";
import { textOption } from "../flags/parsers.js";
import type { CheckFlags } from "../remote/check.js";
import { remoteOptions } from "../remote/flags.js";

export function addCheck(program: KindredCommand): void {
  program
    .command("check")
    .summary("compare every index row with the entities")
    .description(
      "Compare every index row of every project with the entities. Exit with 0 if they agree or have been repaired, " +
        "and otherwise with 1.",
    )
    .addOptions([
      new Option("--repair", "add the missing rows and remove the stray ones"),
      textOption("--store <DIR>", "check a data folder that no server is using").conflicts(["hostPort", "caFile"]),
      new Option("--json", "print the report as JSON"),
      ...remoteOptions(),
    ])
    .examples({
      "kindred check": "check a running server, while it goes on serving",
      "kindred check --store .kindred --repair": "mend a folder whose server is stopped",
    })
    .action(async (flags: CheckFlags) => (await import("../remote/check.js")).check(flags));
}
