// Operations and costs, under whichever price table the URL names.
import type { VNode } from "preact";
import type { Billed, Cost } from "../../src/trace/report.js";
import { counted, formatNumber } from "../lib/format.js";
import { linkWith, navigate, usePlace } from "../lib/location.js";
import { useSession } from "../shell/session.js";
import { Switch } from "../ui/parts.js";

export type PriceTable = keyof Cost;

const TABLES = [
  ["current", "Today’s prices"],
  ["classic", "2013 prices"],
] as const;

/** By default that of the server's mode. The patterns are about App Engine, and use its table. */
export function usePriceTable(): PriceTable {
  const { page, params } = usePlace();
  const { mode } = useSession().server;
  return TABLES.find(([table]) => table === params.get("prices"))?.[0] ?? (page === "patterns" ? "classic" : mode);
}

export function PriceSwitch(): VNode {
  const choose = (prices: PriceTable): void => navigate(linkWith({ prices }), { replace: true });
  return <Switch label="Price table" choices={TABLES} value={usePriceTable()} onChange={choose} />;
}

export function formatDollars(dollars: number): string {
  const digits = dollars > 0 && dollars < 0.1 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

/** One request costs millionths of a dollar, so its price is given for a million of them. */
export const perMillion = ({ cost }: Billed, table: PriceTable): string => formatDollars(cost[table] * 1e6);

/** `3 reads, 10 small`. */
export function formatOperations({ operations }: Billed, table: PriceTable): string {
  const { reads, writes, small, deletes = 0 } = { deletes: 0, ...operations[table] };
  const parts = [
    reads > 0 && counted(reads, "read"),
    writes > 0 && counted(writes, "write"),
    deletes > 0 && counted(deletes, "delete"),
    small > 0 && `${formatNumber(small)} small`,
  ];
  return parts.filter(Boolean).join(", ") || "–";
}
