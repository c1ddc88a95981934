import { setTimeout } from "node:timers/promises";
import { vi } from "vitest";

/**
 * Stops the clock at zero and makes each wait advance it, so that a test reads exact times and takes none. Gives the
 * function that undoes this. The test file must call `vi.mock("node:timers/promises", { spy: true })`.
 */
export function jumpingClock(lateMs = 0) {
  vi.setSystemTime(0);
  vi.mocked(setTimeout).mockImplementation(async (ms = 0) => void vi.setSystemTime(Date.now() + ms + lateMs));
  return () => {
    vi.mocked(setTimeout).mockReset();
    vi.useRealTimers();
  };
}
