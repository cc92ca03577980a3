import { measure, model, p, transaction, type Findings, type Scratch } from "./library.js";

// --- setup
// This database has a shared cache, as Memcache was.
const Settings = model("Settings", { id: "name" }, { theme: p.string() });

export async function seed(): Promise<void> {
  await Settings.put({ id: "site", theme: "dark" });
}

// --- poor
export async function poor(): Promise<Findings> {
  const page = [];
  for (const part of ["header", "body", "footer"]) {
    const settings = await Settings.get("site", { cache: false });
    page.push(`${settings!.theme} ${part}`);
  }
  return { Page: page.join(", ") };
}

// --- good
export async function good(): Promise<Findings> {
  const page = [];
  for (const part of ["header", "body", "footer"]) {
    const settings = await Settings.get("site");
    page.push(`${settings!.theme} ${part}`);
  }
  return { Page: page.join(", ") };
}

// --- more
// A get tries the request's cache, then the shared one, then Datastore. A transaction has a cache of its own.
export async function more(server: Scratch): Promise<Findings> {
  async function answerer(): Promise<string> {
    const { trace } = await measure(() => Settings.get("site"));
    return trace.cacheHits > 0 ? trace.timeline[0]!.summary : "Datastore";
  }
  return {
    "The first get": await answerer(),
    "The second": await answerer(),
    "The first of the next request": await server.request(answerer),
    ...(await transaction(async () => ({
      "The first in a transaction": await answerer(),
      "The second in it": await answerer(),
    }))),
  };
}
