// Makes a request message from a REST call's encoded body and its URL. Of two values for a field, the later holds.
import { type Bytes, encodeUtf8 } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import type { MethodName } from "./cloud-tasks.js";

const VIEWS = ["VIEW_UNSPECIFIED", "BASIC", "FULL"];

const text = (field: number, value: string): Bytes => bytesField(bytesTag(field), encodeUtf8(value));
const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export function bindUrl(method: MethodName, body: Bytes, resource: string, query: string): Bytes {
  const parameters = new URLSearchParams(query);
  const all = (name: string): string[] => [...parameters.getAll(name), ...parameters.getAll(snakeCase(name))];
  const one = (name: string): string => all(name)[0] ?? "";
  const page = (): Bytes => varintField(varintTag(3), sizeOf(one("pageSize"))) + text(4, one("pageToken"));
  const view = (): Bytes => varintField(varintTag(2), viewOf(one("responseView")));

  const name = text(1, resource);
  switch (method) {
    case "ListQueues":
      return name + text(2, one("filter")) + page();
    case "ListTasks":
      return name + view() + page();
    case "GetTask":
      return name + view();
    case "CreateQueue":
      return name + bytesField(bytesTag(2), body);
    case "UpdateQueue": {
      const paths = [...all("updateMask"), ...all("updateMask.paths")].flatMap((list) => list.match(/[^,]+/g) ?? []);
      const mask = paths.map((path) => text(1, snakeCase(path))).join("");
      return bytesField(bytesTag(1), body + name) + bytesField(bytesTag(2), mask);
    }
    default:
      return body + name;
  }
}

function sizeOf(size: string): number {
  if (/^\d*$/.test(size) && Number(size) < 2 ** 31) return Number(size);
  throw invalidArgument("pageSize must be from 0 to 2147483647.");
}

function viewOf(view: string): number {
  const number = /^[012]?$/.test(view) ? Number(view) : VIEWS.indexOf(view);
  if (number < 0) throw invalidArgument("responseView must be BASIC or FULL.");
  return number;
}
