// What a hand-written stage uses in order not to repeat finished work: Powertools, keyed by the whole event.
import { makeIdempotent } from "@aws-lambda-powertools/idempotency";
import { DynamoDBPersistenceLayer } from "@aws-lambda-powertools/idempotency/dynamodb";

/** What the state machine sends: the value, and what tells this call from every other. */
export interface StageEvent<Value> {
  readonly key: string;
  readonly value: Value;
}

const persistenceStore = new DynamoDBPersistenceLayer({ tableName: process.env.TABLE as string });

/** A Lambda handler that runs `work` once for each event. */
export function idempotent<Value, Result>(
  work: (value: Value) => Promise<Result>,
): (event: StageEvent<Value>, context: unknown) => Promise<Result> {
  return makeIdempotent((event: StageEvent<Value>, _context: unknown) => work(event.value), { persistenceStore });
}
