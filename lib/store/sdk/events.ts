// Imported on first use. Naming what we use keeps the rest of the client out of the bundle.
export { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
