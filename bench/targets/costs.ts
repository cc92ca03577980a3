import type { Entrant } from "../load/compare.js";
import type { Dataset } from "../model/dataset.js";
import { ROWS, type RowName } from "../rows/table.js";
import type { Server } from "../servers/server.js";
import type { Settings } from "../settings.js";
import { comparePair, judge, type Finding } from "./finding.js";

export interface Side {
  readonly label: string;
  readonly server: Server;
  readonly dataset: Dataset;
}

/** For each row, judges the CPU that it takes on the first side against that on the second. */
export async function compareCosts(
  store: string,
  rows: readonly RowName[],
  [first, second]: readonly [Side, Side],
  limit: number,
  settings: Settings,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const row of rows) {
    const entrant = ({ server, dataset }: Side): Entrant => ({
      server,
      prepare: () => ROWS[row].prepare({ client: server.client, dataset, concurrency: settings.concurrency }),
    });
    const [a, b] = await comparePair(entrant(first), entrant(second), settings);
    const figures = [
      [`CPU ${first.label}`, a.serverCpuUs, "µs"],
      [second.label, b.serverCpuUs, "µs"],
    ] as const;
    findings.push(judge(`${store}, ${row}`, figures, "at most", limit));
  }
  return findings;
}
