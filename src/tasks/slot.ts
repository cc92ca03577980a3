// A task's one indexed value. Slots sort by lane and then by time, so the built-in index of one property answers all
// that is asked, in both modes and with no composite index:
//
//   pending/mail/welcome/1798884000000000k3f9a2      state / queue / handler / due time, then a serial that breaks ties
//
// In place of a handler there is `*` for a path, and nothing for a full URL. This is part of the stored format.
import { isAppEngineStyle, type State, type Task } from "./task.js";

/** The tasks that one kind of work applies to. Tombstones are all in one, with no queue. */
export interface Lane {
  readonly state: State;
  readonly queue: string;
  /** Empty for tasks with a URL. */
  readonly handler: string;
  /** Whether its tasks need a task target. */
  readonly isPath: boolean;
}

export const TOMBSTONES: Lane = { state: "tombstone", queue: "", handler: "", isPath: false };

/** Sorts after every slot, and after the rest of any slot. */
export const END = "~";

const TIME_DIGITS = 16;
const SERIAL_DIGITS = 6;
const SERIALS = 36 ** SERIAL_DIGITS;

let serial = Math.floor((Math.random() * SERIALS) / 2);

export const prefixOf = ({ state, queue, handler, isPath }: Lane): string =>
  `${state}/${queue}/${isPath ? "*" : handler}/`;

/** Sorts before the lane's slots of that time, and after all earlier ones. */
export const positionAt = (lanePrefix: string, time: number): string =>
  lanePrefix + String(time).padStart(TIME_DIGITS, "0");

/** Sorts before all slots of the task's lane. */
export function laneStartOf(task: Task): string {
  const { state, queue, handler = "" } = task;
  return prefixOf(state === "tombstone" ? TOMBSTONES : { state, queue, handler, isPath: isAppEngineStyle(task) });
}

/** Tasks that one process gives the same time keep their order, and a poller can resume among them. */
export function newSlot(task: Task): string {
  serial = (serial + 1) % SERIALS;
  return positionAt(laneStartOf(task), task.due) + serial.toString(36).padStart(SERIAL_DIGITS, "0");
}

export function laneOf(slot: string): Lane {
  const [state, queue = "", handler = ""] = slot.split("/", 3);
  const isPath = handler === "*";
  return { state: state as State, queue, handler: isPath ? "" : handler, isPath };
}

/** The time of a slot or a position. */
export function timeOf(slot: string): number {
  const start = slot.lastIndexOf("/") + 1;
  return Number(slot.slice(start, start + TIME_DIGITS));
}
