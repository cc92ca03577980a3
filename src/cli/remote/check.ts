import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { CheckReport } from "../../index/check.js";
import { Call } from "../../protocol/call.js";
import { SetupError, StatusError } from "../../protocol/status.js";
import { log, writeLines } from "../output.js";
import type { RemoteFlags } from "./flags.js";
import { Remote } from "./remote.js";
import { counted } from "../../protocol/words.js";
import { jsonLines, printable } from "./text.js";

export interface CheckFlags extends RemoteFlags {
  readonly store?: string;
  readonly repair?: boolean;
  readonly json?: boolean;
}

/** The most that the engine takes, so that a check removes no history that the folder's own server would keep. */
const ALL_HISTORY = { historySeconds: 7 * 24 * 3600, historyMib: 2 ** 20 };

export async function check(flags: CheckFlags): Promise<void> {
  const { store, repair = false } = flags;
  const report = await (store === undefined
    ? new Remote(flags).json<CheckReport>("POST", "/kindred/check", { repair })
    : checkFolder(store, repair));
  writeLines(process.stdout, flags.json ? jsonLines(report) : describe(report));
  if (report.missingRows + report.strayRows > report.repairedRows) process.exitCode = 1;
}

async function checkFolder(folder: string, repair: boolean): Promise<CheckReport> {
  if (folder.includes("://")) {
    throw new SetupError(
      "--store takes a folder here. To check a shared store, leave it out and name one of its servers.",
    );
  }
  // Opening a folder without a store would create one, and find it in perfect order.
  if (!existsSync(join(folder, "store", "CURRENT"))) throw new SetupError(`There is no Kindred store in ${folder}.`);
  const { openEngine } = await import("../../engine/engine.js");
  try {
    const engine = await openEngine({ store: resolve(folder), log, ...ALL_HISTORY });
    return await engine.check(repair, new Call()).finally(() => engine.close());
  } catch (error) {
    if (((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === "LEVEL_LOCKED") {
      throw new SetupError(`A server is using ${folder}. Leave out --store to check through that server.`);
    }
    throw error instanceof StatusError ? new SetupError(error.message) : error;
  }
}

function describe({ entities, indexRows, missingRows, strayRows, repairedRows, examples }: CheckReport): string[] {
  const checked = `Checked ${counted(entities, "entity", "entities")} and ${counted(indexRows, "index row")}`;
  const faults = missingRows + strayRows;
  if (faults === 0) return [`${checked}: they agree.`];
  return [
    `${checked}: ${counted(missingRows, "missing row")} and ${counted(strayRows, "stray row")}.`,
    ...examples.map((example) => `  ${printable(example)}`),
    ...(faults > examples.length ? [`  and ${faults - examples.length} more`] : []),
    repairedRows > 0 ? `Repaired ${counted(repairedRows, "row")}.` : "Add --repair to mend them.",
  ];
}
