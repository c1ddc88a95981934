/** The longest that an execution lasts. */
export const YEAR_MS = 365 * 24 * 3600 * 1000;
