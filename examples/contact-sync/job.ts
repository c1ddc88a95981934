import { createHash } from "node:crypto";
import { type Context, job, limit, paginate, pass, previous, stage, withResource } from "stepline";
import { z } from "zod";
import { API_RETRIES, type Api, request } from "../api.ts";
import { type DatabaseConfig, query } from "../database.ts";

/** What a stack supplies. The database has the tables of schema.sql. */
export interface SyncConfig extends DatabaseConfig {
  crm: Api;
}

/** A run's output, which the next run starts from. */
export interface Synced {
  /** The CRM gives each change a higher version than all before it. Those up to this one are in the database. */
  highWaterMark: number;
  changes: number;
}

const Contact = z.object({
  id: z.string(),
  version: z.int(),
  deleted: z.boolean(),
  name: z.string().nullish(),
  email: z.string().nullish(),
});
const Changes = z.object({ contacts: z.array(Contact), nextCursor: z.string().nullish() });

type Contact = z.infer<typeof Contact>;
type PageQuery = { since: string } | { cursor: string };

const DATABASE_RETRY = { maxAttempts: 5, initialDelayMs: 1000 };
const crmCalls = limit("crm", { calls: 10, perMs: 60_000 });
const lastSync = previous<Synced>();

// The resource is the name, and the body creates the table. So it is dropped even if `createStaging` dies halfway.
const stagingTable = pass().map(
  (_, { runId }) => `contact_staging_${createHash("sha256").update(runId).digest("hex").slice(0, 16)}`,
);

const createStaging = stage(
  "createStaging",
  async (table: string, { config }: Context<SyncConfig>, { last }): Promise<PageQuery> => {
    await query(config, `create table if not exists ${table} (like contact_versions, primary key (id, version))`);
    return { since: String(last?.highWaterMark ?? 0) };
  },
  { needs: { last: lastSync } },
);

const fetchPage = stage.extract(
  "fetchPage",
  async (pageQuery: PageQuery, context: Context<SyncConfig>) => {
    const path = `/contacts/changes?${new URLSearchParams(pageQuery)}`;
    const { contacts, nextCursor } = Changes.parse(await request(context.config.crm, context, path));
    return { page: contacts, next: nextCursor ? { cursor: nextCursor } : null };
  },
  { limits: [crmCalls] },
);

const stagePage = stage.load(
  "stagePage",
  async (contacts: Contact[], { config }: Context<SyncConfig>, { table }) => {
    await query(
      config,
      `insert into ${table} select * from json_populate_recordset(null::${table}, $1) on conflict do nothing`,
      [JSON.stringify(contacts)],
    );
  },
  { needs: { table: stagingTable } },
);

// One statement, so readers see all of a run's changes or none.
const merge = stage.load(
  "merge",
  async (_: unknown, { config }: Context<SyncConfig>, { table, last }): Promise<Synced> => {
    const [staged] = await query<{ newest: string | null; changes: string }>(
      config,
      `with merged as (
         insert into contact_versions select distinct on (id) * from ${table} order by id, version desc
         on conflict (id) do update
           set version = excluded.version, deleted = excluded.deleted, name = excluded.name, email = excluded.email
           where excluded.version > contact_versions.version
       )
       select max(version) as newest, count(*) as changes from ${table}`,
    );
    return { highWaterMark: Number(staged?.newest ?? last?.highWaterMark ?? 0), changes: Number(staged?.changes) };
  },
  { needs: { table: stagingTable, last: lastSync } },
);

const dropStaging = stage("dropStaging", async (table: string, { config }: Context<SyncConfig>) => {
  await query(config, `drop table if exists ${table}`);
});

const pipeline = withResource(
  stagingTable,
  createStaging
    .withRetry(DATABASE_RETRY)
    .pipe(
      paginate(fetchPage.withRetry(...API_RETRIES), stagePage.withRetry(DATABASE_RETRY)),
      merge.withRetry(DATABASE_RETRY),
    ),
  dropStaging.withRetry(DATABASE_RETRY),
);

/** Each night, copies into PostgreSQL the contacts that were added, changed or deleted since the last run that succeeded. */
export default job("contact-sync", pipeline, {
  schedule: { cron: "0 2 * * *", catchUp: "latest" },
  concurrency: { limit: 1 },
});
