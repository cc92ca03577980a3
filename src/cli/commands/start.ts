import { DEFAULT_PORT } from "../../client/address.js";
import { SetupError } from "../../protocol/status.js";
import type { KindredCommand } from "../command.js";
import { lastStartFile, saveEnv } from "../env-file.js";
import { type Defaults, type ServerFlags, serverOptions } from "../flags/server-flags.js";
import { settle } from "../flags/settings.js";
import { log, writeLines } from "../output.js";
import { serve } from "../serve.js";

const DEFAULTS: Defaults = { host: "localhost", port: DEFAULT_PORT, onDisk: true };

export function addStart(program: KindredCommand): void {
  program
    .command("start")
    .summary("run a server")
    .description("Serve Datastore over gRPC, HTTP+protobuf and HTTP+JSON on one port, until Ctrl-C.")
    .argument("[DIR]", "the same as --data-dir")
    .addOptions(serverOptions(DEFAULTS))
    .examples({
      "kindred start": "keep the data in ./.kindred",
      "kindred start --store memory --host-port :0": "keep nothing, and take a free port",
      "kindred start --index-file index.yaml --require-indexes": "refuse queries that production would refuse",
      "kindred start --no-store-on-disk --host-port 0.0.0.0:8081 --allow-anonymous":
        "stand in for Google's emulator in a container",
    })
    .action(start);
}

async function start(dir: string | undefined, flags: ServerFlags): Promise<void> {
  if (dir !== undefined && flags.dataDir !== undefined) {
    throw new SetupError(`${JSON.stringify(dir)} and --data-dir both name the data folder. Drop one of them.`);
  }
  const project = flags.project ?? flags.projectId ?? process.env.CLOUDSDK_CORE_PROJECT;
  const settings = settle({ ...flags, project, dataDir: flags.dataDir ?? (dir || undefined) }, DEFAULTS);
  await serve(settings, ({ env, hostPort }) => {
    saveEnv(lastStartFile, env);
    log(`API endpoint: ${env.DATASTORE_HOST}`);
    // Test harnesses wait for these lines, word for word.
    writeLines(process.stdout, [
      `export DATASTORE_EMULATOR_HOST=${hostPort}`,
      "[datastore] Dev App Server is now running.",
    ]);
  });
}
