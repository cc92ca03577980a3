import { Option } from "commander";
import { SetupError } from "../../protocol/status.js";
import type { KindredCommand } from "../command.js";
import { type Defaults, type ServerFlags, serverOptions } from "../flags/server-flags.js";
import { settle } from "../flags/settings.js";
import { launch } from "../launch.js";
import { projectOf } from "../project.js";

const DEFAULTS: Defaults = { host: "127.0.0.1", port: 0, onDisk: false };

export function addExec(program: KindredCommand): void {
  program
    .command("exec")
    .summary("run a command against a fresh server")
    .description(
      "Start a server in memory on a free port, run COMMAND with the variables that point Google's clients at it, " +
        "and exit with COMMAND's status.",
    )
    .usage("[options] -- COMMAND [ARGUMENT...]")
    .argument("[COMMAND...]")
    .passThroughOptions()
    .addOption(new Option("--as-gcloud", "answer COMMAND's own `gcloud ... emulators` calls with Kindred"))
    .addOptions(serverOptions(DEFAULTS))
    .examples({
      "kindred exec -- npm test": "run a test suite",
      "kindred exec --require-indexes -- pytest": "fail on a query that ./index.yaml does not serve",
      "kindred exec --as-gcloud -- mvn test": "run a suite that starts Google's emulator itself",
      "kindred exec -- sh -c 'curl $DATASTORE_HOST'": "use the variables in the command line",
    })
    .action(exec);
}

async function exec([command, ...args]: string[], flags: ServerFlags & { asGcloud?: boolean }): Promise<void> {
  if (!command) throw new SetupError("Name the command to run, as in: kindred exec -- npm test");
  const project = projectOf(flags.project ?? flags.projectId);
  const settings = settle({ ...flags, project }, DEFAULTS);
  const { endLike, runChild } = await import("../child.js");
  const server = await launch(settings);
  let standIn, ending;
  try {
    standIn = flags.asGcloud
      ? await (await import("../gcloud/install.js")).installStandIn(flags, server.env)
      : undefined;
    const env = {
      ...noMetadataProbes(server.hostPort),
      ...process.env,
      ...server.env,
      GOOGLE_CLOUD_PROJECT: project,
      ...standIn?.env,
    };
    ending = await runChild(command, args, env, `Command not found: ${JSON.stringify(command)}`);
  } finally {
    await Promise.all([standIn?.remove(), server.close()]);
  }
  endLike(ending);
}

/** Google's clients look for credentials at a metadata address even in emulator mode. Go's can only be sent elsewhere. */
function noMetadataProbes(hostPort: string): Record<string, string> {
  return {
    METADATA_SERVER_DETECTION: "none",
    NO_GCE_CHECK: "true",
    GCE_METADATA_HOST: hostPort,
    GCE_METADATA_IP: hostPort,
  };
}
