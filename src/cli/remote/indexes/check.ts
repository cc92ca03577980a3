import { advise, type Declared, type Verdict } from "../../../index/advice.js";
import type { IndexNeed } from "../../../index/matching.js";
import type { IndexSummary } from "../../../server/admin/overview.js";
import type { IndexesFlags } from "../../commands/indexes.js";
import { log, writeLines } from "../../output.js";
import { Remote } from "../remote.js";
import { counted } from "../../../protocol/words.js";
import { jsonLines, printable } from "../text.js";
import { fetchIndexes, isDeclared, isInFile, nameOf } from "./overview.js";

type IndexVerdict = Verdict<IndexSummary & Declared>;

export async function check(flags: IndexesFlags): Promise<void> {
  const remote = new Remote(flags);
  const { indexes, indexFile } = await fetchIndexes(remote);
  if (indexFile?.error !== undefined && indexFile.exists) log(printable(indexFile.error));
  const verdicts = advise(indexes.filter(isDeclared).map((index) => ({ ...index, isInFile: isInFile(index) })));
  writeLines(process.stdout, flags.json ? jsonLines(verdicts.map(toJson)) : describe(verdicts, remote.target.project));
}

const wasUsed = ({ index }: IndexVerdict): boolean => index.usedSuffixLengths.length > 0;

function toJson(verdict: IndexVerdict): object {
  const { index, drop, builtInsServe, merges } = verdict;
  const { id, kind, ancestor, columns, source } = index;
  const served = merges.map(({ need, indexes }) => ({
    ancestor: need.ancestor,
    equalities: need.equalities,
    order: need.suffix,
    indexIds: indexes.map(({ id }) => id),
  }));
  return { id, kind, ancestor, columns, source, used: wasUsed(verdict), drop, builtInsServe, merges: served };
}

function describe(verdicts: readonly IndexVerdict[], project: string): string[] {
  if (verdicts.length === 0) return [`Project ${project} has no declared indexes.`];
  const droppable = verdicts.filter(({ drop }) => drop);
  const section = (heading: string, members: IndexVerdict[], reasons: (verdict: IndexVerdict) => string[]): string[] =>
    members.length === 0
      ? []
      : [
          heading,
          ...members.flatMap((verdict) => [`  ${nameOf(verdict.index)}`, ...reasons(verdict).map((x) => `    ${x}`)]),
          "",
        ];
  const replaces = ({ index }: IndexVerdict): string[] =>
    droppable
      .filter(({ merges }) => merges.some(({ indexes }) => indexes.includes(index)))
      .map((verdict) => `stands in for ${nameOf(verdict.index)}`);

  const total = counted(verdicts.length, "declared index", "declared indexes");
  return [
    ...section("Used, but can be dropped:", droppable.filter(wasUsed), replacements),
    ...section(
      "Never used, and can be dropped:",
      droppable.filter((verdict) => !wasUsed(verdict)),
      replacements,
    ),
    ...section(
      "Never used, but needed once those are dropped:",
      verdicts.filter((x) => !x.drop && !wasUsed(x)),
      replaces,
    ),
    ...(droppable.length === 0
      ? [`${total}: each is used, and none can be dropped.`]
      : [
          `${total}: ${droppable.length} can be dropped, and the queries that this store has run will still be served.`,
          "A merge makes writes cheaper, but can read many more rows than one index does.",
        ]),
  ];
}

function replacements({ builtInsServe, merges }: IndexVerdict): string[] {
  if (builtInsServe) return ["the built-in indexes serve its queries"];
  return merges.map(({ need, indexes }) => {
    const verb = indexes.length > 1 ? "merge to serve" : "serves";
    return `${indexes.map(nameOf).join(" and ")} ${verb} ${printable(queryOf(need))}`;
  });
}

function queryOf({ ancestor, equalities, suffix }: IndexNeed): string {
  const filters = [...(ancestor ? ["__key__ HAS ANCESTOR ?"] : []), ...equalities.map((name) => `${name} = ?`)];
  const order = suffix.map(({ name, descending }) => (descending ? `${name} DESC` : name));
  return `${filters.length > 0 ? `WHERE ${filters.join(" AND ")} ` : ""}ORDER BY ${order.join(", ")}`;
}
