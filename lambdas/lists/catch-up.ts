// Takes in what has happened since a lane's carry was saved: its errands, and invocations that were cut off.
import { NO_ERRAND } from "../../lib/store/journal.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { THROTTLED } from "../../lib/synth/error-names.ts";
import type { Return } from "../../lib/synth/protocol.ts";
import { type Charge, judgeCrash } from "./crash.ts";
import { freePlacesOfLane, noteLimited } from "./limited-calls.ts";
import { addLoads } from "./load.ts";
import { slice } from "./spans.ts";
import type { Supply } from "./supply.ts";
import type { TurnSetting } from "./turn-setting.ts";

/** What a turn begins with. */
export interface News {
  /** False for a lane that came to relieve another, and found that it must not. */
  hasBegun: boolean;
  /** Whether one of the lane's errands was throttled, or stopped before its history filled. */
  stalled?: "throttled" | "paused";
  /** The calls that are to fail with a crash. */
  charges: Charge[];
}

/** A lane that runs alone has all that is left. One that relieves another starts only if that has finished its items. */
async function begin({ data: { wave, lane }, board, carry, work }: TurnSetting): Promise<boolean> {
  const { relieved } = lane.number >= wave.lanes ? await board.read() : { relieved: undefined };
  const mayBegin = !relieved || relieved.size > lane.number - wave.lanes;
  if (mayBegin && wave.lanes === 1) carry.claimed = slice(work.todo, relieved?.get(lane.number - 1) ?? 0);
  carry.exhausted = !mayBegin || wave.lanes === 1 || work.todo.length === 0;
  return mayBegin;
}

function judge({ body, carry, hand, atOnce }: TurnSetting, news: News, crashed: Charge, errand: number): void {
  const pages = hand.found.filter(({ writer }) => writer.errand === errand);
  const charge = judgeCrash(body.site, carry, atOnce, crashed, pages);
  if (charge) news.charges.push(charge);
}

function takeBack(setting: TurnSetting, news: News, { value, errand }: Return): void {
  const { session, carry, hand } = setting;
  const { crash, failure, paused, wakeAt, load, number } = errand;
  const target = carry.errands?.[number];
  if (load) carry.load = addLoads(carry.load, load);
  noteLimited(setting, target, errand.limited);
  if (!crash) carry.calls++;
  else if (crash.Error === THROTTLED) news.stalled = "throttled";
  else judge(setting, news, { crash, stage: target as string }, number);
  if (typeof target !== "object") return;
  if (paused && !wakeAt) news.stalled ??= "paused";
  const item = [...hand.items].find(({ id }) => id === target.item);
  // It may have stored some work before it was throttled.
  if (item && crash) item.replay = true;
  const note = item?.notes.get(target.site);
  const result = failure || paused || crash ? undefined : LazyValue.ofRef(session.store, value);
  if (note) Object.assign(note, { failure, paused, wakeAt, value: result });
}

/** Brings a lane's carry and hand up to date. */
export async function catchUp(setting: TurnSetting, supply: Supply): Promise<News> {
  const { session, data, carry, hand } = setting;
  const { returns = [], crash, crashedIn = 0 } = data;
  const news: News = { hasBegun: carry.turn > 0 || (await begin(setting)), charges: [] };
  carry.claimed = [...carry.claimed, ...hand.found.flatMap(({ claimed = [] }) => claimed)];
  // The items that an earlier try started are the next in line.
  while (hand.unplaced.size > 0) {
    const next = await supply.next(() => false);
    if (!next) break;
    hand.add({ ...next, notes: {}, replay: true });
  }
  // A summary must name every item that its pages change.
  if (hand.unplaced.size > 0) hand.pages.summaries = undefined;
  if (hand.found.length > 0) hand.pages.summaries?.note(hand.found.length, hand.items);
  if (crash || returns.some(({ errand }) => errand.crash)) await freePlacesOfLane(setting);
  for (const returned of returns) takeBack(setting, news, returned);
  if (crash) judge(setting, news, { crash, stage: session.plan.taskStates[crashedIn]?.step }, NO_ERRAND);
  return news;
}
