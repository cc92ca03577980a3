import { describe } from "vitest";
import { storeContract } from "../store/contract.js";
import { freshStore, SHARED_STORES } from "./support.js";

describe.each(SHARED_STORES)("the %s store", (name) => {
  storeContract(() => freshStore(name), { durable: true, shared: true });
});
