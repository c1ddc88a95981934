export { type BundleOptions, bundleJob, type FunctionBundle, type FunctionRequest } from "./bundle.ts";
export { findJobEntry, type JobEntry } from "./entry.ts";
export { type LoadedModule, loadJobs } from "./load.ts";
export { packageRoot, projectRoot } from "./paths.ts";
