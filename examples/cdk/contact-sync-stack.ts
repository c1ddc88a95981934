import { Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { JobMachine } from "stepline/cdk";
import contactSync from "../contact-sync/job.ts";
import { existingSecret, parameter } from "./parameters.ts";

/** Syncs a CRM's contacts into a database that you have. Each stage can read only the secret that it uses. */
export class ContactSyncStack extends Stack {
  constructor(scope: Construct, id: string, props?: StackProps) {
    super(scope, id, props);
    const database = existingSecret(this, "DatabaseSecret", "the database's URL");
    const crm = existingSecret(this, "CrmSecret", "the CRM's token");
    const machine = new JobMachine(this, "ContactSync", {
      job: contactSync,
      config: {
        databaseSecretArn: database.secretArn,
        crm: { url: parameter(this, "CrmUrl", "The CRM's API"), secretArn: crm.secretArn },
      },
    });
    crm.grantRead(machine.stage("fetchPage"));
    for (const name of ["createStaging", "stagePage", "merge", "dropStaging"]) database.grantRead(machine.stage(name));
    machine.addFailureAlarm();
  }
}
