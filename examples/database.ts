import { Client, type QueryResultRow } from "pg";
import { readSecret } from "./secrets.ts";

/** What a stage needs to reach PostgreSQL. */
export interface DatabaseConfig {
  /** The ARN of a secret that holds a `postgres://` URL. */
  databaseSecretArn: string;
}

/** Runs one statement, which is one transaction. It keeps no connection, since Lambda freezes a function between calls. */
export async function query<Row extends QueryResultRow>(
  { databaseSecretArn }: DatabaseConfig,
  statement: string,
  values: unknown[] = [],
): Promise<Row[]> {
  const client = new Client({ connectionString: await readSecret(databaseSecretArn), connectionTimeoutMillis: 10_000 });
  await client.connect();
  try {
    return (await client.query<Row>(statement, values)).rows;
  } finally {
    await client.end();
  }
}
