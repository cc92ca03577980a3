import { useEffect, useState } from "preact/hooks";
import { revision } from "./http.js";
import { useStore } from "./store.js";

export interface Requested<T> {
  /** The answer for the present `key`. It stays while it is being read again. */
  readonly data?: T;
  readonly error?: unknown;
  /** The answer for an earlier key, to show until there is one for this. */
  readonly stale?: T;
}

interface Pace {
  /** Read again this long after each answer, while the tab is in view. */
  readonly pollMs?: number;
  /** Wait this long first, in case `key` changes again. */
  readonly delayMs?: number;
}

/** Calls `load` whenever `key`, which is compared as JSON, changes, and after each `refresh()`. */
export function useRequest<T>(
  key: unknown,
  load: (signal: AbortSignal) => Promise<T>,
  { pollMs, delayMs = 0 }: Pace = {},
): Requested<T> {
  const id = JSON.stringify(key);
  const [last, setLast] = useState<{ id?: string; data?: T; error?: unknown }>({});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer: number | undefined;
    const run = async (isPoll: boolean): Promise<void> => {
      if (!isPoll || !document.hidden) {
        const outcome = await load(signal).then(
          (data) => ({ data }),
          (error: unknown) => ({ error }),
        );
        if (signal.aborted) return;
        setLast({ id, ...outcome });
      }
      if (pollMs !== undefined) timer = setTimeout(() => void run(true), pollMs);
    };
    if (delayMs > 0) timer = setTimeout(() => void run(false), delayMs);
    else void run(false);
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [id, useStore(revision), pollMs]);

  return last.id === id ? last : { stale: last.data };
}
