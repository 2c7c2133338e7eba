/** Requests under way at once: enough to hide a distant node's latency, and few enough for a public one's limits. */
const LANES = 8;

/** Works through `items` in order, a few at a time. After a failure it starts no more, and throws once all have ended. */
export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < items.length && !failures.length) await work(items[next++]).catch((error) => failures.push(error));
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  if (failures.length) throw failures[0];
}
