import { status } from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { range } from "../support/db.js";
import { namesOf, read, start } from "./client.js";

describe.each([{ concurrencyMode: "pessimistic" }, { concurrencyMode: "optimistic" }, { mode: "classic" }])(
  "with %j",
  (options) => {
    /** Ann has 10 and Bob has 0, in one bank. */
    async function withAccounts() {
      const { datastore } = await start(options);
      const [ann, bob] = ["ann", "bob"].map((name) => datastore.key(["Bank", "b", "Account", name]));
      await datastore.save([
        { key: ann, data: { n: 10 } },
        { key: bob, data: { n: 0 } },
      ]);
      return { datastore, ann, bob, accounts: (reader) => reader.createQuery("Account").hasAncestor(ann.parent) };
    }

    test.each(["run", "get", "query", "commit"])(
      "a transaction that begins with %s commits all its writes",
      async (first) => {
        const { datastore, ann, bob, accounts } = await withAccounts();
        const transaction = datastore.transaction();
        if (first === "run") await transaction.run();
        if (first === "query") expect(namesOf((await accounts(transaction).run())[0])).toEqual(["ann", "bob"]);
        const receipt = datastore.key("Receipt");
        transaction.save([
          { key: bob, data: { n: 10 } },
          { key: receipt, data: { n: 10 } },
        ]);
        transaction.delete(ann);
        if (first !== "commit") expect(await read(transaction, bob)).toEqual({ n: 0 });
        await transaction.commit();
        expect(await Promise.all([ann, bob, receipt].map((key) => read(datastore, key)))).toEqual([
          undefined,
          { n: 10 },
          { n: 10 },
        ]);
      },
    );

    test("a rollback writes nothing, and frees what was read", async () => {
      const { datastore, ann, bob } = await withAccounts();
      const transaction = datastore.transaction();
      await transaction.get(ann);
      transaction.delete(bob);
      await transaction.rollback();
      await datastore.save({ key: ann, data: { n: 1 } });
      expect([await read(datastore, ann), await read(datastore, bob)]).toEqual([{ n: 1 }, { n: 0 }]);
    });

    test("a commit that fails in part writes nothing", async () => {
      const { datastore, ann, bob } = await withAccounts();
      const transaction = datastore.transaction();
      await transaction.run();
      transaction.delete(bob);
      transaction.insert({ key: ann, data: {} });
      await expect(transaction.commit()).rejects.toMatchObject({ code: status.ALREADY_EXISTS });
      expect(await read(datastore, bob)).toEqual({ n: 0 });
    });

    test.each(["explicit", "lazy"])(
      "a read-only transaction, %s, keeps its snapshot and blocks nobody",
      async (begin) => {
        const { datastore, ann, bob, accounts } = await withAccounts();
        const transaction = datastore.transaction({ readOnly: true });
        if (begin === "explicit") await transaction.run();
        await transaction.get(ann);
        await datastore.delete([ann, bob]);
        expect(await read(transaction, bob)).toEqual({ n: 0 });
        expect(namesOf((await accounts(transaction).run())[0])).toEqual(["ann", "bob"]);
        await transaction.commit();
      },
    );

    test("a read-only transaction cannot write", async () => {
      const { datastore, ann } = await withAccounts();
      const transaction = datastore.transaction({ readOnly: true });
      await transaction.run();
      transaction.delete(ann);
      await expect(transaction.commit()).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
      expect(await read(datastore, ann)).toEqual({ n: 10 });
    });

    test("of two transactions that read and write one entity, one is aborted", async () => {
      const { datastore, ann } = await withAccounts();
      const transactions = range(2).map(() => datastore.transaction());
      for (const [n, transaction] of transactions.entries()) {
        await transaction.get(ann);
        transaction.save({ key: ann, data: { n } });
      }
      const codes = (await Promise.allSettled(transactions.map((t) => t.commit()))).map(
        ({ reason }) => reason?.code ?? status.OK,
      );
      expect(codes.toSorted()).toEqual([status.OK, status.ABORTED]);
      expect(await read(datastore, ann)).toEqual({ n: codes.indexOf(status.OK) });
    });

    test("concurrent increments that retry when aborted are all counted", async () => {
      const { datastore, bob } = await withAccounts();
      async function increment() {
        const transaction = datastore.transaction();
        try {
          const { n } = await read(transaction, bob);
          transaction.save({ key: bob, data: { n: n + 1 } });
          await transaction.commit();
        } catch (error) {
          if (error.code !== status.ABORTED) throw error;
          await increment();
        }
      }
      await Promise.all(range(6).map(increment));
      expect(await read(datastore, bob)).toEqual({ n: 6 });
    });
  },
);
