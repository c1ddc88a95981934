// A whole value, indented and coloured.

import { count } from "../../../client/count.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { NO_VALUE } from "../../../client/report/words.ts";
import { copyable } from "./parts.ts";

// Beyond this a browser is slow to lay text out, and an editor is the better tool.
const MOST_CHARACTERS = 60_000;
const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;
const SIMPLE_TAG = /\{\n\s*"\$stepline": \[\n\s*"\w+"(,\n\s*[^\s[{].*)?\n\s*\]\n\s*\}/g;

function coloured(text: string): Content {
  return text.split(TOKEN).map((part, at) => {
    if (at % 2 === 0) return part;
    return html`<span class="${part.endsWith(":") ? "key" : part.startsWith('"') ? "text" : "literal"}">${part}</span>`;
  });
}

/** Indented, but for the likes of dates, which are stored as a tag and a text and read best on one line. */
function indented(json: string): string {
  return JSON.stringify(JSON.parse(json), null, 2).replace(SIMPLE_TAG, (tagged) => JSON.stringify(JSON.parse(tagged)));
}

/** JSON under a heading. Of a long one the start is shown, and `href` has all of it. */
export function jsonBlock(title: string, json: string, href?: string): Html {
  if (json === NO_VALUE) return copyable(title, html`<span class="muted">none</span>`, false);
  const size = html`${title} <small>${count(Buffer.byteLength(json), "byte")}</small>`;
  const text = json.length > MOST_CHARACTERS ? json : indented(json);
  const download = href && html`<a href="${href}" download="${title.toLowerCase()}.json">Download</a>`;
  if (text.length <= MOST_CHARACTERS) {
    return copyable(size, coloured(text), html`${download}<button type="button" data-copies>Copy</button>`);
  }
  return copyable(size, `${text.slice(0, MOST_CHARACTERS)}…`, html`<small>This is its start.</small>${download}`);
}
