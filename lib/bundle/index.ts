export { type BundleOptions, bundleJob, type FunctionBundle, type FunctionRequest } from "./bundle.ts";
export type { JobEntry } from "./entry.ts";
export { type LoadedModule, loadJobs } from "./load.ts";
