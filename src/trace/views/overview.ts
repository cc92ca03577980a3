import { KEY_PROPERTY } from "../../data/names.js";
import type { Call } from "../../protocol/call.js";
import { unreadIndexes } from "../advisor/indexes.js";
import type { Archive } from "../archive.js";
import { Counts, CountsByCall } from "../counts.js";
import { NO_PATH } from "../path-sums.js";
import { totalsOf } from "../prices.js";
import type { Recorder } from "../recorder.js";
import type { IndexUse, Overview } from "../report.js";
import type { Usage } from "../usage.js";
import { heldRequests, viewsOf } from "./held.js";
import { byCost, callTotalsOf } from "./request.js";

const MAX_ADVICE = 100;
/** This pattern and those after it are about wrong data, not about cost. */
const FIRST_ABOUT_CORRECTNESS = 8;

export async function overviewOf(recorder: Recorder, mode: Overview["mode"], call: Call): Promise<Overview> {
  const { archive } = recorder;
  const paths = [...archive.sums.values()].filter(({ isEmpty }) => !isEmpty);
  const all = new CountsByCall();
  for (const { byCall } of paths) all.merge(byCall);

  const byPath = paths.map(({ path, requests, byCall }) => ({
    path,
    requests,
    ...totalsOf(Counts.of(byCall.values())),
    byCall: callTotalsOf(byCall),
  }));
  const pathsOf = (name: string): Overview["byCall"][number]["byPath"] =>
    paths.flatMap(({ path, byCall }) => (byCall.has(name) ? { path, ...totalsOf(byCall.of(name)) } : [])).sort(byCost);
  return {
    recording: recorder.isOn,
    keepsValues: recorder.keepsValues,
    mode,
    since: archive.since,
    totals: totalsOf(Counts.of(all.values())),
    byPath: byPath.sort(byCost),
    byCall: callTotalsOf(all).map((totals) => ({ ...totals, byPath: pathsOf(totals.name) })),
    indexes: indexUses(archive.usage),
    advice: await gatherAdvice(archive, mode, call),
  };
}

function indexUses({ projects }: Usage): IndexUse[] {
  const uses: IndexUse[] = [];
  for (const [project, kinds] of projects) {
    for (const [kind, { properties, composites }] of kinds) {
      for (const [name, { writes, queries }] of properties) {
        if (name !== KEY_PROPERTY)
          uses.push({ project, kind, index: `${kind}(${name})`, composite: false, writes, queries });
      }
      for (const [index, { writes, queries }] of composites) {
        uses.push({ project, kind, index, composite: true, writes, queries });
      }
    }
  }
  return uses.sort((a, b) => b.writes - a.writes);
}

/** Wrong data comes first, then money at the prices of the server's mode, and then time. */
async function gatherAdvice(archive: Archive, mode: Overview["mode"], call: Call): Promise<Overview["advice"]> {
  const fromTotals = [...unreadIndexes(archive.usage)].map((advice) => ({ ...advice, requests: 0 }));
  const said = new Set(fromTotals.map(({ title }) => title));
  const gathered = new Map<string, Overview["advice"][number]>();
  for await (const { id, request, advice } of viewsOf(archive, heldRequests(archive), call)) {
    for (const one of advice.filter(({ title }) => !said.has(title))) {
      const cause = JSON.stringify([request.path, one.title]);
      const earlier = gathered.get(cause) ?? {
        ...one,
        steps: [],
        path: request.path ?? NO_PATH,
        example: id,
        requests: 0,
      };
      gathered.set(cause, { ...earlier, requests: earlier.requests + 1 });
    }
  }
  const weights = ({ pattern, saving, requests }: Overview["advice"][number]): number[] => [
    Number(pattern >= FIRST_ABOUT_CORRECTNESS),
    ...[saving.cost[mode], saving.ms, saving.cost.classic, 1].map((each) => each * (requests || 1)),
  ];
  return [...fromTotals, ...gathered.values()]
    .map((advice) => ({ advice, weights: weights(advice) }))
    .sort((a, b) => b.weights.map((weight, i) => weight - a.weights[i]!).find(Boolean) ?? 0)
    .map(({ advice }) => advice)
    .slice(0, MAX_ADVICE);
}
