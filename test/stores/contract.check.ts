import { describe } from "vitest";
import { storeContract } from "../store/contract.js";
import { emptyStore, SHARED_STORES } from "./support.js";

describe.each(SHARED_STORES)("the %s store", (name) => {
  storeContract(() => emptyStore(name), { durable: true, shared: true });
});
