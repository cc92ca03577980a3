/** Loads at the first call. Each `import()` resolves its path again, which under a loader such as tsx asks another thread. */
export function lazy<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => (loading ??= load());
}
