import { Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import orderSaga from "../order-saga/job.ts";
import { existingSecret, parameter } from "./parameters.ts";

/** Fulfils orders. An undo is a stage like any other, with a role of its own. */
export class OrderSagaStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const database = existingSecret(this, "DatabaseSecret", "the database's URL");
    const payments = existingSecret(this, "PaymentsSecret", "the payment provider's token");
    const carrier = existingSecret(this, "CarrierSecret", "the carrier's token");
    const machine = new JobMachine(this, "OrderSaga", {
      job: orderSaga,
      config: {
        databaseSecretArn: database.secretArn,
        payments: { url: parameter(this, "PaymentsUrl", "The payment provider's API"), secretArn: payments.secretArn },
        carrier: { url: parameter(this, "CarrierUrl", "The carrier's API"), secretArn: carrier.secretArn },
      },
    });
    for (const name of ["reserve", "restock"]) database.grantRead(machine.stage(name));
    for (const name of ["charge", "refund"]) payments.grantRead(machine.stage(name));
    for (const name of ["ship", "cancelShipment"]) carrier.grantRead(machine.stage(name));
    machine.addFailureAlarm();
  }
}
