import type { Node } from "../node.ts";
export interface DiagramOptions {
  readonly showTypes?: boolean;
}
export interface StageInfo {
  readonly name: string;
}
export function listStages(_node: Node): StageInfo[] {
  throw new Error("not built yet");
}
export function toDot(_node: Node, _options: DiagramOptions): string {
  throw new Error("not built yet");
}
export function toMermaid(_node: Node, _options: DiagramOptions): string {
  throw new Error("not built yet");
}
