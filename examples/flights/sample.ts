// Only imported files reach a Lambda, so the sample is imported, not read by path.
// The paths go through node_modules because the package does not export its data files.

/** 20,000 US flights of early 2001, from the Bureau of Transportation Statistics. */
export async function sampleFlights(): Promise<string> {
  const file = await import("../../node_modules/vega-datasets/data/flights-20k.json", { with: { type: "json" } });
  return JSON.stringify(file.default);
}

/** US airports, from the Federal Aviation Administration. */
export async function sampleAirports(): Promise<string> {
  const file = await import("../../node_modules/vega-datasets/data/airports.csv", { with: { type: "text" } });
  return file.default;
}
