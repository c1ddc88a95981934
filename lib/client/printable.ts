const UNPRINTABLE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that cannot drive a terminal or reorder a line: controls, but for tabs and line ends, are spelled out as in JSON. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, escaped);
}

/** Markup whose text is `printable`. Attributes stay as they are, since forms pass them on. */
export function printableMarkup(markup: string): string {
  return markup.search(UNPRINTABLE) < 0 ? markup : markup.replace(/>[^<]+/g, printable);
}
