/** How the names of the runtime's files begin. */
export const RUNTIME_NAME = "stepline-runtime";

/** The file of a function's folder that exports the runtime, and with it the one copy of `stepline`. */
export const RUNTIME_FILE: string = `${RUNTIME_NAME}.js`;

/** The runtime, as an expression for the other files of the folder. */
export const RUNTIME: string = `require("./${RUNTIME_FILE}")`;

/** The file that holds the user's own code. */
export const JOB_FILE = "job.js";

/** The export name of a job that is a CommonJS module's whole `module.exports`. */
export const WHOLE_MODULE = "module.exports";

/** The file that holds the installed packages that the user's code imports, as far as they can be bundled. */
export const DEPENDENCIES_FILE = "dependencies.js";

/** The file that holds the `SourcePositions` of the user's code. */
export const POSITIONS_FILE = "positions.json";

/** The environment variable that holds a function's anchors. */
export const ANCHORS_VARIABLE = "STEPLINE_LINES";
