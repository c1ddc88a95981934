export { toSvg } from "./svg.ts";
export { withTypes } from "./with-types.ts";
