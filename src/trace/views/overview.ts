import { KEY_PROPERTY } from "../../data/names.js";
import type { Call } from "../../protocol/call.js";
import { unreadIndexes } from "../advisor/indexes.js";
import { SumsByPath, type Archive } from "../archive.js";
import { Counts, CountsByCall } from "../counts.js";
import { totalsOf } from "../prices.js";
import type { Recorder } from "../recorder.js";
import type { IndexUse, Overview } from "../report.js";
import type { Usage } from "../usage.js";
import { heldRequests, viewsOf } from "./held.js";
import { byCost, callTotalsOf } from "./request.js";

const MAX_ADVICE = 100;

export async function overviewOf(recorder: Recorder, mode: Overview["mode"], call: Call): Promise<Overview> {
  const { archive } = recorder;
  const paths = new SumsByPath();
  for (const [path, { requests, byCall }] of archive.sums) {
    if (requests === 0 && byCall.size === 0) continue;
    paths.of(path).requests += requests;
    paths.of(path).byCall.merge(byCall);
  }
  for (const request of archive.requests) paths.add(request);
  const all = new CountsByCall();
  for (const { byCall } of paths.values()) all.merge(byCall);

  const byPath = [...paths].map(([path, { requests, byCall }]) => ({
    path,
    requests,
    ...totalsOf(Counts.of(byCall.values())),
    byCall: callTotalsOf(byCall),
  }));
  const pathsOf = (name: string): Overview["byCall"][number]["byPath"] =>
    [...paths]
      .flatMap(([path, { byCall }]) => (byCall.has(name) ? { path, ...totalsOf(byCall.of(name)) } : []))
      .sort(byCost);
  return {
    recording: recorder.isOn,
    keepsValues: recorder.keepsValues,
    mode,
    since: archive.since,
    totals: totalsOf(Counts.of(all.values())),
    byPath: byPath.sort(byCost),
    byCall: callTotalsOf(all).map((totals) => ({ ...totals, byPath: pathsOf(totals.name) })),
    indexes: indexUses(archive.usage),
    advice: await gatherAdvice(archive, call),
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

async function gatherAdvice(archive: Archive, call: Call): Promise<Overview["advice"]> {
  const fromTotals = [...unreadIndexes(archive.usage)].map((advice) => ({ ...advice, requests: 0 }));
  const said = new Set(fromTotals.map(({ title }) => title));
  const gathered = new Map<string, Overview["advice"][number]>();
  for await (const { id, request, advice } of viewsOf(archive, heldRequests(archive), call)) {
    for (const one of advice.filter(({ title }) => !said.has(title))) {
      const cause = JSON.stringify([request.path, one.title]);
      const earlier = gathered.get(cause) ?? { ...one, steps: [], path: request.path, example: id, requests: 0 };
      gathered.set(cause, { ...earlier, requests: earlier.requests + 1 });
    }
  }
  const weight = ({ saving, requests }: Overview["advice"][number]): number => saving.cost.classic * (requests || 1);
  return [...fromTotals, ...gathered.values()]
    .sort((a, b) => weight(b) - weight(a) || b.requests - a.requests)
    .slice(0, MAX_ADVICE);
}
