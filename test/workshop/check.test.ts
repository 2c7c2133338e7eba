import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundledTablet, saveTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { decodeFields, encodeFields } from "../../src/netlist/pins.ts";
import { checkProperties } from "../../src/workshop/index.ts";
import { toTablet } from "../../src/workshop/layout.ts";
import { randomTablet, seeded } from "../support/circuits.ts";
import { ROOT, scratch, tablet as run } from "../support/cli.ts";
import { build, plantFault, refusal } from "./support.ts";

const v3 = () => bundledTablet("agents-v3");
const check = (text, tablet = v3(), options = {}) =>
  checkProperties(tablet, { properties: [{ name: "rules.v", text }], ...options });
const verdicts = ({ properties }) =>
  Object.fromEntries(
    properties.map(({ name, holds, vacuous }) => [name, vacuous ? "vacuous" : holds ? "holds" : "fails"]),
  );
const rowOf = (state, inputs) => ({
  state: encodeFields(v3().pins.state, state),
  inputs: encodeFields(v3().pins.inputs, inputs),
});

/** For each of the sixteen: a row, and the result whose inversion on that row breaks it. */
const FAULTS = {
  done_is_final: [{ phase: 3, turns: 77 }, {}, "outputs", "tool_parallel"],
  done_needs_an_ending: [{ phase: 2, turns: 1 }, {}, "newState", "phase[0]"],
  ending_leads_to_done: [{ turns: 2 }, { model_done: 1 }, "newState", "phase[1]"],
  turns_rise_by_one: [{ turns: 3 }, {}, "newState", "turns[7]"],
  one_outcome: [{ turns: 4 }, { model_done: 1 }, "outputs", "call_model"],
  pay_needs_a_judge: [{ turns: 5 }, { model_done: 1 }, "outputs", "pay[0]"],
  finish_pays_the_grade: [{ turns: 6 }, { model_done: 1, judge: 2 }, "outputs", "pay[1]"],
  no_pay_without_finish: [{ turns: 7 }, { judge: 2 }, "outputs", "pay[1]"],
  one_tool_at_a_time: [{ turns: 8 }, { model_tool: 1, tool_known: 1 }, "outputs", "run_mcp"],
  code_means_abort: [{ turns: 9 }, {}, "outputs", "code[2]"],
  compactions_are_capped: [{ compacts: 3 }, {}, "outputs", "compact"],
  searches_are_capped: [{ searches: 3 }, {}, "outputs", "tool_search"],
  retries_are_capped: [{ phase: 1, retries: 3 }, {}, "outputs", "run_fn"],
  subagents_are_capped: [{ subs: 7 }, {}, "outputs", "spawn_sub"],
  timeout_ends_the_wait: [{ phase: 2, waits: 3 }, {}, "outputs", "wait_sub"],
  abort_does_nothing_else: [{ turns: 10 }, { budget_low: 1 }, "outputs", "vault_grant"],
};

function withFault(tablet, [state, inputs, kind, pin]) {
  return plantFault(
    tablet,
    rowOf(state, inputs),
    kind,
    v3().pins[kind === "outputs" ? "outputs" : "state"].indexOf(pin),
  );
}

describe("workshop: check", () => {
  it("can fail each of the sixteen, on a fault that shows on one row, in a tablet without pin names", async () => {
    const { properties } = await checkProperties(Object.values(FAULTS).reduce(withFault, v3()));
    expect(properties.map(({ name }) => name)).to.deep.equal(Object.keys(FAULTS));
    const planted = Object.values(FAULTS).map(([state, inputs]) => rowOf(state, inputs));
    for (const { name, holds, counterexample } of properties) {
      expect(holds, name).to.equal(false);
      expect(planted, name).to.deep.include(counterexample);
    }
  });

  it("fails only the property that a single fault breaks, and shows its row", async () => {
    const file = join(scratch(), "bad.json");
    await saveTablet(file, withFault(v3(), FAULTS.subagents_are_capped));
    const { status, json } = await run(["check", file, "--json"]);
    expect(status).to.equal(1);
    const { state, inputs } = rowOf({ subs: 7 }, {});
    expect(
      json.properties.filter(({ holds }) => !holds).map(({ name, counterexample }) => [name, counterexample]),
    ).to.deep.equal([["subagents_are_capped", { state: toHex(state), inputs: toHex(inputs) }]]);
  });

  it("reports an impossible premise, however it is written", async () => {
    const result = await check(`
      arrow: assert property (finish && abort |-> pay == 0);
      always @* if (phase == 4) branch: assert (!abort);
      disjunction: assert property (!(run_fn && run_mcp) || abort);
      constant: assert property (0 |-> abort);
      possible: assert property (!finish || pay == judge);
      plain: assert property (turns <= 255);`);
    expect(verdicts(result)).to.deep.equal({
      arrow: "vacuous",
      branch: "vacuous",
      disjunction: "vacuous",
      constant: "vacuous",
      possible: "holds",
      plain: "holds",
    });
  });

  it("finds the reserved grade, which an assumption rules out", async () => {
    const property = "assert property (pay != 3); // |=> is only a comment here";
    const [{ name, counterexample }] = (await check(`\n${property}`)).properties;
    expect(name).to.equal("line 2");
    expect(counterexample).to.deep.equal(rowOf({}, { model_done: 1, judge: 3 }));
    const assumed = await check(`assume property (judge != 3);\n${property}`);
    expect([verdicts(assumed), assumed.assumptions]).to.deep.equal([{ "line 2": "holds" }, 1]);
    expect(verdicts(await check(`assume property (abort && finish);\n${property}`))).to.deep.equal({
      "line 2": "vacuous",
    });
  });

  it("proves the example in the manual, and what stands under `ifdef FORMAL", async () => {
    const [, example] = /## check\n.*?```verilog\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/workshop.md"), "utf8"));
    expect(verdicts(await check(`${example}\`ifdef FORMAL\nhidden: assert property (!abort);\n\`endif`))).to.deep.equal(
      {
        pay_is_a_grade: "holds",
        run_enters_tool: "holds",
        retries_restart: "holds",
        hidden: "fails",
      },
    );
  });

  it("takes a whole module, and parameters", async () => {
    const module = `module rules #(parameter CAP = 255) (input [7:0] turns, input [1:0] phase, input abort);
      always @* if (phase == 0 && turns >= CAP) capped: assert (abort);
    endmodule`;
    expect(verdicts(await check(module))).to.deep.equal({ capped: "holds" });
    const [{ counterexample }] = (await check(module, v3(), { parameters: { CAP: 254 } })).properties;
    expect(decodeFields(v3().pins.state, counterexample.state).turns).to.equal(254);
  });

  it("keeps pin names that are keywords or hold punctuation out of the Verilog's syntax", async () => {
    const circuit = randomTablet(seeded(1), { nIn: 2, nOut: 1, nState: 1, nand: 4 });
    const pins = { inputs: ["wire", "a); assume (0"], outputs: ["u.q"], state: ["u.q"] };
    const result = await check(
      "both: assert property (!(\\wire && a___assume__0 && state_u_q));",
      toTablet(circuit, "odd", pins),
    );
    expect(result.properties[0].counterexample).to.deep.equal({ state: Uint8Array.of(1), inputs: Uint8Array.of(3) });
  });

  it("keeps the default of a priority case", async () => {
    const text = `logic bad; always_comb begin bad = 1; priority case (pay) 0, 1, 2: bad = 0; endcase end
      p: assert property (!bad);`;
    expect(verdicts(await check(text))).to.deep.equal({ p: "fails" });
  });

  it("proves nothing from an x, or from a select past the end", async () => {
    const result = await check(`
      localparam [1:0] ONES = 2'b11, ZEROS = 2'b00;
      wire [1:0] unknown = 2'bx;
      wire three [0:2]; assign three[0] = 0, three[1] = 0, three[2] = 0;
      wraps: assert property (ONES[pay]);
      zero: assert property (!ZEROS[pay]);
      element: assert property (!three[pay]);
      wire two [0:1]; assign two[0] = 1, two[1] = 1;
      wide: assert property (two[pay]);
      literal: assert property (unknown != 2);
      guarded: assert property (pay < 2 |-> ONES[pay]);
      masked: assert property (pay == 3 || !three[pay]);`);
    expect(verdicts(result)).to.deep.equal({
      wraps: "fails",
      wide: "fails",
      zero: "fails",
      element: "fails",
      literal: "fails",
      guarded: "holds",
      masked: "holds",
    });
    expect(result.properties[0].counterexample).to.deep.equal(rowOf({}, { model_done: 1, judge: 2 }));
  });

  it("takes no premise from the || of a conclusion", async () => {
    const result = await check(`
      arrow: assert property (pay != 0 |-> finish || abort);
      always @* if (pay != 0) branch: assert (finish || abort);
      always @* bare: assert (!(finish && abort) || compact);`);
    expect(verdicts(result)).to.deep.equal({ arrow: "holds", branch: "holds", bare: "vacuous" });
  });

  it("takes an implication in parentheses, and passes over a message", async () => {
    const result = await check(`
      wrapped: assert property (((finish) |-> (pay == judge)));
      told: assert property (finish |-> pay == 0)
        else $error("paid; %d) |-> ##", pay);
      always @* assert (!abort) else $fatal;`);
    expect(verdicts(result)).to.deep.equal({ wrapped: "holds", told: "fails", "line 5": "fails" });
  });

  it("tells apart assertions that share a line", async () => {
    const result = await check("for (genvar i = 0; i < 2; i++) assert property (pay <= 3); assert property (abort);");
    expect(verdicts(result)).to.deep.equal({ "line 1": "holds", "line 1 #2": "holds", "line 1 #3": "fails" });
  });

  it("names a very wide field bit by bit", async () => {
    const { tablet } = await build("module m(input [63:0] key, output y); assign y = key[60]; endmodule");
    expect(verdicts(await check("top: assert property (y == key_60_);", tablet))).to.deep.equal({ top: "holds" });
  });

  it("puts warnings in the JSON", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "rules.v"), "assign both = finish && abort; assert property (!both);");
    const { json } = await run(["check", "--properties", "rules.v", "--json"], { cwd });
    expect(json.warnings.join()).to.match(/both.* implicitly declared/);
  });

  const standIn = /^rules\.v:2: abort has a pin's name but is not an input/;
  const REFUSED = {
    "an inner implication": [
      "\nassert property ((abort) && (finish |-> pay));",
      /^rules\.v:2: a property can have one/,
    ],
    "an implication that is an operand": ["assert property ((finish |-> pay) && abort);", /can have one \|->/],
    "an implication in a block": [
      "\nalways @* if (finish) assert property (abort |-> pay);",
      /^rules\.v:2: .*inside an always block, write/,
    ],
    "a bit past the end": ["\nassert property (finish |-> !pay[2]);", /^rules\.v:2: .*out of bounds on signal pay$/],
    "a range past the end": ["\nassert property (code[3:1] != 7);", /^rules\.v:2: .*out of bounds on signal code$/],
    "an output in a pin's stead": [
      "module p(input finish,\noutput abort); assign abort = 0; assert property (!abort); endmodule",
      standIn,
    ],
    "a variable in a pin's stead": [
      "module p(input finish);\nreg abort = 0; assert property (!abort); endmodule",
      standIn,
    ],
    "a constant in a pin's stead": [
      "module p(input finish);\nlocalparam abort = 0; assert property (!abort); endmodule",
      /^rules\.v(:2)?: abort has a pin's name/,
    ],
    "a variable in a pin's stead, outside a module": [
      "reg abort = 0; assert property (!abort);",
      /^rules\.v:1: .*abort/,
    ],
    "an unknown name": [
      "\nassert property (finish |-> paid);",
      /^rules\.v:2: paid is not a pin of the tablet, which has model_done/,
    ],
    "a port of the wrong width": [
      "module m(input pay); assert property (!pay); endmodule",
      /pay is declared with 1 bit, but the tablet's has 2/,
    ],
    "an unknown port": ["module m(input paid); assert property (!paid); endmodule", /^rules\.v:1: paid is not a pin/],
    "a pin that is declared again": ["wire abort = 0; assert property (!abort);", /^rules\.v:1: .*abort/],
    "a sequence": ["\n\nassert property (finish |=> phase == 3);", /^rules\.v:3: a property speaks of one tick/],
    "a clock": ["always @(posedge finish) assert (pay == 0);", /^rules\.v:1: only assert and assume, without a clock/],
    "an assumption about the first tick only": [
      "initial assume (phase == 0); assert property (phase == 0);",
      /^rules\.v:1: .*(outside initial|\$initstate)/,
    ],
    "a register": ["reg r; always @(posedge finish) r <= abort; assert property (!r);", /^rules\.v:1: r is a register/],
    "a file with no assertion": ["// none yet", /no assertion found/],
    "a syntax error": ["\nassert property (finish", /^rules\.v:2: syntax error/],
  };
  for (const [what, [text, message]] of Object.entries(REFUSED)) {
    it(`refuses ${what}`, async () => expect(await refusal(() => check(text))).to.match(message));
  }

  it("asks for properties when none of the bundled ones fit", async () => {
    const other = randomTablet(seeded(1), { nIn: 2, nOut: 1, nState: 1, nand: 4 });
    expect(await refusal(() => checkProperties(other))).to.match(/give a file of properties/);
  });

  it("exits 1 on a property that can never fail, unless that is allowed", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "rules.v"), "\ufeffidle: assert property (finish && abort\r\n  |-> pay == 0);\r\n");
    const strict = await run(["check", "--properties", "rules.v"], { cwd });
    expect(strict.status).to.equal(1);
    expect(strict.stdout).to.contain("VACUOUS  idle (rules.v:1)");
    expect((await run(["check", "--properties", "rules.v", "--allow-vacuous"], { cwd })).status).to.equal(0);
  });
});
