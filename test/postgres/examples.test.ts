import { afterAll } from "vitest";
import { describeContactSync } from "../examples/contact-sync.ts";
import { describeOrderSaga } from "../examples/order-saga.ts";
import { startPostgres } from "./server.ts";

const database = await startPostgres();
afterAll(database.close);

describeContactSync(database, { thorough: true });
describeOrderSaga(database, { thorough: true });
