import { environment, withoutAwsSettings } from "./environment.ts";

// A client made with no settings, or a program that a test starts, also reaches LocalStack and nothing else.
const kept = withoutAwsSettings();
for (const name of Object.keys(process.env)) {
  if (!(name in kept)) delete process.env[name];
}
Object.assign(process.env, environment());
