const COUNT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

/** A number with its thousands marked, and with a noun if one is given. */
export function count(number: number, noun?: string): string {
  return COUNT.format(number) + (noun ? ` ${noun}${number === 1 ? "" : "s"}` : "");
}
