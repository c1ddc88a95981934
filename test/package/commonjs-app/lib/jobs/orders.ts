import { dollars } from "@shared/money";
import { job, stage } from "stepline";

interface Order {
  quantity: number;
  unitCents: number;
}

const fetchOrder = stage("fetchOrder", (): Order => ({ quantity: 3, unitCents: 550 }));
const price = stage("price", (order: Order) => order.quantity * order.unitCents);
const report = stage("report", (cents: number) => dollars(cents));

export const orders = job("orders", fetchOrder.pipe(price, report));
