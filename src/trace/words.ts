import type { Billed } from "./report.js";

/** `a`, `a and b`, `a, b, c, d, e and 3 more`. */
export function listed(names: readonly string[]): string {
  const shown = names.length > 6 ? [...names.slice(0, 5), `${names.length - 5} more`] : names;
  return shown.length < 2 ? shown.join() : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

export function duration(ms: number): string {
  return `${ms.toLocaleString("en-US", { maximumFractionDigits: ms < 10 ? 1 : 0 })} ms`;
}

/** One request costs too little to read, so this prices a million of them. */
export function perMillion({ cost }: Billed): string {
  const [classic, current] = [cost.classic, cost.current].map((dollars) =>
    (dollars * 1e6).toLocaleString("en-US", { style: "currency", currency: "USD" }),
  );
  return `${classic} per million requests at 2013's prices, and ${cost.current > 0 ? current : "nothing"} at today's`;
}
