import { model, p, type Findings, type Scratch } from "./library.js";

// --- setup
const List = model("List", { id: "name" }, {});
const Item = model("Item", { id: "name", parent: List }, { text: p.string() });
const parent = List.key("shopping");

export async function seed(server: Scratch): Promise<void> {
  await Item.put({ parent, id: "a", text: "milk" });
  server.lag();
}

/** Changes one item, and adds another. */
async function edit(): Promise<void> {
  await Item.putMany([
    { parent, id: "a", text: "oat milk" },
    { parent, id: "b", text: "bread" },
  ]);
}

const show = (items: { text: string }[]): string => items.map(({ text }) => text).join(", ");

// --- poor
export async function poor(): Promise<Findings> {
  await edit();
  return { Items: show(await Item.query().all()) };
}

// --- good
export async function good(): Promise<Findings> {
  await edit();
  return { Items: show(await Item.query().ancestor(parent).all()) };
}

// --- more
// A keys-only query and then a get mends the old value, and still misses the new item. A get is always current.
export async function more(): Promise<Findings> {
  await edit();
  return {
    "By keys-only query, then get": show(await Item.query().fresh().all()),
    "The new item, by get": (await Item.get(Item.key("b", parent), { cache: false }))!.text,
  };
}
