import type { CreateTableCommandInput } from "@aws-sdk/client-dynamodb";

/** The table that Powertools expects. */
export const PEER_TABLE = {
  TableName: "idempotency",
  BillingMode: "PAY_PER_REQUEST",
  AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
  KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
} satisfies CreateTableCommandInput;
