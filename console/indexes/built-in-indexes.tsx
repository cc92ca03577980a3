import type { VNode } from "preact";
import type { IndexUse } from "../../src/trace/report.js";
import { formatNumber } from "../lib/format.js";
import { Badge, Table } from "../ui/parts.js";
import { Text } from "../values/value-view.js";

const MAX_SHOWN = 15;

/** Shows where index writes go to waste. */
export function BuiltInIndexes({ uses }: { uses: readonly IndexUse[] }): VNode | null {
  if (uses.length === 0) return null;
  const shown = uses.toSorted((a, b) => b.writes - a.writes).slice(0, MAX_SHOWN);
  return (
    <section class="stack">
      <div>
        <h2>Built-in indexes</h2>
        <p class="muted">
          {shown.length < uses.length ? `The ${MAX_SHOWN} most written of ${formatNumber(uses.length)}` : "Their use"},
          since the traces began. A property that no query needs is cheaper unindexed.
        </p>
      </div>
      <Table label="Built-in indexes" columns={["Index", "Entries written#", "Queries#"]}>
        {shown.map(({ index, writes, queries }) => (
          <tr key={index}>
            <th scope="row" class="mono">
              <Text>{index}</Text>
            </th>
            <td class="figure">{formatNumber(writes)}</td>
            <td class="figure">{queries > 0 ? formatNumber(queries) : <Badge>None</Badge>}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}
