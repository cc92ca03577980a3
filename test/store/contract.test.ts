import { describe } from "vitest";
import { tempDir } from "../support/files.js";
import { storeContract } from "./contract.js";

describe("the memory store", () => storeContract(() => "memory", { durable: false, shared: false }));
describe("the disk store", () => storeContract(tempDir, { durable: true, shared: false }));
