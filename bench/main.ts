import { availableParallelism, cpus, totalmem } from "node:os";
import { statusAfter } from "../src/cli/signals.js";
import { SetupError } from "../src/protocol/status.js";
import { attempt, type Failure } from "./failure.js";
import { findingLine, footprintLine, rowLine, rowsHeading, standingLines } from "./format.js";
import { runRows, type Footprint, type RowResult } from "./rows/run.js";
import { standings } from "./rows/standings.js";
import { borrowed, command, kindred } from "./servers/contenders.js";
import { parseSettings } from "./settings.js";
import type { Finding } from "./targets/finding.js";
import { TARGETS, type TargetName } from "./targets/table.js";

interface TargetResult {
  readonly target: TargetName;
  readonly findings: Finding[];
  readonly failure?: { readonly verdict: Failure["verdict"]; readonly detail: string };
}

const settings = parseSettings();
const print = settings.json ? console.error : console.log;

async function measureRows(): Promise<{ rows: RowResult[]; footprints: Footprint[] }> {
  const contenders = [
    ...settings.stores.map((store) => kindred(store, settings)),
    ...(settings.server ?? []).map(({ name, template }) => command(name, template, settings)),
    ...(settings.hostPort ? [borrowed(settings.hostPort, settings.pid)] : []),
  ];
  const rows: RowResult[] = [];
  const footprints: Footprint[] = [];
  for (const entities of settings.rows.length > 0 ? settings.entities : []) {
    print(rowsHeading(entities));
    await runRows(settings, contenders, entities, {
      footprint(footprint) {
        footprints.push(footprint);
        print(footprintLine(footprint));
      },
      row(results) {
        rows.push(...results);
        print(results.map(rowLine).join("\n"));
      },
    });
  }
  return { rows, footprints };
}

async function measureTarget(target: TargetName): Promise<TargetResult> {
  const { run, summary } = TARGETS[target];
  print(`\n${target}: ${summary}`);
  const findings: Finding[] = [];
  const failure = await attempt(async () => {
    for await (const finding of run(settings)) {
      findings.push(finding);
      print(findingLine(finding));
    }
  });
  if (!failure) return { target, findings };
  print(`  ${failure.verdict.toUpperCase()}  ${failure.message}`);
  return { target, findings, failure: { verdict: failure.verdict, detail: failure.message } };
}

async function main(): Promise<void> {
  const { transport, concurrency, rounds, seconds } = settings;
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const machine = `${hardware}, ${process.platform}, Node ${process.version}`;
  print(`${machine}\n${transport}, ${concurrency} in flight, median of ${rounds} rounds of ${seconds} s`);

  const { rows, footprints } = await measureRows();
  const leads = standings(rows, settings.stores);
  for (const standing of leads) print(standingLines(standing));
  const targets: TargetResult[] = [];
  for (const target of settings.targets) targets.push(await measureTarget(target));
  if (settings.json) console.log(JSON.stringify({ machine, settings, rows, footprints, leads, targets }, undefined, 2));

  const isKindred = (name: string): boolean => settings.stores.some((store) => store === name);
  const faults = rows.filter(({ server, verdict }) => isKindred(server) && verdict !== "ok");
  if (faults.length > 0 || targets.some(({ failure }) => failure)) process.exitCode = 1;
}

// Only an orderly exit stops the servers and removes their folders.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.on(signal, () => process.exit(statusAfter(signal)));
process.stdout.on("error", () => process.exit(statusAfter("SIGPIPE")));

try {
  await main();
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
