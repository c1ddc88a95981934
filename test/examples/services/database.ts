import { readFile } from "node:fs/promises";
import { Client } from "pg";

/** A server that speaks PostgreSQL's protocol on loopback. */
export interface Database {
  readonly url: string;
  close(): Promise<void>;
}

export async function rowsOf({ url }: Database, statement: string) {
  const client = new Client(url);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

/** Empties the database, and creates an example's tables. */
export async function resetTo(database: Database, example: string) {
  const schema = await readFile(new URL(`../../../examples/${example}/schema.sql`, import.meta.url), "utf8");
  await rowsOf(database, `drop schema public cascade; create schema public; ${schema}`);
}
