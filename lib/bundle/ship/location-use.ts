import { readFileSync } from "node:fs";
import { esbuild } from "../load-esbuild.ts";

const OWN_PATH = "__ownPath";
const OWN_REQUIRE = "__ownRequire";
const LITERAL_ARGUMENT = `\\((?:"[^"]*"|'[^']*')\\)`;

/** Signs that a module looks for a file, a package or its own source while it runs, given its names for these. */
function signsOfLooking(path: string, require: string): RegExp {
  return new RegExp(
    [
      path,
      `(?<!typeof )\\b${require}\\b(?!${LITERAL_ARGUMENT}|\\.main\\b)`,
      `(?<![.\\w$])import(?!${LITERAL_ARGUMENT})\\([^)]`,
      "createRequire|__non_webpack_require__|\\bmodule\\.(require|paths|filename)\\b",
      `\\beval\\(["'\`](require|__dirname)|\\beval: ?(true|!0)`,
    ].join("|"),
  );
}

const IN_SOURCE = signsOfLooking("__dirname|__filename|import\\.meta", "require");
const IN_MARKED_CODE = signsOfLooking(OWN_PATH, OWN_REQUIRE);

/** Whether a package's module may depend on where it is, and so could break inside a bundle. In doubt, it does. */
export function dependsOnLocation(file: string): boolean {
  const source = /\.[cm]?js$/.test(file) ? readFileSync(file, "utf8") : "";
  if (!IN_SOURCE.test(source)) return false;
  // esbuild tells the real names from comments, strings and local variables.
  const { code } = esbuild().transformSync(source, {
    define: { __dirname: OWN_PATH, __filename: OWN_PATH, "import.meta": OWN_PATH, require: OWN_REQUIRE },
    minifyWhitespace: true,
    legalComments: "none",
    logLevel: "silent",
  });
  return IN_MARKED_CODE.test(code);
}
