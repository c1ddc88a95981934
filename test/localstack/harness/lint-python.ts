import { spawnSync } from "node:child_process";
import { devNull } from "node:os";
import { hostFolder, lockedPython } from "./python.ts";

const checks = [
  ["ruff", "check", "--no-cache"],
  ["ruff", "format", "--check", "--no-cache"],
  ["mypy", "--cache-dir", devNull],
];

const python = await lockedPython();
for (const check of checks) {
  const { status } = spawnSync(python, ["-m", ...check, "plugin"], { cwd: hostFolder, stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}
