// Puts our policies before an IAM simulator, with the template's resources named as the embedded cloud names them.
import { runSimulation } from "@cloud-copilot/iam-simulate";

const ACCOUNT = "000000000000";
const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": ACCOUNT };
const arn = (service: string, resource: string) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${resource}`;

function resolve(value, resources, job: string) {
  if (typeof value === "string") return value;
  if (value["Fn::Join"])
    return value["Fn::Join"][1].map((part) => resolve(part, resources, job)).join(value["Fn::Join"][0]);
  const [id, attribute] = value["Fn::GetAtt"] ?? [value.Ref];
  const names = {
    "AWS::DynamoDB::Table": arn("dynamodb", "table/stepline"),
    "AWS::Logs::LogGroup": arn("logs", `log-group:${job}:*`),
    "AWS::S3::Bucket": "arn:aws:s3:::stepline",
    "AWS::StepFunctions::StateMachine": attribute === "Name" ? job : arn("states", `stateMachine:${job}`),
  };
  return PSEUDO[id] ?? names[resources[id]?.Type] ?? arn("other", id);
}

/** A role's statements, inline and attached. */
export function statementsOf(resources, role: string, job: string) {
  const attached = Object.values(resources).filter(({ Properties }) =>
    Properties?.Roles?.some(({ Ref }) => Ref === role),
  );
  return [...(resources[role].Properties.Policies ?? []), ...attached.map(({ Properties }) => Properties)]
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .map((statement) => ({
      ...statement,
      Resource: [statement.Resource].flat().map((one) => resolve(one, resources, job)),
    }));
}

/** The actions of a request to a job, each with its resource and condition keys; none for the embedded cloud's own. */
export function needsOf({ service, operation, body }, job: string) {
  const action = `${service}:${operation}`;
  switch (service) {
    case "dynamodb": {
      const values = body.ExpressionAttributeValues;
      const partition = (body.Key ?? body.Item)?.pk ?? values[/^#\w+ = (:\w+)/.exec(body.KeyConditionExpression)[1]];
      const resource = arn(service, `table/${body.TableName}${body.IndexName ? `/index/${body.IndexName}` : ""}`);
      const keys = { "dynamodb:LeadingKeys": [partition.S] };
      if (!body.ProjectionExpression) return [{ action, resource, keys }];
      const attributes = [...Object.keys(body.Key), ...Object.values(body.ExpressionAttributeNames)];
      return [{ action, resource, keys: { ...keys, "dynamodb:Attributes": attributes } }];
    }
    case "s3": {
      const bucket = `arn:aws:s3:::${body.Bucket}`;
      // S3 says that an object is missing only to a caller who may list it.
      const list = { action: "s3:ListBucket", resource: bucket, keys: { "s3:prefix": body.Key } };
      return [{ action, resource: `${bucket}/${body.Key}` }, ...(operation === "GetObject" ? [list] : [])];
    }
    case "events":
      return [
        {
          action,
          resource: arn(service, `event-bus/${body.Entries[0].EventBusName ?? "default"}`),
          keys: { "events:source": body.Entries.map(({ Source }) => Source) },
        },
      ];
    case "logs":
      return [{ action, resource: arn(service, `log-group:${body.logGroupName}:log-stream:`) }];
    case "states":
      return [{ action, resource: body.executionArn ?? body.stateMachineArn ?? arn(service, `stateMachine:${job}`) }];
    default:
      return [];
  }
}

// The simulator takes these for actions without resources, so it judges actions on a machine in their place.
const asJudged = (json: string) =>
  json
    .replaceAll("states:SendTaskSuccess", "states:DescribeStateMachine")
    .replaceAll("states:SendTaskFailure", "states:ListStateMachineVersions");

/** Whether @cloud-copilot/iam-simulate allows a role with these statements what it needs. */
export async function isAllowed(statements, { action, resource, keys = {} }): Promise<boolean> {
  const policy = JSON.parse(asJudged(JSON.stringify({ Version: "2012-10-17", Statement: statements })));
  const request = {
    principal: `arn:aws:iam::${ACCOUNT}:role/caller`,
    action: asJudged(action),
    resource: { resource, accountId: ACCOUNT },
    contextVariables: keys,
  };
  const policies = {
    identityPolicies: [{ name: "role", policy }],
    serviceControlPolicies: [],
    resourceControlPolicies: [],
  };
  const judged = await runSimulation({ request, ...policies }, {});
  if (judged.resultType === "error") throw new Error(JSON.stringify(judged.errors));
  return judged.overallResult === "Allowed";
}
