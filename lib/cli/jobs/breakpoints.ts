/** Stops an attached debugger. For when the job's files have loaded and take breakpoints, and no map of theirs has run. */
export function pauseForBreakpoints(): void {
  // biome-ignore lint/suspicious/noDebugger: Set your breakpoints now, and continue.
  debugger;
}
