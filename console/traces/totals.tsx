import type { VNode } from "preact";
import type { Totals } from "../../src/trace/report.js";
import { counted, formatNumber } from "../lib/format.js";
import { linkWith, usePlace } from "../lib/location.js";
import { Table } from "../ui/parts.js";
import { formatDollars, formatOperations, usePriceTable } from "./prices.js";

interface Props {
  readonly by: "path" | "call";
  readonly rows: readonly (readonly [name: string, totals: Totals & { readonly requests?: number }])[];
}

/** Choosing a row narrows the other table, and the list of requests, to it. */
export function TotalsTable({ by, rows }: Props): VNode {
  const table = usePriceTable();
  const chosen = usePlace().params.get(by);
  const whole = rows.reduce((sum, [, { cost }]) => sum + cost[table], 0);
  return (
    <Table label={`Totals by ${by}`} columns={[`By ${by}`, "Calls#", "Cost#", "Share#"]}>
      {rows
        .toSorted(([, a], [, b]) => b.cost[table] - a.cost[table])
        .map(([name, totals]) => {
          const share = `${formatNumber((100 * totals.cost[table]) / (whole || 1))}%`;
          return (
            <tr key={name} class={name === chosen ? "chosen" : undefined}>
              <th scope="row" class="fill" title={name}>
                <a
                  href={linkWith({ [by]: name === chosen ? undefined : name, before: undefined })}
                  aria-current={name === chosen}
                >
                  {name}
                </a>
                <small>
                  {totals.requests ? `${counted(totals.requests, "request")} · ` : ""}
                  {formatOperations(totals, table).replace("–", "free")}
                </small>
              </th>
              <td class="figure">{formatNumber(totals.calls)}</td>
              <td class="figure">{formatDollars(totals.cost[table])}</td>
              <td class="figure">
                <span class="share">
                  <span style={{ width: share }} />
                </span>
                <span class="share-figure">{share}</span>
              </td>
            </tr>
          );
        })}
    </Table>
  );
}
