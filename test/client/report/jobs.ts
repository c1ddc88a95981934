import { allPar, callback, constant, eachPar, job, stage } from "stepline";

type File = { key: string; rows: number };

const list = stage.extract("listFiles", ({ files }: { files: number }) =>
  Array.from({ length: files }, (_, index): File => ({ key: `drop/orders-${index}.csv`, rows: index % 97 })),
);
const rates = stage.extract("fetchRates", (_: unknown, { attempt }) => {
  if (attempt < 3) throw new Error("The rates service answered 503");
  return { EUR: 1.08, asOf: new Date(0) };
});
const parse = stage.transform("parse", (file: File) => {
  if (file.rows === 0) throw new SyntaxError(`${file.key} has no header`);
  return file.rows;
});
const quarantine = stage.load("quarantine", (_: File) => 0);
const load = stage.load("load", (rows: number) => rows);
const total = stage("total", (rows: number[]) => rows.reduce((a, b) => a + b, 0));

/** Retries, a list with a fallback, and a wait for a reply. */
export const drop = job(
  "partner-drop",
  allPar(list, rates.withRetry({ initialDelayMs: 1000 }))
    .map(([files]) => files)
    .pipe(
      eachPar(4, parse.pipe(load).orElse(quarantine)),
      total,
      callback("approve", () => {}, { timeoutMs: 86_400_000 }),
    ),
);

/** Every item fails, and a fallback takes it. */
export const hopeless = job(
  "hopeless",
  list.pipe(
    eachPar(
      4,
      stage("reject", ({ key }: File): number => {
        throw new RangeError(`${key} is out of range`);
      }).orElse(constant(0)),
    ),
  ),
);

/** Errors of one name and two kinds. */
export const twoKinds = job(
  "two-kinds",
  eachPar(
    4,
    stage("check", (row: number): number => {
      throw new Error(`Row ${row} is ${row % 2 ? "odd" : "even"}`);
    }).orElse(constant(0)),
  ),
);

export const MARKUP = `</pre></title></svg><b id="injected" onclick='x'>&amp; --> <script>document.title=1</script>`;
export const NAME = `<i id="injected">'&lt;</svg>`;

/** Markup wherever a user's text can be. */
export const markup = job(
  "markup",
  stage(NAME, (text: string) => [text]).pipe(
    eachPar(
      2,
      stage("</text>", (text: string): string => {
        throw Object.assign(new Error(text), { name: text });
      }),
    ),
    constant(MARKUP),
  ),
);
