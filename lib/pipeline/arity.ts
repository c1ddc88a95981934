// Making a context costs more than calling a small function, so an in-process run makes one only where it can be seen.
import type { Site } from "./site.ts";

// `fn.length` cannot tell: it leaves out rest parameters, defaults and `arguments`.
const ONE_PARAMETER_ARROW = /^(?:async\s*)?(?:\(\s*[\w$]*\s*\)|[\w$]+)\s*=>/;
const ONE_PARAMETER_FUNCTION = /^(?:async\s+)?function[\s\w$]*\(\s*[\w$]*\s*\)\s*\{/;
const HIDDEN_ACCESS = /arguments|eval|\[native code\]/;

function ignoresContext(fn: unknown): boolean {
  const source = Function.prototype.toString.call(fn);
  return ONE_PARAMETER_ARROW.test(source) || (ONE_PARAMETER_FUNCTION.test(source) && !HIDDEN_ACCESS.test(source));
}

/** Whether one of a site's own functions could look at its second argument. When in doubt, it could. */
export function readsContext(site: Site): boolean {
  const functions = Object.values(site.kind === "choice" ? site.tests : site);
  return functions.some((value) => typeof value === "function" && !ignoresContext(value));
}
