// What the other layers have to know of task queues.

/** Holds the tasks and queues of a database. */
export const TASK_NAMESPACE = "kindred.tasks";

/** A call with this header is a dispatcher's own. It is not traced, takes no injected fault and never reads stale data. */
export const DISPATCHER_HEADER = "kindred-dispatcher";

/** Every delivery of a task has this header, and no Kindred server answers a request that has it. */
export const DELIVERY_HEADER = "x-kindred-task";
