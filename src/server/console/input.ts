// Checks the fields of a request's JSON. Each throws INVALID_ARGUMENT.
import type { DescMessage } from "@bufbuild/protobuf";
import { invalidArgument } from "../../protocol/status.js";
import { readJson } from "../../protocol/json.js";

export const MAX_INT32 = 2 ** 31 - 1;
export const MAX_PAGE_SIZE = 500;

export function readCount(name: string, json: unknown, min: number, max: number): number {
  if (typeof json === "number" && Number.isInteger(json) && json >= min && json <= max) return json;
  throw invalidArgument(`"${name}" must be a whole number from ${min} to ${max}.`);
}

export function readCursor(json: unknown): Uint8Array | undefined {
  if (json !== undefined && typeof json !== "string") throw invalidArgument('"cursor" must be a string.');
  return json ? Buffer.from(json, "base64url") : undefined;
}

export const writeCursor = (cursor: Uint8Array): string => Buffer.from(cursor).toString("base64url");

/** The encoded message, from its proto3 JSON. */
export function readMessage(schema: DescMessage, json: unknown): Uint8Array {
  return readJson({ input: schema, output: schema }, Buffer.from(JSON.stringify(json ?? {})));
}
