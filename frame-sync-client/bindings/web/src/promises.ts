/** A promise with the means to settle it. If nobody awaits it, a rejection is not reported. */
export class Deferred<T> {
  resolve!: (value: T) => void;
  reject!: (error: unknown) => void;
  readonly promise = new Promise<T>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    this.promise.catch(() => undefined);
  }
}

/** Awaits `arrival`. If that fails, or `signal` aborts first, it closes `owner` and rejects. */
export async function awaitOrClose(
  arrival: Deferred<void>,
  signal: AbortSignal | undefined,
  owner: { close(): void },
): Promise<void> {
  const abort = () => {
    arrival.reject(signal?.reason);
  };
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  try {
    await arrival.promise;
  } catch (error) {
    owner.close();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
