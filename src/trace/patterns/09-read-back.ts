import { model, p, transaction, type Findings } from "./library.js";

// --- setup
const Ticket = model("Ticket", { id: "name" }, { state: p.string() });

export async function seed(): Promise<void> {
  await Ticket.put({ id: "t1", state: "open" });
}

// --- poor
export async function poor(): Promise<Findings> {
  const ticket = await transaction(async () => {
    await Ticket.update("t1", { state: "closed" });
    return Ticket.get("t1", { cache: false });
  });
  return { "State read after closing": ticket!.state };
}

// --- good
export async function good(): Promise<Findings> {
  await transaction(() => Ticket.update("t1", { state: "closed" }));
  const ticket = await Ticket.get("t1", { cache: false });
  return { "State read after closing": ticket!.state };
}

// --- more
// The transaction's cache hides this for gets, but not for queries.
export async function more(): Promise<Findings> {
  return transaction(async () => {
    const { key } = await Ticket.update("t1", { state: "closed" });
    return {
      "By a get, with the cache": (await Ticket.get(key))!.state,
      "By an ancestor query": (await Ticket.query().ancestor(key).first())!.state,
    };
  });
}
