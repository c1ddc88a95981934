import { each, job } from "stepline";
import { parse, read, summed, total } from "./jobs.ts";

const edited = (rows: { amount: number }[]) => ({ ...summed(rows), padding: "edited" });

export default job("orders", read.pipe(each(parse)).map(edited).pipe(total));
