import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { expect } from "vitest";
import { type Database, rowsOf } from "./database.ts";
import { arnOf, listen, serveSecrets } from "./http.ts";

export const CRM_TOKEN = "crm-token-5f2a";
export const PAGE_SIZE = 4;

type Contact = { id: string; version: number; deleted: boolean; name?: string; email?: string | null };

/** A CRM whose changes come in pages, oldest first. */
export class Crm {
  /** The latest version of each contact. */
  readonly #contacts = new Map<string, Contact>();
  version = 0;
  requests: { at: number; query: Record<string, string> }[] = [];
  now = () => Date.now();
  /** Called with the number of each request, from 1. It may answer in the CRM's place. */
  onRequest: (nth: number) => unknown = () => {};

  readonly app = new Hono().use(bearerAuth({ token: CRM_TOKEN })).get("/contacts/changes", (c) => {
    const query = c.req.query();
    const answer = this.onRequest(this.requests.push({ at: this.now(), query }));
    if (answer instanceof Response) return answer;
    const after = Number(query.cursor ? atob(query.cursor) : query.since);
    const changed = [...this.#contacts.values()].filter(({ version }) => version > after);
    const contacts = changed.slice(0, PAGE_SIZE);
    return c.json({ contacts, nextCursor: changed.length > PAGE_SIZE ? btoa(`${contacts.at(-1)?.version}`) : null });
  });

  save(id: string) {
    const name = `O'Brien "${this.version}" \\ Ünal`;
    this.#change({ id, deleted: false, name, email: this.version % 3 ? `${id}.${this.version}@example.com` : null });
  }

  delete(id: string) {
    this.#change({ id, deleted: true });
  }

  rows() {
    const live = [...this.#contacts.values()].filter(({ deleted }) => !deleted);
    return live.map(({ id, name, email }) => ({ id, name, email })).sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  #change(contact: Omit<Contact, "version">) {
    this.#contacts.delete(contact.id);
    this.#contacts.set(contact.id, { ...contact, version: ++this.version });
  }
}

export const tooManyRequests = (retryAfter: string) =>
  new Response("slow down", { status: 429, headers: { "retry-after": retryAfter } });

/** The CRM and the secrets on loopback, and what points the sync at them. */
export async function serveCrm(database: Database) {
  const crm = new Crm();
  const [api, secrets] = await Promise.all([listen(crm.app), serveSecrets({ crm: CRM_TOKEN, database: database.url })]);
  return {
    crm,
    config: { crm: { url: api.url, secretArn: arnOf("crm") }, databaseSecretArn: arnOf("database") },
    environment: secrets.environment,
    close: () => [api, secrets].map((server) => server.close()),
  };
}

export const stagingTables = (database: Database) =>
  rowsOf(database, "select tablename from pg_tables where schemaname = 'public' and tablename <> 'contact_versions'");

export const contactsIn = (database: Database) => rowsOf(database, 'select * from contacts order by id collate "C"');

export async function expectInSync(database: Database, crm: Crm) {
  expect(await contactsIn(database)).toEqual(crm.rows());
  expect(await stagingTables(database)).toEqual([]);
}
