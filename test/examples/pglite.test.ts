// The examples that use PostgreSQL, on its WebAssembly build. test/postgres runs more of their cases on a real server.
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { afterAll } from "vitest";
import { describeContactSync } from "./contact-sync.ts";
import { describeOrderSaga } from "./order-saga.ts";

const db = await PGlite.create();
const server = new PGLiteSocketServer({ db, host: "127.0.0.1", port: 0, maxConnections: 10 });
await server.start();
const database = {
  url: `postgres://postgres@${server.getServerConn()}/postgres`,
  close: () => server.stop().then(() => db.close()),
};
afterAll(database.close);

describeContactSync(database, { thorough: false });
describeOrderSaga(database, { thorough: false });
