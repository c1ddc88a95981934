import {
  type AttributeValue,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from "@aws-sdk/client-dynamodb";
import { FatalError } from "../pipeline/errors.ts";
import { callAws } from "./fault.ts";
import { FORMAT_VERSION, RUNS_INDEX } from "./schema.ts";

/** Our items hold only strings and numbers; anything richer is JSON text. */
export type Fields = Readonly<Record<string, string | number | undefined>>;

/** An item's primary key. */
export type Key = { readonly pk: string; readonly sk: string };

/** A DynamoDB expression in which `#name` is the attribute `name`, with the values of its `:placeholders`. */
export type Expression = readonly [text: string, values?: Fields];

/** How a range is read. A reader that stops early pays only for the pages that it began. */
export interface Paging {
  readonly pageSize?: number;
  readonly order?: "ascending" | "descending";
}

type Item = Record<string, AttributeValue>;

const CONDITION_FAILED = "ConditionalCheckFailedException";

function marshall(fields: Fields): Item {
  const item: Item = {};
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) item[name] = typeof value === "number" ? { N: String(value) } : { S: value };
  }
  return item;
}

function unmarshall(item: Item): Fields {
  const fields = Object.fromEntries(Object.entries(item).map(([name, { S, N }]) => [name, S ?? Number(N)]));
  if (Number(fields.v) > FORMAT_VERSION) {
    throw new FatalError("NewerFormat", `This run was stored in format ${fields.v}. Upgrade stepline to open it.`);
  }
  return fields;
}

function placeholders(...expressions: Expression[]): object {
  const names = expressions.flatMap(([text]) => text.match(/#\w+/g) ?? []);
  const values = marshall(Object.assign({}, ...expressions.map(([, given]) => given)));
  return {
    ExpressionAttributeNames: Object.fromEntries(names.map((name) => [name, name.slice(1)])),
    ExpressionAttributeValues: Object.keys(values).length > 0 ? values : undefined,
  };
}

/** The few DynamoDB operations that we use. Reads are consistent. */
export class Table {
  readonly format: number;
  readonly #client: DynamoDBClient;
  readonly #name: string;

  /** `format` is the version that the items which it writes are marked with. */
  constructor(client: DynamoDBClient, name: string, format = FORMAT_VERSION) {
    this.format = format;
    this.#client = client;
    this.#name = name;
  }

  /** An item, or `only` some attributes of it. */
  async get(key: Key, only?: readonly string[]): Promise<Fields | undefined> {
    const names = only?.map((name) => `#${name}`).join(", ");
    const part = names && { ProjectionExpression: names, ...placeholders([names]) };
    const command = new GetItemCommand({ TableName: this.#name, Key: marshall(key), ConsistentRead: true, ...part });
    const { Item } = await callAws(`read table ${this.#name}`, this.#client.send(command));
    return Item && unmarshall(Item);
  }

  /** Whether the item was written. False may also mean that a retry of this very call met its own first try. */
  async put(item: Key & Fields, condition?: Expression): Promise<boolean> {
    const command = new PutItemCommand({
      TableName: this.#name,
      Item: marshall({ ...item, v: this.format }),
      ...(condition && { ConditionExpression: condition[0], ...placeholders(condition) }),
    });
    return Boolean(await callAws(`write to table ${this.#name}`, this.#client.send(command), CONDITION_FAILED));
  }

  /** The item after a change, or undefined if its condition failed. With none, it makes the item. */
  async update(key: Key, change: Expression, condition?: Expression): Promise<Fields | undefined> {
    const command = new UpdateItemCommand({
      TableName: this.#name,
      Key: marshall(key),
      UpdateExpression: change[0],
      ConditionExpression: condition?.[0],
      ReturnValues: "ALL_NEW",
      ...placeholders(change, condition ?? [""]),
    });
    const response = await callAws(`write to table ${this.#name}`, this.#client.send(command), CONDITION_FAILED);
    return response && unmarshall(response.Attributes ?? {});
  }

  /** Sets some attributes of an item, making it if it is not there, and gives all of them. */
  async set(key: Key, fields: Fields): Promise<Fields> {
    const given = Object.entries({ ...fields, v: this.format }).filter(([, value]) => value !== undefined);
    const change = `SET ${given.map(([name]) => `#${name} = :${name}`).join(", ")}`;
    return (
      (await this.update(key, [change, Object.fromEntries(given.map(([name, value]) => [`:${name}`, value]))])) ?? {}
    );
  }

  /** Deletes an item, if it is there and meets the condition. */
  async delete(key: Key, condition: Expression = ["attribute_exists(#pk)"]): Promise<void> {
    const command = new DeleteItemCommand({
      TableName: this.#name,
      Key: marshall(key),
      ConditionExpression: condition[0],
      ...placeholders(condition),
    });
    await callAws(`write to table ${this.#name}`, this.#client.send(command), CONDITION_FAILED);
  }

  /** The items of a partition whose sort key starts so. */
  query(pk: string, prefix: string, order: "ascending" | "descending" = "ascending"): AsyncGenerator<Fields> {
    const condition: Expression = prefix
      ? ["#pk = :pk AND begins_with(#sk, :prefix)", { ":pk": pk, ":prefix": prefix }]
      : ["#pk = :pk", { ":pk": pk }];
    return this.#pages(condition, { ConsistentRead: true, ScanIndexForward: order === "ascending" });
  }

  /** The items of a partition from one sort key to another. */
  between(pk: string, first: string, last: string, { pageSize, order }: Paging = {}): AsyncGenerator<Fields> {
    const values = { ":pk": pk, ":first": first, ":last": last };
    const options = { ConsistentRead: true, Limit: pageSize, ScanIndexForward: order !== "descending" };
    return this.#pages(["#pk = :pk AND #sk BETWEEN :first AND :last", values], options);
  }

  /** The entries of the runs index that meet a key condition, by their start. They may lag behind the table. */
  queryRuns(condition: Expression, { pageSize, order }: Paging): AsyncGenerator<Fields> {
    const options = { IndexName: RUNS_INDEX.name, ScanIndexForward: order !== "descending", Limit: pageSize };
    return this.#pages(condition, options);
  }

  async *#pages(condition: Expression, options: object): AsyncGenerator<Fields> {
    const query = {
      TableName: this.#name,
      KeyConditionExpression: condition[0],
      ...placeholders(condition),
      ...options,
    };
    let after: Item | undefined;
    do {
      const command = new QueryCommand({ ...query, ExclusiveStartKey: after });
      const page = await callAws(`read table ${this.#name}`, this.#client.send(command));
      yield* (page.Items ?? []).map(unmarshall);
      after = page.LastEvaluatedKey;
    } while (after);
  }
}
