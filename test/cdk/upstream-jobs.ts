import { job, stage } from "stepline";

const note = stage("note", () => 1);
const daily = (...after: string[]) => ({ schedule: { cron: "0 6 * * *", after } });

export const widest = job("widest", note, daily(...[..."abcdefghij"].map((letter) => letter.repeat(64))));
export const plain = job("plain", note);
export const misled = job("misled", note, daily("plain", "absent", "far"));
export const hen = job("hen", note, daily("egg"));
export const egg = job("egg", note, daily("hen"));
