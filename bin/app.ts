// The CDK app that cdk.json names: a stack for each example.
import { App } from "aws-cdk-lib";
import { ContactSyncStack } from "../examples/cdk/contact-sync-stack.ts";
import { DailyReportStack } from "../examples/cdk/daily-report-stack.ts";
import { FirstStack } from "../examples/cdk/first-stack.ts";
import { FlightsStack } from "../examples/cdk/flights-stack.ts";
import { MonthEndStack } from "../examples/cdk/month-end-stack.ts";
import { OrderSagaStack } from "../examples/cdk/order-saga-stack.ts";
import { PartnerDropStack } from "../examples/cdk/partner-drop-stack.ts";
import { S3UploadStack } from "../examples/cdk/s3-upload-stack.ts";

/** The app, which the CDK synthesizes when this process ends. */
export const app: App = new App();
new FirstStack(app, "First");
new FlightsStack(app, "Flights");
new PartnerDropStack(app, "PartnerDrop");
new DailyReportStack(app, "DailyReport");
new MonthEndStack(app, "MonthEnd");
new S3UploadStack(app, "S3Upload");
new ContactSyncStack(app, "ContactSync");
new OrderSagaStack(app, "OrderSaga");
