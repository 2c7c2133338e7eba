/** Runs `write` one at a time. Callers that arrive during one share the next. */
export function coalesce(write: () => Promise<void>): () => Promise<void> {
  let current = Promise.resolve();
  let next: Promise<void> | undefined;
  const start = (): Promise<void> => {
    next = undefined;
    return (current = write());
  };
  return () => (next ??= current.then(start, start));
}
