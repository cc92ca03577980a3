import type { KindredCommand } from "../command.js";

/** What the `gcloud` script of `exec --as-gcloud` runs. It is not meant to be typed. */
export function addGcloud(program: KindredCommand): void {
  program
    .command("stand-in-for-gcloud", { hidden: true })
    .argument("<FOLDER>")
    .argument("[ARGUMENT...]")
    .passThroughOptions()
    .action(async (folder: string, args: string[]) => (await import("../gcloud/stand-in.js")).standIn(folder, args));
}
