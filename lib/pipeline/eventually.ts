/** A value, or a promise of one. The interpreter stays synchronous until a stage is not. */
export type Eventually<Value = unknown> = Value | PromiseLike<Value>;

/** Steps that yield each result that may be a promise, and are resumed with its value. */
export type Steps<Result = unknown> = Generator<Eventually, Result, unknown>;

/** Whether `await` would wait for this value. */
export function isPending(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && typeof (value as PromiseLike<unknown>).then === "function";
}

/** Continues at once with a value, or later with a promise's. */
export function andThen<Value>(value: Eventually<Value>, next: (value: Value) => Eventually): Eventually {
  return isPending(value) ? value.then(next as (value: unknown) => unknown) : next(value as Value);
}

/** Like an async function, but it returns a promise only if it has to wait for one. */
export function drive(steps: Steps): Eventually {
  let step = steps.next();
  while (!step.done && !isPending(step.value)) step = steps.next(step.value);
  return step.done ? step.value : finish(steps, step);
}

async function finish(steps: Steps, first: IteratorResult<Eventually>): Promise<unknown> {
  let step = first;
  while (!step.done) {
    let value: unknown;
    try {
      value = await step.value;
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = steps.next(value);
  }
  return step.value;
}

/** Runs `count` jobs, at most `limit` at once, and gives their results in order. None starts after a failure. */
export function pool(count: number, limit: number, run: (index: number) => Eventually): Eventually<unknown[]> {
  const results = new Array<unknown>(count);
  let next = 0;
  function* work(): Steps<void> {
    try {
      while (next < count) {
        const index = next++;
        results[index] = yield run(index);
      }
    } finally {
      next = count;
    }
  }
  const workers: Eventually[] = [];
  try {
    while (workers.length < limit && next < count) workers.push(drive(work()));
  } catch (error) {
    if (!workers.some(isPending)) throw error;
    workers.push(Promise.reject(error));
  }
  return workers.some(isPending) ? Promise.all(workers).then(() => results) : results;
}
