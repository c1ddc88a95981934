import { eachPar, job, stage } from "stepline";

interface Order {
  id: string;
  quantity: number;
  unitCents: number;
}

const fetchOrders = stage("fetchOrders", (): Order[] => [
  { id: "A-1", quantity: 2, unitCents: 450 },
  { id: "A-2", quantity: 1, unitCents: 1200 },
  { id: "A-3", quantity: 4, unitCents: 99 },
]);

const price = stage("price", (order: Order) => order.quantity * order.unitCents);

const report = stage("report", (cents: number[]) => {
  const total = cents.reduce((sum, each) => sum + each, 0);
  return `${cents.length} orders, $${(total / 100).toFixed(2)}`;
});

export default job("orders", fetchOrders.withRetry({ maxAttempts: 3 }).pipe(eachPar(4, price), report));
