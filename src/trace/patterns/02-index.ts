import { measure, model, p, type Findings } from "./library.js";

// --- setup
const fields = { title: p.string(), summary: p.string(), language: p.string(), words: p.int(), author: p.string() };
const article = { title: "Hello", summary: "A first post", language: "en", words: 120, author: "ann" };

// --- poor
const Post = model("Post", { id: "auto" }, fields, { indexed: "all" });

export async function poor(): Promise<Findings> {
  await Post.query().where("author", "==", "ann").all();
  await Post.put(article);
  return {};
}

// --- good
const Article = model("Article", { id: "auto" }, { ...fields, author: p.string().indexed() });

export async function good(): Promise<Findings> {
  await Article.query().where("author", "==", "ann").all();
  await Article.put(article);
  return {};
}

// --- more
// Each indexed value adds 2 writes to an insert, and 4 to a put that changes it.
export async function more(): Promise<Findings> {
  const findings: Findings = {};
  const samples = [
    model("None", { id: "name" }, { a: p.int(), b: p.int() }),
    model("One", { id: "name" }, { a: p.int().indexed(), b: p.int() }),
    model("Two", { id: "name" }, { a: p.int().indexed(), b: p.int().indexed() }),
  ];
  for (const [count, Sample] of samples.entries()) {
    const insert = await measure(() => Sample.put({ id: "x", a: 1, b: 1 }));
    const change = await measure(() => Sample.put({ id: "x", a: 2, b: 2 }));
    findings[`Writes to insert, with ${count} indexed`] = insert.operations.classic.writes;
    findings[`Writes to change all, with ${count} indexed`] = change.operations.classic.writes;
  }
  return findings;
}
