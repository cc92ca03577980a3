import { Activity } from "../protocol/activity.js";
import type { Call } from "../protocol/call.js";
import type { ReadOptions } from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import type { View } from "./view.js";

/** Starts the account of what a call does. */
export function begin(call: Call, place: Activity["place"]): Activity {
  return (call.activity = new Activity(place));
}

export function beginRead(call: Call, place: Activity["place"], options: ReadOptions | undefined): Activity {
  const activity = begin(call, place);
  const choice = options?.consistencyType;
  if (choice?.case === "transaction") activity.transaction = choice.value;
  else if (choice?.case === "readTime") activity.sees = "past";
  return activity;
}

export function noteView(activity: Activity, view: View): void {
  if (view.begun) activity.transaction = view.begun;
  if (view.isStale) activity.sees = "eventual";
}
