import type { KindredCommand } from "../command.js";
import { gcloudWideOptions } from "../flags/google-flags.js";
import { textOption } from "../flags/parsers.js";
import { writeLines } from "../output.js";
import { formatOption, type ShellName, SHELLS, VARIABLES } from "../shell.js";

export function addEnvUnset(program: KindredCommand): void {
  program
    .command("env-unset")
    .summary("print the commands that undo env-init")
    .description("Print shell commands that remove the variables of env-init.")
    .addOption(formatOption())
    // gcloud takes these two; the variables are the same for every server.
    .addOptions([textOption("--data-dir <DIR>").hideHelp(), textOption("--project <ID>").hideHelp()])
    .addOptions(gcloudWideOptions())
    .examples({ 'eval "$(kindred env-unset)"': "sh, bash or zsh" })
    .action(async ({ format }: { format: ShellName }) => {
      const { appEngineVariables } = await import("../appengine-env.js");
      writeLines(process.stdout, [...VARIABLES, ...appEngineVariables()].map(SHELLS[format].unset));
    });
}
