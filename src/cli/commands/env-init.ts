import { DEFAULT_PROJECT } from "../../client/project.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import type { KindredCommand } from "../command.js";
import { type Env, envFileIn, lastStartFile } from "../env-file.js";
import { appEngineEnvOptions } from "../flags/appengine-flags.js";
import { gcloudWideOptions } from "../flags/google-flags.js";
import { textOption } from "../flags/parsers.js";
import { writeLines } from "../output.js";
import { formatOption, type ShellName, SHELLS } from "../shell.js";

interface Flags {
  readonly dataDir?: string;
  readonly project?: string;
  readonly appengine?: boolean;
  readonly format: ShellName | "json";
}

/** @param findLast Gives the variables of the server that is meant when no folder is named. */
export function addEnvInit(program: KindredCommand, findLast = findLastStart): void {
  program
    .command("env-init")
    .summary("print the variables that point clients at a server")
    .description("Print shell commands that point Google's clients at the last server started in this directory.")
    .addOptions([
      textOption("--data-dir <DIR>", "take the last server that had this data folder"),
      textOption("--project <ID>", "name this project, not the server's"),
      formatOption("json"),
      ...appEngineEnvOptions(),
      ...gcloudWideOptions(),
    ])
    .examples({
      'eval "$(kindred env-init)"': "sh, bash or zsh",
      "kindred env-init --format powershell | Invoke-Expression": "PowerShell",
    })
    .action(async ({ dataDir, project, format, appengine }: Flags) => {
      const own: Env = {
        ...(await (dataDir === undefined ? findLast() : find(envFileIn(dataDir), `with the data folder ${dataDir}`))),
        ...(project && { DATASTORE_DATASET: project, DATASTORE_PROJECT_ID: project }),
      };
      const env = { ...own, ...(await forAppEngine(own, appengine)) };
      const lines =
        format === "json"
          ? [JSON.stringify(env, null, 2)]
          : Object.entries(env).map(([name, value]) => SHELLS[format].set(name, value));
      writeLines(process.stdout, lines);
    });
}

async function forAppEngine(own: Env, wanted: boolean | undefined): Promise<Env> {
  const { DATASTORE_HOST: url = "", DATASTORE_PROJECT_ID: project = DEFAULT_PROJECT } = own;
  if (!URL.canParse(url)) return {};
  return (await import("../appengine-env.js")).appEngineEnv({ url, project, request: "shell", wanted });
}

function findLastStart(): Promise<Env> {
  try {
    return find(lastStartFile(), `in ${process.cwd()}`);
  } catch (error) {
    throw new SetupError(`Cannot look up the last start: ${messageOf(error)}`);
  }
}

async function find(file: string, where: string): Promise<Env> {
  const env = await (await import("../find-server.js")).findServer(file);
  if (!env) throw new SetupError(`No server has been started ${where}. Run kindred start first.`);
  return env;
}
