import { model, p, task, transaction, type Findings, type Scratch } from "./library.js";

// --- setup
const Account = model("Account", { id: "name" }, { balance: p.int() });

const sendReceipt = task(
  "patterns.receipt",
  { amount: p.int() },
  (_, { attempt }) => {
    if (attempt < 3) throw new Error("The mail server is away.");
  },
  { retry: { minBackoffSeconds: 0 } },
);

export async function seed(): Promise<void> {
  await Account.putMany(["ann", "bob"].map((id) => ({ id, balance: 100 })));
}

async function transfer(amount: number, { crash = false } = {}): Promise<void> {
  const [ann, bob] = await Account.getMany(["ann", "bob"]);
  await Account.put({ ...ann!, balance: ann!.balance - amount });
  await sendReceipt.enqueue({ amount });
  if (crash) throw new Error("The process died.");
  await Account.put({ ...bob!, balance: bob!.balance + amount });
}

async function total(): Promise<number> {
  const [ann, bob] = await Account.getMany(["ann", "bob"]);
  return ann!.balance + bob!.balance;
}

// --- poor
export async function poor(): Promise<Findings> {
  await transfer(30, { crash: true }).catch(() => {});
  const afterCrash = await total();
  await transfer(30);
  return { "Money in all, after a crash": afterCrash };
}

// --- good
export async function good(): Promise<Findings> {
  await transaction(() => transfer(30, { crash: true })).catch(() => {});
  const afterCrash = await total();
  await transaction(() => transfer(30));
  return { "Money in all, after a crash": afterCrash };
}

// --- more
// A task exists exactly if its transaction commits, and is retried until it succeeds.
export async function more(server: Scratch): Promise<Findings> {
  await transaction(() => transfer(30, { crash: true })).catch(() => {});
  const afterCrash = await server.runTasks();
  await transaction(() => transfer(30));
  const afterCommit = await server.runTasks();
  return {
    "Attempts at a receipt, after a crash": afterCrash.join(", ") || "none",
    "After a commit": afterCommit.join(", "),
  };
}
