interface Closable {
  close(): Promise<void>;
}

/** Closes each in turn. If one fails, the rest are still closed. */
export async function closeAll([first, ...rest]: readonly Closable[]): Promise<void> {
  if (!first) return;
  try {
    await first.close();
  } finally {
    await closeAll(rest);
  }
}

/** Awaits a step of a start. If it fails, what the earlier steps have `opened` is closed. */
export async function closeOnFailure<T>(step: Promise<T>, ...opened: Closable[]): Promise<T> {
  try {
    return await step;
  } catch (error) {
    await closeAll(opened);
    throw error;
  }
}
