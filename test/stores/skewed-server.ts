// A process whose clock is some days off. It increments a counter in a store, and prints each count with its time.
const [url, days] = process.argv.slice(2);
const realNow = Date.now;
Date.now = () => realNow() + Number(days) * 86_400_000;

const { openStore } = await import("../../src/store/open-store.js");
const { increment, rows } = await import("./updates.js");

const store = await openStore(url);
const done = [];
while (done.length < 20) done.push(await increment(store, "n", rows("n")));
await store.close();
console.log(JSON.stringify(done));
