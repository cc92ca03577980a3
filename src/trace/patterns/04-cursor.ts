import { measure, model, p, type Findings } from "./library.js";

// --- setup
const Entry = model("Entry", { id: "auto" }, { number: p.int().indexed() });
const entries = Entry.query().orderBy("number");

/** Gives the cursor that the link on page 99 would hold. */
export async function seed(): Promise<string> {
  await Entry.putMany(Array.from({ length: 1020 }, (_, n) => ({ number: n + 1 })));
  return (await entries.page(990)).next!;
}

// --- poor
export async function poor(): Promise<Findings> {
  const items = await entries.offset(990).limit(10).all();
  return { "Page 100": `${items[0]!.number} to ${items.at(-1)!.number}` };
}

// --- good
export async function good(cursor: string): Promise<Findings> {
  const { items } = await entries.page(10, { after: cursor });
  return { "Page 100": `${items[0]!.number} to ${items.at(-1)!.number}` };
}

// --- more
// By cursor, a page costs the same at any depth. Keys-only queries have cursors too.
export async function more(): Promise<Findings> {
  const first = await entries.page(10);
  const byOffset = await measure(() => entries.offset(10).limit(10).all());
  const byCursor = await measure(() => entries.page(10, { after: first.next }));
  const firstKeys = await entries.keys().page(10);
  const keys = await measure(() => entries.keys().page(10, { after: firstKeys.next }));
  return {
    "Reads for page 2, by offset": byOffset.operations.classic.reads,
    "Reads for page 2, by cursor": byCursor.operations.classic.reads,
    "Reads for page 2 of keys, by cursor": keys.operations.classic.reads,
    "Small operations for it": keys.operations.classic.small,
  };
}
