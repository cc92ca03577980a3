import { openDb } from "../support/db.js";

/** A server, with `ask` for the console's routes. A refusal rejects with `{ status, message }`. */
export async function openRoutes(options = {}) {
  const db = await openDb(options);
  async function ask(path, body = undefined) {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const reply = await (await fetch(`http://${db.hostPort}/kindred/console/${path}`, init)).json();
    if (reply.error) throw Object.assign(new Error(reply.error.message), { status: reply.error.status });
    return reply;
  }
  return { db, ask };
}

/** A RunQueryRequest, from GQL or a structured query. */
export const asking = (query) => ({
  projectId: "demo",
  ...(typeof query === "string" ? { gqlQuery: { queryString: query, allowLiterals: true } } : { query }),
});
