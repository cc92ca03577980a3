import { type Entity, type KeyOf, p, type Page, task, transaction, UniqueError } from "kindred-datastore";
import { Greeting, Listing, totals, User } from "./models.js";

const PAGE_SIZE = 10;

export interface Entry {
  readonly greeting: Greeting;
  readonly author: string;
}

/**
 * Brings the counter and the search index into line with one greeting. A task may run twice, or late, so it compares
 * what is there with what should be, and does not simply add one.
 */
const reconcile = task("reconcile", { key: p.ref(Greeting) }, ({ key }) =>
  transaction(async () => {
    const id = `${key.parent.id}/${key.id}`;
    const [greeting, listing] = await Promise.all([Greeting.get(key), Listing.get(id)]);
    if (greeting && !listing) {
      await Listing.put({ id, greeting: key, text: greeting.text, posted: greeting.posted });
      await totals.add("greetings", 1);
    } else if (listing && !greeting) {
      await Listing.delete(id);
      await totals.add("greetings", -1);
    }
  }),
);

/** The user with a handle, who is new if nobody has it yet. */
async function userNamed(handle: string): Promise<Entity<typeof User>> {
  try {
    return (await User.getBy("handle", handle)) ?? (await User.put({ handle }));
  } catch (error) {
    const winner = error instanceof UniqueError && (await User.getBy("handle", handle));
    if (!winner) throw error;
    return winner;
  }
}

export async function sign(handle: string, text: string): Promise<void> {
  const user = await userNamed(handle.trim().toLowerCase());
  await transaction(async () => {
    const { key } = await Greeting.insert({ parent: user.key, text: text.trim() });
    await reconcile.enqueue({ key });
  });
}

export function erase(key: KeyOf<typeof Greeting>): Promise<void> {
  return transaction(async () => {
    await Greeting.delete(key);
    await reconcile.enqueue({ key });
  });
}

export async function latest(after: string | null, handle: string | null): Promise<Page<Entry>> {
  let query = Greeting.query().orderBy("posted", "desc");
  if (handle) {
    const user = await User.getBy("handle", handle);
    if (!user) return { items: [], next: null };
    query = query.ancestor(user.key);
  }
  const { items, next } = await query.page(PAGE_SIZE, { after });
  return { items: await withAuthors(items), next };
}

export async function search(words: string, after: string | null): Promise<Page<Entry>> {
  const query = Listing.search(words).orderBy("posted", "desc").include("greeting");
  const { items, next } = await query.page(PAGE_SIZE, { after });
  return { items: await withAuthors(items.flatMap(({ refs }) => refs.greeting ?? [])), next };
}

/** The gets start together, so they are one lookup. */
function withAuthors(greetings: readonly Greeting[]): Promise<Entry[]> {
  return Promise.all(
    greetings.map(async (greeting) => ({ greeting, author: (await User.get(greeting.key.parent))?.handle ?? "" })),
  );
}

export const count = (): Promise<number> => totals.get("greetings");
