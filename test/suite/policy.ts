// Enough of IAM's evaluation for our own policies, with the template's resources named as the embedded cloud names them.
const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": "000000000000" };
const arn = (service: string, resource: string) => `arn:aws:${service}:us-east-1:000000000000:${resource}`;

function resolve(value, resources, job: string) {
  if (typeof value === "string") return value;
  if (value["Fn::Join"])
    return value["Fn::Join"][1].map((part) => resolve(part, resources, job)).join(value["Fn::Join"][0]);
  const [id, attribute] = value["Fn::GetAtt"] ?? [value.Ref];
  const names = {
    "AWS::DynamoDB::Table": arn("dynamodb", "table/stepline"),
    "AWS::S3::Bucket": "arn:aws:s3:::stepline",
    "AWS::StepFunctions::StateMachine": attribute === "Name" ? job : arn("states", `stateMachine:${job}`),
  };
  return PSEUDO[id] ?? names[resources[id]?.Type] ?? id;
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

/** The action, resource and condition keys of a request; undefined for the embedded cloud's own. */
export function needOf({ service, operation, body }) {
  const action = `${service}:${operation}`;
  switch (service) {
    case "dynamodb": {
      const values = body.ExpressionAttributeValues;
      const partition = (body.Key ?? body.Item)?.pk ?? values[/^#\w+ = (:\w+)/.exec(body.KeyConditionExpression)[1]];
      const resource = arn(service, `table/${body.TableName}${body.IndexName ? `/index/${body.IndexName}` : ""}`);
      return { action, resource, keys: { "dynamodb:LeadingKeys": [partition.S] } };
    }
    case "s3":
      return { action, resource: `arn:aws:s3:::${body.Bucket}/${body.Key}` };
    case "events":
      return {
        action,
        resource: arn(service, `event-bus/${body.Entries[0].EventBusName ?? "default"}`),
        keys: { "events:source": body.Entries.map(({ Source }) => Source) },
      };
    case "states":
      return { action, resource: body.executionArn ?? body.stateMachineArn ?? "the machine of a task token" };
    default:
      return undefined;
  }
}

function isLike(pattern: string, text: string): boolean {
  return new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*")}$`, "s").test(text);
}

function meets(condition = {}, keys = {}): boolean {
  return Object.entries(condition).every(([operator, tests]) => {
    if (!/^(ForAllValues:)?String(Like|Equals)$/.test(operator))
      throw new Error(`The audit does not know ${operator}.`);
    return Object.entries(tests).every(([key, patterns]) =>
      keys[key]?.every((value) => [patterns].flat().some((pattern) => isLike(pattern, value))),
    );
  });
}

export function isAllowed(statements, { action, resource, keys }): boolean {
  // A token does not show its machine, so any machine's ARN will do for it.
  const covers = (pattern: string) =>
    action === "states:SendTaskSuccess" ? pattern.includes(":stateMachine:") : isLike(pattern, resource);
  return statements.some(
    ({ Effect, Action, Resource, Condition }) =>
      Effect === "Allow" &&
      [Action].flat().some((pattern) => isLike(pattern, action)) &&
      Resource.some(covers) &&
      meets(Condition, keys),
  );
}
