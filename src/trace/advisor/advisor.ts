import type { RecordedRequest } from "../request.js";
import type { Advice } from "../report.js";
import type { CallEvent, Event } from "../timeline.js";
import type { Usage } from "../usage.js";
import { indexEverything } from "./indexes.js";
import { loadForOneField } from "./projection.js";
import { globalQueryAfterWrite, pageByOffset, queryByUniqueProperty } from "./queries.js";
import { relatedWrites } from "./related-writes.js";
import { getAgain, readBackInTransaction } from "./rereads.js";
import type { Rule, Scene } from "./rule.js";
import { oneAtATime, serialFetches } from "./serial.js";

/** One for each pattern, in their order. */
const RULES: readonly Rule[] = [
  queryByUniqueProperty,
  indexEverything,
  loadForOneField,
  pageByOffset,
  getAgain,
  oneAtATime,
  serialFetches,
  relatedWrites,
  readBackInTransaction,
  globalQueryAfterWrite,
];

export function advise({ app }: RecordedRequest, timeline: readonly Event[], usage: Usage): Advice[] {
  const scene: Scene = {
    calls: timeline.filter((event): event is CallEvent => "call" in event && event.call.error === undefined),
    fetches: timeline.filter((event) => "fetch" in event),
    blindReads: app?.blindReads ?? [],
    counters: app?.counters ?? [],
    usage,
  };
  return RULES.flatMap((rule) => [...rule(scene)]);
}
