import { InvalidArgumentError, Option } from "commander";
import type { RemoteFlags } from "../remote/flags.js";

/** Which entities an import or an export is about. */
export interface ScopeFlags extends RemoteFlags {
  readonly kind?: readonly string[];
  readonly namespace?: readonly string[];
  readonly database?: string;
}

/** gcloud's spelling of the empty id. */
export const orDefault = (id: string): string => (id === "(default)" ? "" : id);

function addKind(kind: string, earlier: string[] = []): string[] {
  if (kind === "") throw new InvalidArgumentError("It is empty.");
  return [...earlier, kind];
}

export function scopeOptions(databaseHelp: string): Option[] {
  return [
    new Option("--kind <KIND>", "only this kind; repeatable").argParser(addKind),
    new Option("--namespace <ID>", 'only this namespace, which may be "(default)"; repeatable').argParser(
      (id, earlier: string[] = []) => [...earlier, orDefault(id)],
    ),
    new Option("--database <ID>", databaseHelp).argParser(orDefault),
  ];
}
