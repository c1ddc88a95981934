/** The side of an `Either` that usually holds a rejected value. */
export interface Left<Value> {
  readonly side: "left";
  readonly value: Value;
}

/** The side of an `Either` that usually holds an accepted value. */
export interface Right<Value> {
  readonly side: "right";
  readonly value: Value;
}

/** A value that `either` routes. It is plain data, so it needs no codec. */
export type Either<L, R> = Left<L> | Right<R>;

/** Sends a value to the first pipeline of an `either`. */
export function left<Value>(value: Value): Left<Value> {
  return { side: "left", value };
}

/** Sends a value to the second pipeline of an `either`. */
export function right<Value>(value: Value): Right<Value> {
  return { side: "right", value };
}
