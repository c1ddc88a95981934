// A rerun leaves its runs SUCCEEDED as it found them, so it must note which it has done in case it is interrupted.
import type { RunRecord } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { type Note, Notes } from "./notes.ts";
import type { Slot } from "./slot.ts";

/** The generation that a run had when the rerun that began at `began` reached it; -1 if there was no run. */
interface Reached {
  readonly began: number;
  readonly generation: number;
}

/** One rerun of a range of dates, however many calls it takes to get through them. */
export class Rerun {
  /** When it began, if that was in an earlier call. */
  readonly continues: Date | undefined;
  readonly #notes: Notes;
  readonly #key: string;
  readonly #began: number;
  readonly #isDry: boolean;

  private constructor(notes: Notes, key: string, earlier: Note<number>, now: number, isDry: boolean) {
    this.continues = earlier.value === undefined ? undefined : new Date(earlier.value);
    this.#notes = notes;
    this.#key = key;
    this.#began = earlier.value ?? now;
    this.#isDry = isDry;
  }

  /** Takes up the unfinished rerun of these dates, or begins one. A dry one stores nothing. */
  static async open(target: Target, start: string, end: string, isDry: boolean): Promise<Rerun> {
    const notes = new Notes(target);
    const key = `rerun#${start}#${end}`;
    for (;;) {
      const note = await notes.read<number>(key);
      const rerun = new Rerun(notes, key, note, target.now(), isDry);
      if (isDry || rerun.continues || (await notes.write(key, note, rerun.#began))) return rerun;
    }
  }

  /** Whether a slot's run is still on the generation that this rerun is to replace. */
  async owes({ runId }: Slot, record: RunRecord | undefined): Promise<boolean> {
    const key = `${this.#key}#${runId}`;
    const note = await this.#notes.read<Reached>(key);
    const generation = record?.generation ?? -1;
    if (note.value?.began === this.#began) return record !== undefined && generation <= note.value.generation;
    if (!this.#isDry) await this.#notes.write(key, note, { began: this.#began, generation });
    return record !== undefined;
  }

  /** Says that every date has been reached, so that the next rerun of them is a new one. */
  async close(): Promise<void> {
    if (!this.#isDry) await this.#notes.write(this.#key, await this.#notes.read(this.#key), undefined);
  }
}
