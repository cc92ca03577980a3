import type { Billed } from "./report.js";

// Making a format costs far more than using it, and the advice on a full ring has thousands of figures.
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const TENTHS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

/** `a`, `a and b`, `a, b, c, d, e and 3 more`. */
export function listed(names: readonly string[]): string {
  const shown = names.length > 6 ? [...names.slice(0, 5), `${names.length - 5} more`] : names;
  return shown.length < 2 ? shown.join() : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

export function duration(ms: number): string {
  return `${(ms < 10 ? TENTHS : WHOLE).format(ms)} ms`;
}

/** One request costs too little to read, so this prices a million of them. */
export function perMillion({ cost }: Billed): string {
  const [classic, current] = [cost.classic, cost.current].map((dollars) => DOLLARS.format(dollars * 1e6));
  return `${classic} per million requests at 2013's prices, and ${cost.current > 0 ? current : "nothing"} at today's`;
}
