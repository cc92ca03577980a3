import { existsSync, readdirSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";

/** Programs that belong to the Python beside them even outside a virtual environment. */
const PYTHON_PROGRAM = /^(?:python[\d.]*|pytest|flask|gunicorn)$/;

/** Whether the active Python environment, or that of the command, has appengine-python-standard. It runs nothing. */
export function hasAppEngineSdk(command: string | undefined): boolean {
  const { VIRTUAL_ENV, CONDA_PREFIX, PYTHONPATH = "" } = process.env;
  const prefixes = [VIRTUAL_ENV, CONDA_PREFIX, command && pythonPrefixOf(command)];
  const folders = [
    ...prefixes.flatMap((prefix) => (prefix ? packageFolders(prefix) : [])),
    ...PYTHONPATH.split(delimiter),
  ];
  return folders.some((folder) => folder !== "" && existsSync(join(folder, "google", "appengine")));
}

function pythonPrefixOf(command: string): string | undefined {
  const places = basename(command) === command ? (process.env.PATH ?? "").split(delimiter) : ["."];
  const program = places.map((place) => resolve(place, command)).find(existsSync);
  const prefix = program && dirname(dirname(program));
  return prefix && (PYTHON_PROGRAM.test(basename(command)) || existsSync(join(prefix, "pyvenv.cfg")))
    ? prefix
    : undefined;
}

function packageFolders(prefix: string): string[] {
  let versions: string[] = [];
  try {
    versions = readdirSync(join(prefix, "lib")).filter((name) => name.startsWith("python"));
  } catch {
    // A folder that cannot be listed holds no packages that Python could import.
  }
  // Windows has no folder for the version.
  return [join(prefix, "Lib"), ...versions.map((version) => join(prefix, "lib", version))].flatMap((folder) => [
    join(folder, "site-packages"),
    join(folder, "dist-packages"),
  ]);
}
