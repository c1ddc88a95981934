import { raw, html as template } from "hono/html";
import type { HtmlEscapedString } from "hono/utils/html";

/** Markup that is safe to put in a page. */
export type Html = HtmlEscapedString;

/** What a template takes. Text is escaped, and `false` and `undefined` leave nothing. */
export type Content = Html | string | number | false | undefined | readonly Content[];

/** A template in which whatever is not itself `Html` stays text. It takes no promise, and so gives none. */
export const html = template as (parts: TemplateStringsArray, ...contents: Content[]) => Html;

export { raw };
