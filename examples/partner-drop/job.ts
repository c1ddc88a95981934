import { all, type Context, eachPar, either, job, left, pass, right, stage } from "stepline";
import { z } from "zod";
import { list, read, within, write } from "../files.ts";
import { BadFile, jsonOf, textOf } from "../text.ts";

/** What a stack supplies. Each is a folder or an s3:// prefix. */
export interface PartnerDropConfig {
  /** Where the partner puts files, under `<dropId>/`. The job only reads it. */
  inbox: string;
  /** Gets `orders/<dropId>/`, `quarantine/<dropId>/` and, once a drop is accepted, `manifests/<dropId>.json`. */
  lake: string;
}
type DropContext = Context<PartnerDropConfig>;

/** The detail of the partner's event. Use `dropId` as the run id, and a resent event runs nothing. */
const Drop = z.object({ dropId: z.string().regex(/^\w[\w.-]*$/, "must be letters, digits, '_', '.' or '-'") });
type Drop = z.infer<typeof Drop>;

const Order = z.object({ orderId: z.string().min(1), cents: z.int().nonnegative() });

interface DroppedFile {
  dropId: string;
  name: string;
}
interface Outcome {
  name: string;
  /** Why the file was quarantined, if it was. */
  problem?: string;
}

const AT_ONCE = 20;
const MAX_BAD_PERCENT = 1;
const PATIENTLY = { maxAttempts: 3, initialDelayMs: 1000, jitter: true };

class TooManyBadFiles extends Error {
  override name = "TooManyBadFiles";
}

function orderIn(bytes: Uint8Array, name: string): z.infer<typeof Order> {
  const { data, error } = Order.safeParse(jsonOf(textOf(bytes, name), name));
  if (error) throw new BadFile(`${name} is not an order:\n${z.prettifyError(error)}`);
  return data;
}

const listFiles = stage.extract("listFiles", async ({ dropId }: Drop, { config }: DropContext) => {
  const names = await list(within(config.inbox, dropId));
  return names.map((name): DroppedFile => ({ dropId, name }));
});

const checkFile = stage.transform("checkFile", async (file: DroppedFile, { config }: DropContext) => {
  // Failing to read a file is our trouble, not the partner's: it is retried, and never quarantined.
  const bytes = await read(within(config.inbox, file.dropId, file.name));
  try {
    return right({ ...file, order: orderIn(bytes, file.name) });
  } catch (error) {
    if (error instanceof BadFile) return left({ ...file, problem: error.message });
    throw error;
  }
});

const quarantine = stage.load(
  "quarantine",
  async (
    { dropId, name, problem }: DroppedFile & { problem: string },
    { config, log }: DropContext,
  ): Promise<Outcome> => {
    await write(within(config.lake, "quarantine", dropId, name), await read(within(config.inbox, dropId, name)));
    log.warn(problem);
    return { name, problem };
  },
);

const loadOrder = stage.load(
  "loadOrder",
  async ({ dropId, name, order }: DroppedFile & { order: object }, { config }: DropContext): Promise<Outcome> => {
    await write(within(config.lake, "orders", dropId, name), JSON.stringify(order));
    return { name };
  },
);

const accept = stage.load(
  "accept",
  async ([{ dropId }, outcomes]: [Drop, Outcome[]], { config, metric }: DropContext) => {
    const quarantined = outcomes.filter(({ problem }) => problem !== undefined);
    metric("QuarantinedFiles", quarantined.length);
    if (quarantined.length * 100 > outcomes.length * MAX_BAD_PERCENT) {
      throw new TooManyBadFiles(
        `${quarantined.length} of ${outcomes.length} files are bad, which is over ${MAX_BAD_PERCENT}%. ` +
          `Once they are replaced, resume from listFiles. The first: ${quarantined[0]?.problem}`,
      );
    }
    // Readers go by the manifest, so they never see a drop that is unfinished or refused.
    const loaded = outcomes.filter(({ problem }) => problem === undefined).map(({ name }) => name);
    await write(within(config.lake, "manifests", `${dropId}.json`), JSON.stringify({ loaded, quarantined }));
    return { loaded: loaded.length, quarantined: quarantined.length };
  },
);

const processFile = checkFile
  .withRetry(PATIENTLY)
  .pipe(either(quarantine.withRetry(PATIENTLY), loadOrder.withRetry(PATIENTLY)));

const pipeline = all(pass<Drop>(), listFiles.withRetry(PATIENTLY).pipe(eachPar(AT_ONCE, processFile))).pipe(accept);

/** Loads a partner's files, one order each, and quarantines the bad ones. */
export default job("partner-drop", pipeline, { input: Drop });
