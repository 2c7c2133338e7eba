import { expect } from "chai";
import { getBit, toHex } from "../../src/netlist/bits.ts";
import { activeFields, fieldsOf, readField } from "../../src/netlist/pins.ts";
import { step } from "../../src/netlist/step.ts";
import { formatTicks } from "../../src/trace/file.ts";
import { recordTrace, tickAt } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { BUNDLED } from "../../web/model/bundled.ts";
import { findCause } from "../../web/model/cause.ts";
import { reasonsAt, summarize } from "../../web/model/explanation.ts";
import { layoutOf } from "../../web/model/layout.ts";
import { formatLink, parseLink } from "../../web/model/link.ts";
import { recordSample, samplesOf } from "../../web/model/samples.ts";
import { signalValues, wiringOf } from "../../web/model/signals.ts";
import { advance, observe, replaySimulation, seek, startSimulation } from "../../web/model/simulation.ts";
import { timelineOf } from "../../web/model/timeline.ts";
import { randomTablet, randomVector, seeded } from "../support/circuits.ts";

const { "agents-v3": v3, "agents-v2": v2 } = BUNDLED;
const sample = (tablet, id) => samplesOf(tablet).find((it) => it.id === id);

/** The bundled tablets and some random ones, each with a source of randomness. */
function* tablets() {
  for (const tablet of [v3, v2]) yield [tablet, seeded(1)];
  for (let seed = 0; seed < 20; seed++) {
    const random = seeded(seed);
    const shape = { nIn: random(12), nOut: 1 + random(8), nState: random(10), nand: 10 + random(150) };
    yield [randomTablet(random, { ...shape, reach: 2 + random(40) }), random];
  }
}

describe("the page's samples", () => {
  const endings = (tablet) =>
    Object.fromEntries(
      samplesOf(tablet).map((it) => {
        const { verdict, ending, ticks } = verifyTrace(tablet, recordSample(tablet, it));
        expect([verdict, ending.tick], it.id).to.deep.equal(["valid", ticks - 1]);
        return [it.id, `${ending.kind} ${ending.kind === "finish" ? ending.pay : ending.code}`];
      }),
    );

  it("end as their titles say, with one for each grade and abort code", () => {
    const grades = { full: "finish 2", "grade-2": "finish 2", "grade-0": "finish 0" };
    const aborts = Object.fromEntries(Object.keys(v3.legend.codes).map((code) => [`abort-${code}`, `abort ${code}`]));
    expect(endings(v3)).to.deep.equal({ ...grades, "grade-1": "finish 1", ...aborts, longest: "abort 2" });
    const fuses = Object.fromEntries(["budget", "turns", "retry", "vault"].map((it) => [`abort-${it}`, "abort 0"]));
    expect(endings(v2)).to.deep.equal({ ...grades, ...fuses });
    expect(sample(v3, "longest").ticks).to.have.length(2041);
  });

  it("show a search, a parallel MCP call, a retry, a grant, a wait, compaction and payment in the full session", () => {
    for (const tablet of [v3, v2]) {
      const trace = recordSample(tablet, sample(tablet, "full"));
      const actions = Array.from({ length: trace.ticks }, (_, at) =>
        activeFields(tablet.pins.outputs, tickAt(trace, at).outputs).join("+"),
      );
      expect(actions.filter((it) => it !== "call_model").join(" ")).to.match(
        /^tool_search (run_mcp\+tool_parallel ){2}call_model\+vault_grant (call_model\+spawn_sub )+wait_sub compact finish\+pay/,
      );
    }
  });
});

describe("the page's explanations", () => {
  function told(tablet, id, at) {
    const trace = recordSample(tablet, sample(tablet, id));
    const tick = at ?? trace.ticks - 1;
    const { observed, answer } = summarize(tablet, tickAt(trace, tick));
    return [observed, answer, ...reasonsAt(tablet, trace, tick).map(({ text, cause }) => [text, cause])];
  }

  it("give the counter that decided a tick, and the tick that last changed it", () => {
    expect(told(v3, "full", 13)).to.deep.equal([
      "The model wants a subagent.",
      "Wait for a subagent",
      ["Subagents running: 7 of 7, since tick 12.", 12],
    ]);
  });

  it("give a reason for every abort, on a tablet with no abort codes too", () => {
    for (const tablet of [v3, v2]) {
      for (const { id } of samplesOf(tablet).filter(({ ends }) => ends === "abort")) {
        expect(told(tablet, id).slice(2), id).not.to.deep.equal([]);
      }
    }
    expect(told(v2, "abort-retry").at(-1)).to.deep.equal([
      "Retries of this tool call: at most 1, counted from tick 2.",
      2,
    ]);
    expect(told(v2, "abort-budget").at(-1)[0]).to.include("The budget is spent");
  });
});

describe("the page's simulation", () => {
  it("stays a right trace, and survives its link, whatever is pressed", () => {
    for (const [tablet, random] of tablets()) {
      const fields = [...fieldsOf(tablet.pins.inputs).values()];
      let simulation = startSimulation(tablet, samplesOf(tablet)[0]);
      for (let press = 0; press < 40; press++) {
        const field = fields[random(fields.length)];
        if (random(3) === 0 && field) simulation = observe(simulation, field, random(2 ** field.pins.length));
        else simulation = random(4) ? advance(simulation) : seek(simulation, simulation.at - random(3));
        expect(verifyTrace(tablet, simulation.trace).firstBadTick).to.equal(null);
        const summary = (it) => [it.tablet.hash, it.tablet.pins, formatTicks(it.trace), it.at, toHex(it.inputs)];
        expect(summary(parseLink(formatLink(simulation)))).to.deep.equal(summary(simulation));
      }
    }
  });

  it("takes only the observations from a trace that is wrong, and leaves that trace alone", () => {
    const trace = recordSample(v3, sample(v3, "full"));
    const honest = formatTicks(trace);
    trace.outputs[3] ^= 1;
    expect(formatTicks(replaySimulation(v3, trace, 3).trace)).to.equal(honest);
    expect(verifyTrace(v3, trace).firstBadTick).to.equal(3);
  });

  it("refuses a link that is cut short, from a newer release, or too long to play", () => {
    const link = formatLink(advance(advance(startSimulation(v3))));
    expect(link).to.equal("#v=1&tablet=agents-v3&ticks=0000*2&at=2&inputs=0x0000");
    for (let end = link.indexOf("tablet=") + 7; end < link.length; end++) {
      expect(() => parseLink(link.slice(0, end)), link.slice(0, end)).to.throw(/^the link: /);
    }
    expect(() => parseLink(link.replace("v=1", "v=2"))).to.throw(/found version "2"/);
    expect(() => parseLink(link.replace("*2", "*99999999999"))).to.throw(/at most 100,000 ticks/);
    expect(() => parseLink(link.replace("at=2", "at=3"))).to.throw(/no tick "3"/);
  });
});

describe("the page's gate picture", () => {
  it("has the values that the library's step gives", () => {
    for (const [tablet, random] of tablets()) {
      const [state, inputs] = [randomVector(random, tablet.nState), randomVector(random, tablet.nIn)];
      const values = signalValues(tablet, { state, inputs });
      for (const [column, vector] of Object.entries(step(tablet, state, inputs))) {
        wiringOf(tablet).pins[column].forEach((signal, pin) => expect(values[signal]).to.equal(getBit(vector, pin)));
      }
    }
  });

  it("highlights pins that force an action whatever the others are, and marks those that one flip changes", () => {
    for (const [tablet, random] of tablets()) {
      const { pins } = wiringOf(tablet);
      for (const field of fieldsOf(tablet.pins.outputs).values()) {
        const tick = { state: randomVector(random, tablet.nState), inputs: randomVector(random, tablet.nIn) };
        const { signals, pivotal } = findCause(tablet, signalValues(tablet, tick), { column: "outputs", field });
        const flipping = (chosen) => {
          const [state, inputs] = ["state", "inputs"].map((column) => {
            const vector = tick[column].slice();
            pins[column].forEach((signal, pin) => chosen(signal) && (vector[pin >> 3] ^= 1 << (pin & 7)));
            return vector;
          });
          return readField(field, step(tablet, state, inputs).outputs);
        };
        const value = flipping(() => false);
        for (let i = 0; i < 30; i++) expect(flipping((signal) => !signals[signal] && random(2))).to.equal(value);
        for (const pin of [...pins.state, ...pins.inputs]) {
          expect(pivotal.has(pin)).to.equal(flipping((signal) => signal === pin) !== value);
          if (pivotal.has(pin)) expect(signals[pin]).to.equal(1);
        }
      }
    }
  });

  it("gives each level of the bundled tablets a column, so that every wire runs to the right", () => {
    for (const tablet of [v3, v2]) {
      const [{ x }, { nands, a, b }] = [layoutOf(tablet), wiringOf(tablet)];
      expect(nands.filter((gate) => x[gate] - Math.max(x[a[gate]], x[b[gate]]) < 15)).to.have.length(0);
    }
  });

  it("keeps every gate inside the picture, apart from the others and no further left than what it reads", () => {
    const large = randomTablet(seeded(2), { nIn: 40, nOut: 40, nState: 500, nand: 3500, reach: 6 });
    for (const [tablet] of [...tablets(), [large]]) {
      const { x, y, left, right, height } = layoutOf(tablet);
      const { nands, a, b } = wiringOf(tablet);
      const placed = [...nands].sort((p, q) => x[p] - x[q] || y[p] - y[q]);
      const misplaced = placed.filter((gate, i) => {
        const inside = x[gate] > left && x[gate] < right && y[gate] > 0 && y[gate] < height;
        const overlaps = i > 0 && x[placed[i - 1]] === x[gate] && y[gate] - y[placed[i - 1]] < 10;
        return !inside || overlaps || x[a[gate]] > x[gate] || x[b[gate]] > x[gate];
      });
      expect(misplaced).to.deep.equal([]);
    }
  });
});

describe("the page's timeline", () => {
  it("loses no lone action when many ticks share a slot", () => {
    const inputs = Array.from({ length: 10_000 }, (_, at) => Uint8Array.of(at === 7_000 ? 0x01 : 0x80, 0));
    const { slots, rows } = timelineOf(v2, recordTrace(v2, inputs));
    const marked = (name) => rows.find((row) => row.name === name).marks.flatMap((on, slot) => (on ? slot : []));
    expect(rows.map(({ name }) => name)).to.deep.equal(["MODEL", "DONE", "compact", "finish"]);
    expect(marked("finish")).to.deep.equal([0.7 * slots]);
    expect(marked("DONE")).to.have.length(0.3 * slots);
  });
});
