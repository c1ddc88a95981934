import { type DiagramOptions, toDot } from "../pipeline/diagram/index.ts";
import type { Node } from "../pipeline/node.ts";
import type { Site } from "../pipeline/site.ts";

/** The pipeline's diagram as an SVG document, laid out by Graphviz. Nothing needs to be installed. */
export async function toSvg(pipeline: { readonly node: Node | Site }, options: DiagramOptions = {}): Promise<string> {
  const dot = toDot(pipeline.node, options);
  const { instance } = await import("@viz-js/viz");
  return (await instance()).renderString(dot, { format: "svg" });
}
