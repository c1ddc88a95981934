// The parts of dynalite that the embedded cloud calls directly. Its version is pinned, because they are internal.

declare module "dynalite/db/index.js" {
  export type Item = Record<string, unknown>;
  export type Callback<T = unknown> = (error?: unknown, value?: T) => void;
  export type Write = { type: "put"; key: string; value: Item } | { type: "del"; key: string };
  type Release = (done: Callback) => Callback;

  export interface KeySpace {
    get(key: string, callback: Callback<Item>): void;
    put(key: string, item: Item, callback: Callback): void;
    del(key: string, callback: Callback): void;
    lock(key: string, work: (release: Release) => void): void;
  }

  export interface Store {
    db: {
      open(): Promise<void>;
      getSync(key: string): Item | undefined;
      batch(writes: Write[]): Promise<void>;
      close(callback: Callback): void;
    };
    tableDb: KeySpace;
    getItemDb(table: string): KeySpace;
    getIndexDb(kind: string, table: string, index: string): KeySpace;
  }

  const db: {
    create(options: { path?: string; createTableMs: number }): Store;
    capacityUnits(item: Item | undefined, isRead: boolean, isConsistent?: boolean): number;
  };
  export default db;
}

declare module "dynalite/validations/index.js" {
  const validations: {
    checkTypes(input: object, types: object): Record<string, unknown>;
    checkValidations(input: object, types: object, custom: unknown, store: object): void;
  };
  export default validations;
}

declare module "dynalite/validations/*" {
  const rules: { types: object; custom?: unknown };
  export default rules;
}

declare module "dynalite/actions/*" {
  export default function action(
    store: object,
    input: object,
    callback: (error: unknown, output: object) => void,
  ): void;
}
