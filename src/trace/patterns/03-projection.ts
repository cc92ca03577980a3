import { measure, model, p, type Findings, type Scratch } from "./library.js";

// --- setup
const Book = model(
  "Book",
  { id: "name" },
  { title: p.string().indexed(), genre: p.string().indexed(), text: p.text() },
);

export async function seed(): Promise<void> {
  const genres = ["drama", "poetry", "travel"];
  const text = "word ".repeat(400);
  await Book.putMany(
    Array.from({ length: 100 }, (_, n) => ({ id: `b${n}`, title: `Volume ${n}`, genre: genres[n % 3]!, text })),
  );
}

// --- poor
export async function poor(): Promise<Findings> {
  const books = await Book.query().all();
  return { Titles: books.map((book) => book.title).length };
}

// --- good
export async function good(): Promise<Findings> {
  const rows = await Book.query().select("title").all();
  return { Titles: rows.map((row) => row.title).length };
}

// --- more
// It is only maybe cheaper. With a filter it needs a composite index, which adds writes, and its values can be stale.
export async function more(server: Scratch): Promise<Findings> {
  const genres = await Book.query().select("genre").distinct().all();

  const book = { title: "Odes", genre: "verse", text: "" };
  const before = await measure(() => Book.put({ id: "one", ...book }));
  const columns = ["genre", "title"].map((name) => ({ name, descending: false }));
  await server.declareIndex({ kind: "Book", ancestor: false, columns });
  const after = await measure(() => Book.put({ id: "two", ...book }));

  server.lag();
  await Book.put({ id: "one", ...book, title: "Epodes" });
  const row = await Book.query().where("genre", "==", "verse").select("title").first();
  return {
    "Distinct genres": genres.map(({ genre }) => genre).join(", "),
    "Writes to insert, without the composite index": before.operations.classic.writes,
    "Writes to insert, with it": after.operations.classic.writes,
    "Projected title, just after a change to 'Epodes'": row!.title,
  };
}
