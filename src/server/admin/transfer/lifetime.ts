// An instance that starts from an export, or ends with one.
import { constants, existsSync } from "node:fs";
import { access, mkdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { Call } from "../../../protocol/call.js";
import { SetupError, StatusError } from "../../../protocol/status.js";
import { countedEntities } from "../../../protocol/words.js";
import { Export } from "../../../transfer/export/export.js";
import { explained } from "../../../transfer/faults.js";
import { findExports } from "../../../transfer/import/find.js";
import { openOnly } from "../../../transfer/import/open.js";
import { timeName } from "../../../transfer/managed/metadata.js";
import { anywhere, refuseUrl } from "../../../transfer/paths.js";
import { closeAll } from "../../closing.js";
import type { Log } from "../../errors.js";
import type { Instance, InstanceOptions } from "../../instance.js";
import { localService } from "./local.js";
import { Seed } from "./seed.js";

/** Throws a SetupError, and leaves closing `instance` to the caller, if it cannot. */
export async function withExports(instance: Instance, options: InstanceOptions): Promise<Instance> {
  const { importData, exportOnExit, exportName, project, log = () => {} } = options;
  if (exportOnExit === undefined && exportName !== undefined)
    throw new SetupError("--export-name needs --export-on-exit.");
  if (importData && instance.engine.shared) {
    throw new SetupError("--import-data would have every server seed a shared store. Run kindred import once instead.");
  }
  const exitFolder = exportOnExit && (await asSetup("--export-on-exit", prepareExit(exportOnExit, exportName)));
  const seed = importData ? await asSetup("--import-data", openSeed(instance, importData, exitFolder, log)) : undefined;
  const plant = async (): Promise<void> => seed && asSetup("--import-data", seed.start(project));
  await plant();

  const lastExport = {
    close: async () =>
      void (exitFolder && (await asSetup("--export-on-exit", exportAll(instance, exitFolder, exportName, log)))),
  };
  let closed: Promise<void> | undefined;
  return {
    ...instance,
    datastore: seed?.guard(instance.datastore) ?? instance.datastore,
    reset: () => instance.reset().then(plant),
    // A task that ran after the snapshot would run again after the next start.
    close: () => (closed ??= closeAll([instance.tasks, lastExport, instance])),
  };
}

async function asSetup<T>(flag: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const known = explained(error);
    throw known instanceof StatusError ? new SetupError(`${flag}: ${known.message}`, { cause: error }) : known;
  }
}

/** What would make the export fail is better found now than when the data has nowhere else to go. */
async function prepareExit(folder: string, name: string | undefined): Promise<string> {
  refuseUrl(folder, "export");
  if (name !== undefined && basename(name) !== name) throw new SetupError("--export-name must be a name, not a path.");
  if (name !== undefined && existsSync(join(folder, name))) {
    throw new SetupError(
      `${join(folder, name)} exists, and an export never overwrites files. Leave out --export-name.`,
    );
  }
  await mkdir(folder, { recursive: true });
  await access(folder, constants.W_OK);
  return resolve(folder);
}

/** In a folder that servers export to on exit, the latest whole export is meant. At first there may be none. */
async function openSeed(
  instance: Instance,
  path: string,
  exitFolder: string | undefined,
  log: Log,
): Promise<Seed | undefined> {
  refuseUrl(path, "import");
  const isLoop = resolve(path) === exitFolder;
  const all = await findExports(path, anywhere, isLoop);
  const whole = all.filter(({ isUnfinished }) => !isUnfinished);
  const latest = whole
    .filter(({ manifest }) => manifest?.onExit)
    .sort((a, b) => a.manifest!.time.localeCompare(b.manifest!.time))
    .slice(-1);
  const meant = latest.length > 0 ? latest : whole.length > 0 || isLoop ? whole : all;
  for (const { folder } of all.filter((found) => found.isUnfinished && !meant.includes(found))) {
    log(`The export in ${folder} was never finished, and is not imported.`);
  }
  if (meant.length === 0 && isLoop) return undefined;
  return new Seed(instance, await openOnly(path, meant, anywhere), path, log);
}

async function exportAll(instance: Instance, parent: string, name: string | undefined, log: Log): Promise<void> {
  const folder = join(parent, name ?? timeName());
  const job = await Export.begin(folder, { format: "managed", onExit: true });
  await job.run(localService(instance), new Call());
  log(`Exported ${countedEntities(job.tally.entities)} to ${folder}`);
}
