import { existsSync } from "node:fs";
import { Option } from "commander";
import { SetupError } from "../../protocol/status.js";
import type { FrontEnd } from "../../server/appengine/front-end.js";
import type { KindredCommand } from "../command.js";
import { appEngineEnvOptions, frontEndOption } from "../flags/appengine-flags.js";
import { type Defaults, type ServerFlags, serverOptions } from "../flags/server-flags.js";
import { settle } from "../flags/settings.js";
import { launch } from "../launch.js";
import { log } from "../output.js";
import { projectOf } from "../../client/project.js";

const DEFAULTS: Defaults = { host: "127.0.0.1", port: 0, onDisk: false };

interface Flags extends ServerFlags {
  readonly asGcloud?: boolean;
  readonly appengine?: boolean;
  readonly frontEnd?: { readonly host: string; readonly port: number };
}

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
    .addOptions([...appEngineEnvOptions(), frontEndOption(), ...serverOptions(DEFAULTS)])
    .examples({
      "kindred exec -- npm test": "run a test suite",
      "kindred exec --require-indexes -- pytest": "fail on a query that ./index.yaml does not serve",
      "kindred exec --as-gcloud -- mvn test": "run a suite that starts Google's emulator itself",
      "kindred exec --front-end 8080 -- python main.py": "serve an App Engine app, and run its tasks",
      "kindred exec -- sh -c 'curl $DATASTORE_HOST'": "use the variables in the command line",
    })
    .action(exec);
}

async function exec([command, ...args]: string[], flags: Flags): Promise<void> {
  if (!command) throw new SetupError("Name the command to run, as in: kindred exec -- npm test");
  if (flags.frontEnd && flags.appengine === false)
    throw new SetupError("--front-end and --no-appengine contradict each other.");
  const project = projectOf(flags.project ?? flags.projectId);
  const { endLike, runChild } = await import("../child.js");
  const { appEngineEnv, runtimeEnv } = await import("../appengine-env.js");
  const frontEnd = await openFrontEnd(flags, project);
  let server, standIn, ending;
  try {
    const serverFlags = { ...flags, project, ...(frontEnd && taskFlags(flags, frontEnd)) };
    server = await launch(settle(serverFlags, DEFAULTS));
    standIn = flags.asGcloud
      ? await (await import("../gcloud/install.js")).installStandIn(serverFlags, server.env)
      : undefined;
    const wanted = frontEnd ? true : flags.appengine;
    const env: NodeJS.ProcessEnv = {
      ...noMetadataProbes(server.hostPort),
      ...process.env,
      ...server.env,
      GOOGLE_CLOUD_PROJECT: project,
      ...appEngineEnv({ url: server.env.DATASTORE_HOST!, project, request: "exec", wanted, command }),
      ...(frontEnd && runtimeEnv(project, frontEnd.appPort)),
      ...standIn?.env,
    };
    env.DATASTORE_PROJECT_ID ||= undefined;
    if (frontEnd) log(`App: ${frontEnd.url}/  Console: ${server.env.DATASTORE_HOST}/console/`);
    ending = await runChild(command, args, env, `Command not found: ${JSON.stringify(command)}`);
  } finally {
    await Promise.all([standIn?.remove(), server?.close(), frontEnd?.close()]);
  }
  endLike(ending);
}

async function openFrontEnd({ frontEnd, tokenFile }: Flags, project: string): Promise<FrontEnd | undefined> {
  if (!frontEnd) return undefined;
  const { appIdOf, projectOfApp } = await import("../appengine-env.js");
  const options = { ...frontEnd, project: projectOfApp(appIdOf(project)), needsToken: tokenFile !== undefined };
  return (await import("../../server/appengine/front-end.js")).openFrontEnd(options);
}

/** The app behind a front end is the default service, and has its queues beside it, unless flags say otherwise. */
function taskFlags({ taskTarget = [], queueFile }: Flags, { taskUrl }: FrontEnd): Partial<Flags> {
  const given = [taskTarget].flat();
  return {
    taskTarget: given.some((target) => /^(?:default=|https?:)/i.test(target)) ? given : [...given, taskUrl],
    queueFile: queueFile ?? ["queue.yaml"].find(existsSync),
  };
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
