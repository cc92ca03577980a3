import { model, p, type Findings } from "./library.js";

// --- setup
const Reading = model("Reading", { id: "auto" }, { celsius: p.float() });
const readings = Array.from({ length: 100 }, (_, n) => ({ celsius: 15 + n / 10 }));

// --- poor
export async function poor(): Promise<Findings> {
  const stored = [];
  for (const reading of readings) stored.push(await Reading.put(reading));
  return { Stored: stored.length };
}

// --- good
// Puts that are started together become one call, just as Reading.putMany(readings) would.
export async function good(): Promise<Findings> {
  const stored = await Promise.all(readings.map((reading) => Reading.put(reading)));
  return { Stored: stored.length };
}
