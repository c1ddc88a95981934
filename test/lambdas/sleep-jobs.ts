import { each, eachPar, job, loop, sleep, stage } from "stepline";

const MINUTE = 60_000;
const wake = stage("wake", (value: unknown) => value);
const nap = (minutes: number) => sleep(minutes * MINUTE).pipe(wake);
const napping = (pipeline) => job("napping", pipeline, { timeoutMs: 100 * MINUTE });
const inLoop = (minutes: number) => loop(nap(minutes), { until: () => true });

export const alone = napping(nap(150));
export const aloneShorter = napping(nap(120));
export const aloneLonger = napping(nap(180));
export const listed = napping(eachPar(2, nap(150)));
export const listedShorter = napping(eachPar(2, nap(120)));
export const listedLonger = napping(eachPar(2, nap(180)));
export const looped = napping(inLoop(150));
export const loopedShorter = napping(inLoop(120));
export const loopedLonger = napping(inLoop(180));
export const nested = napping(each(inLoop(150)));
export const nestedShorter = napping(each(inLoop(120)));
export const nestedLonger = napping(each(inLoop(180)));
