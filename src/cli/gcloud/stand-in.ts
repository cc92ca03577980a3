// One run of the `gcloud` that `exec --as-gcloud` puts on PATH. It answers the commands of the Datastore emulators and
// the questions that harnesses ask first, and hands every other command to the real gcloud.
import { delimiter, resolve } from "node:path";
import { endLike, runChild } from "../child.js";
import { KindredCommand } from "../command.js";
import { addEnvInit } from "../commands/env-init.js";
import { addEnvUnset } from "../commands/env-unset.js";
import { envFileIn } from "../env-file.js";
import { serverOptions } from "../flags/server-flags.js";
import { log, writeLines } from "../output.js";
import { VERSION } from "../version.js";
import { readContext } from "./context.js";
import { addEmulatorStart, DEFAULTS } from "./start.js";

/** What `gcloud version` lists. Harnesses compare the emulators' versions with a minimum. */
const COMPONENTS = { beta: "2025.01.01", "cloud-datastore-emulator": "2.3.1", "cloud-firestore-emulator": "1.19.8" };

const DATASTORE_MODE = /(^| )--(database-mode[= ]datastore-mode|use-firestore-in-datastore-mode)( |$)/;

export async function standIn(folder: string, args: readonly string[]): Promise<void> {
  const { words, flags } = split(args);
  const command = words.join(" ").replace(/^(alpha|beta) /, "");
  const program = new KindredCommand("gcloud").enablePositionalOptions();

  if (command === "emulators datastore start") {
    addEmulatorStart(program, "datastore", folder);
  } else if (command === "emulators firestore start" && DATASTORE_MODE.test(flags.join(" "))) {
    addEmulatorStart(program, "firestore", folder);
  } else if (command === "emulators datastore env-init") {
    // A script that expects an emulator to be running already gets the server of `exec`.
    addEnvInit(program, async () => {
      const { findServer } = await import("../find-server.js");
      return (await findServer(envFileIn(folder))) ?? readContext(folder).env;
    });
  } else if (command === "emulators datastore env-unset") {
    addEnvUnset(program);
  } else if (asksForVersion(command, flags)) {
    const components = Object.entries(COMPONENTS).map(([name, version]) => `${name} ${version}`);
    return writeLines(process.stdout, [`Kindred ${VERSION}, standing in for the Google Cloud SDK`, ...components]);
  } else if (installsOnlyEmulators(command)) {
    return log("Nothing to install: Kindred stands in for the emulators.");
  } else {
    return handOn(folder, args, words);
  }
  await program.parseAsync([...words.slice(-1), ...flags], { from: "user" });
}

/** Separates the words that name a gcloud command from its flags, which may stand anywhere among them. */
function split(args: readonly string[]): { words: string[]; flags: string[] } {
  const takesValue = new Set(
    serverOptions(DEFAULTS.datastore)
      .filter((option) => option.required)
      .map((option) => option.long),
  ).add("--format");
  const isFlag = (arg: string, at: number): boolean => arg.startsWith("-") || takesValue.has(args[at - 1]);
  return { words: args.filter((arg, at) => !isFlag(arg, at)), flags: args.filter(isFlag) };
}

function asksForVersion(command: string, flags: readonly string[]): boolean {
  if (flags.some((flag) => flag.startsWith("--format"))) return false;
  return command === "version" || (command === "" && (flags.includes("--version") || flags.includes("-v")));
}

function installsOnlyEmulators(command: string): boolean {
  const names = /^components install (.+)$/.exec(command)?.[1]?.split(" ");
  return names?.every((name) => Object.hasOwn(COMPONENTS, name)) ?? false;
}

async function handOn(folder: string, args: readonly string[], words: readonly string[]): Promise<void> {
  const PATH = process.env.PATH?.split(delimiter)
    .filter((entry) => resolve(entry) !== folder)
    .join(delimiter);
  const ifMissing =
    `"${["gcloud", ...words].join(" ")}" needs the real gcloud, which is not on PATH. ` +
    "Kindred stands in only for the Datastore emulator, and for the Firestore emulator with --database-mode=datastore-mode.";
  endLike(await runChild("gcloud", args, { ...process.env, PATH }, ifMissing));
}
