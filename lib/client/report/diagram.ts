import { toSvg } from "../../inspect/svg.ts";
import { vertexId } from "../../pipeline/diagram/index.ts";
import { isNamed } from "../../pipeline/kinds.ts";
import type { Site } from "../../pipeline/site.ts";
import { count } from "../count.ts";
import type { StepDetail } from "../detail.ts";
import { type Html, html, raw } from "./html.ts";
import { badge, STATUSES } from "./words.ts";

/** Gives the address at which a step is told in full. */
export type StepLink = (step: StepDetail) => string;

function labelOf({ name, status, items }: StepDetail): string {
  // The counts of a long loop are those of some rounds only.
  const progress = items?.total && !items.unreadRounds ? `  ${count(items.succeeded)}/${count(items.total)}` : "";
  // Graphviz passes control characters on, and neither SVG nor a reader can use them.
  return `${STATUSES[status].sign} ${name.replace(/\p{Cc}/gu, " ")}${progress}`;
}

/** The tree with each step's sign in its name, so that the layout makes room for it. */
function labelled(site: Site, steps: ReadonlyMap<string, StepDetail>): Site {
  const step = steps.get(vertexId(site.key));
  const children = site.children.map((child) => labelled(child, steps));
  return { ...site, children, ...(step && isNamed(site) && { name: labelOf(step) }) } as Site;
}

/** The pipeline, each step in the colour of its status and linked to its details. */
export async function diagram(root: Site, shown: readonly StepDetail[], linkTo: StepLink): Promise<Html> {
  const steps = new Map(shown.map((step) => [vertexId(step.key), step]));
  const document = await toSvg({ node: labelled(root, steps) }, { showTypes: false });
  const svg = document
    .slice(document.indexOf("<svg"))
    .replace(/<title>[^<]*<\/title>/g, "")
    .replace(/<g id="(\w+)" class="node[^"]*">.*?<\/g>/gs, (vertex, id: string) => {
      const step = steps.get(id);
      if (!step) return vertex;
      const { tone, word } = STATUSES[step.status];
      return String(
        html`<a href="${linkTo(step)}" class="${tone}"><title>${step.name}: ${word}</title>${raw(vertex)}</a>`,
      );
    });
  // It may shrink by a quarter to fit, and scrolls beyond that.
  const narrowest = Number(/width="(\d+)pt"/.exec(svg)?.[1]) * 0.75;
  const legend = [...new Set(shown.map(({ status }) => status))].map((status) => html`${badge(status)} `);
  return html`<figure tabindex="0" style="--narrowest:${narrowest}pt">${raw(svg)}</figure><p>${legend}</p>`;
}
