import { readFileSync } from "node:fs";
import { expect } from "chai";
import { fieldsOf } from "../../src/netlist/pins.ts";
import { traceHash } from "../../src/trace/pages.ts";
import { addressOf, followAddress, parseSearch } from "../../web/model/address.ts";
import { addCall } from "../../web/model/calls.ts";
import { formatLink } from "../../web/model/link.ts";
import { samplesOf } from "../../web/model/samples.ts";
import { formatSaved, parseSaved } from "../../web/model/saved.ts";
import { advance, continues, observe, seek } from "../../web/model/simulation.ts";
import * as model from "../../web/model/state.ts";
import { seeded } from "../support/circuits.ts";

const HOME = new URL("https://judge.example/");
const [JOB, ESCROW] = [`0x${"ab".repeat(32)}`, `0x${"12".repeat(20)}`];
const follow = (address) => followAddress(model.firstState(), new URL(address, HOME));

/** Something that a visitor might do in the simulator. */
function act(state, random) {
  const pick = (items) => items[random(items.length)];
  const now = model.currentSession(state);
  const change = (next) => model.changeSession(state, next);
  const field = pick([...fieldsOf(now.tablet.pins.inputs).values()]);
  return pick([
    () => change(advance(now)),
    () => change(advance(observe(now, field, random(2 ** field.pins.length)))),
    () => change(seek(now, now.at - 1 - random(3))),
    () => change(now.tablet.rules ? addCall(now, { kind: "runs", text: pick(["git push", "cat .env", "é &"]) }) : now),
    () => model.chooseTablet(state, pick(model.openTablets(state))),
    () => model.startSession(state, pick([undefined, ...samplesOf(now.tablet).slice(0, 4)])),
    () => followAddress(state, new URL(addressOf(state, HOME))),
  ])();
}

describe("the page's state", () => {
  it("loses no tick whatever is pressed, and comes back whole after a reload", () => {
    const links = ({ sessions }) => [...sessions].map(([key, it]) => [key, formatLink(it)]);
    for (let seed = 0; seed < 6; seed++) {
      const random = seeded(seed);
      let state = model.firstState();
      for (let step = 0; step < 60; step++) {
        const next = act(state, random);
        for (const [key, before] of state.sessions) expect(continues(next.sessions.get(key), before)).to.equal(true);
        state = next;
      }
      const reloaded = parseSaved(formatSaved(state));
      expect([reloaded.route, links(reloaded)]).to.deep.equal([state.route, links(state)]);
      expect(model.openTablets(reloaded)).to.have.length(4);
    }
  });

  it("opens every link that a release made as the same session", () => {
    const lines = ["0.1.0", "0.2.0"]
      .map((release) => readFileSync(new URL(`../released/${release}/page-links.jsonl`, import.meta.url), "utf8"))
      .join("");
    for (const { link, ...expected } of lines.trim().split("\n").map(JSON.parse)) {
      const { tablet, trace, at } = model.currentSession(follow(link));
      expect({ tablet: tablet.hash, ticks: trace.ticks, at, traceHash: traceHash(trace) }, link).to.deep.equal(
        expected,
      );
    }
    const { view, job } = follow(`#escrow=${ESCROW}&job=${JOB}`).route;
    expect([view, job]).to.deep.equal(["jobs", { id: JOB, chain: undefined, escrow: ESCROW }]);
  });

  it("keeps a job's path in the address only while that job is shown, and never the RPC", () => {
    const loaded = new URL(`/hire/jobs/56/${JOB}`, HOME);
    const state = { ...follow(loaded), rpc: "https://node.example/secret" };
    const after = (change) => addressOf(model.navigate(state, change), loaded);
    expect(after({})).to.equal(loaded.href);
    expect(after({ job: { id: JOB, chain: 97 } })).to.equal(`${HOME}hire/#chain=97&job=${JOB}`);
    expect(after({ job: undefined, address: ESCROW })).to.equal(`${HOME}hire/#jobs=${ESCROW}`);
    expect(follow(after({ view: "inspector" })).route.view).to.equal("inspector");
  });

  it("finds a job or an address as people paste it", () => {
    expect(parseSearch(` ${JOB.slice(2).toUpperCase()}\n`)).to.deep.equal({ job: { id: JOB } });
    expect(parseSearch(`judge.example/jobs/56/${JOB}?from=mail`)).to.deep.equal({ job: { id: JOB, chain: 56 } });
    expect(parseSearch(ESCROW.slice(2))).to.deep.equal({ job: undefined, address: ESCROW });
    for (const text of ["", "0x12", "https://judge.example/jobs"]) expect(() => parseSearch(text)).to.throw(/expected/);
  });
});
