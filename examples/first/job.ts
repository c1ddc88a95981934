import { all, job, stage } from "stepline";

const extract5 = stage("extract5", () => 5);
const double = stage("double", (n: number) => n * 2);
const triple = stage("triple", (n: number) => n * 3);
const combine = stage("combine", ([a, b]: [number, number]) => a + b);

/** Gives 25. */
export default job("first", extract5.pipe(all(double, triple), combine));
