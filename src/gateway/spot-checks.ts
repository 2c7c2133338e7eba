import { setTimeout as sleep } from "node:timers/promises";
import { stepDifference, type Stepper, stepResultOf } from "../chain/compare.ts";
import { messageOf } from "../errors.ts";
import type { Journal, TickId } from "../journal/journal.ts";
import type { TickRecord } from "../journal/session.ts";
import { type Hex, parseHex } from "../netlist/bits.ts";

/** Finds a tablet on chain by its hash, or throws. */
export type StepperFinder = (tablet: Hex) => Promise<Stepper>;

/** Compares the journal's sampled ticks with the chain, off the request path. */
export interface SpotChecker {
  /** Runs a session's outstanding checks now. Throws if one cannot run. */
  settle(session: string): Promise<void>;
  close(): void;
}

/** Checks in flight at once, which is also how many share one look-up of the tablet. */
const PAGE = 16;
/** Between pages, so that a backlog neither crowds out ticks nor floods the node. */
const PAUSE_MS = 100;
const RETRY_MS = 5_000;
const START: TickId = { session: "", seq: -1 };

/** Starts checking. A tick that cannot be checked stays unchecked and is tried again, after a restart too. */
export function startSpotChecks(journal: Journal, locate: StepperFinder, warn: (message: string) => void): SpotChecker {
  const closing = new AbortController();

  async function check(id: TickId, places: Map<Hex, ReturnType<StepperFinder>>): Promise<void> {
    const { session, seq } = id;
    const tick = journal.tick(session, seq) as TickRecord;
    const tablet = journal.find(session)?.tablet as Hex;
    const place = places.get(tablet) ?? locate(tablet);
    places.set(tablet, place);
    const theirs = await (await place)(parseHex(tick.state), parseHex(tick.inputs));
    const matched = !stepDifference(journal.tablet(tablet), stepResultOf(tick), theirs);
    await journal.write((draft) => {
      draft.checked(id, matched ? "matched" : "mismatched");
      if (!matched) draft.event(session, { kind: "stop", note: `the chain disagrees with tick ${seq}` });
    });
    if (!matched) warn(`session ${session} is stopped: the chain disagrees with tick ${seq}`);
  }

  // Tablets are looked up anew for each page: after a local chain restarts, an id can name another tablet.
  async function checkPage(page: TickId[]): Promise<void> {
    const places = new Map<Hex, ReturnType<StepperFinder>>();
    const results = await Promise.allSettled(page.map((id) => check(id, places)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  async function run(): Promise<void> {
    let [after, trouble] = [START, ""];
    while (!closing.signal.aborted) {
      let pause = PAUSE_MS;
      try {
        const page = journal.unchecked(after, PAGE);
        after = page.length === PAGE ? page[PAGE - 1] : START;
        await checkPage(page);
      } catch (error) {
        if (!closing.signal.aborted && messageOf(error) !== trouble)
          warn(`spot checks stay unchecked: ${messageOf(error)}`);
        [trouble, pause] = [messageOf(error), RETRY_MS];
      }
      await sleep(pause, undefined, { signal: closing.signal }).catch(() => {});
    }
  }

  void run();
  return {
    async settle(session: string): Promise<void> {
      for (;;) {
        const page = journal.unchecked({ session, seq: -1 }, PAGE).filter((id) => id.session === session);
        if (page.length === 0) return;
        await checkPage(page);
      }
    },
    close: () => closing.abort(),
  };
}
