import { model, p, type Findings } from "./library.js";

// --- setup
const User = model("User", { id: "auto" }, { email: p.string().indexed(), name: p.string() });
const Member = model("Member", { id: "name" }, { name: p.string(), nickname: p.string().unique().nullable() });

export async function seed(): Promise<void> {
  await User.put({ email: "ann@example.com", name: "Ann" });
  await Member.put({ id: "ann@example.com", name: "Ann" });
}

// --- poor
export async function poor(): Promise<Findings> {
  const user = await User.query().where("email", "==", "ann@example.com").first();
  return { Found: user!.name };
}

// --- good
export async function good(): Promise<Findings> {
  const member = await Member.get("ann@example.com");
  return { Found: member!.name };
}

// --- more
// A second unique value is claimed in its owner's transaction, so a put that fails leaves no claim.
export async function more(): Promise<Findings> {
  const attempt = (write: Promise<unknown>): Promise<string> => write.then(() => "stored").catch(() => "refused");
  return {
    "A second member with Ann's address claims 'ace'": await attempt(
      Member.insert({ id: "ann@example.com", name: "Anna", nickname: "ace" }),
    ),
    "Bob then claims 'ace'": await attempt(Member.insert({ id: "bob@example.com", name: "Bob", nickname: "ace" })),
    "Cy then claims 'ace'": await attempt(Member.insert({ id: "cy@example.com", name: "Cy", nickname: "ace" })),
  };
}
