import type { Plugin } from "esbuild";
export function trimmedSdk(): Plugin {
  return { name: "trimmed-sdk", setup(): void {} };
}
