import { readFileSync } from "node:fs";
import { expect } from "chai";
import { parseHex } from "../../src/netlist/bits.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { call } from "../support/model.ts";
import { effect, failure, resultsOf, useTasks } from "./support.ts";

/** A tablet with no state, each of whose outputs is 1 when none of its listed inputs is. */
function norTablet(inputs, outputs) {
  const gates = [];
  const nand = (a, b) => gates.push([a, b]) + inputs.length + 1;
  const not = (a) => nand(a, a);
  const literal = (name) =>
    name === "1" ? 1 : name[0] === "!" ? not(literal(name.slice(1))) : 2 + inputs.indexOf(name);
  const any = (names) => names.map(literal).reduce((a, b) => nand(not(a), not(b)), 0);
  Object.values(outputs).map(any).forEach(not);
  const hex = gates.map((gate) => `00${gate.map((signal) => signal.toString(16).padStart(6, "0")).join("")}`).join("");
  const pins = { inputs, outputs: Object.keys(outputs) };
  return createTablet({ name: "mine", nIn: inputs.length, nOut: pins.outputs.length, netlist: parseHex(hex), pins });
}

describe("harness: a tablet of one's own", () => {
  const setUp = useTasks();
  const inputs = ["model_done", "budget_low", "model_tool", "tool_known"];
  const ending = { finish: ["!model_done"], abort: ["!budget_low"] };

  it("tells the model of a call that the tablet does not grant, and labels its bits", async () => {
    const task = await setUp([call("a"), "right"], { tools: [effect("a")] });
    const { summary, folder } = await task.run({
      tablet: norTablet(inputs, { call_model: ["model_done"], ...ending }),
    });
    expect(summary.status).to.equal("finished");
    expect(resultsOf(task.model.requests[1])).to.eql(["Refused by the rules of this session."]);
    expect(task.effects()).to.eql([]);
    const header = JSON.parse(readFileSync(folder.trace, "utf8").split("\n")[0]);
    expect(header.bits).to.include({ model_done: "observed", budget_low: "derived" });
  });

  it("gives no secret to a tool that is granted when its secret was not", async () => {
    const task = await setUp([call("a"), "right"], {
      vault: { A: { env: "A" } },
      tools: [effect("a", "", { secrets: ["A"] })],
    });
    const tablet = norTablet(inputs, { call_model: ["model_done", "model_tool"], run_fn: ["!model_tool"], ...ending });
    expect((await task.run({ tablet, env: { A: "a-long-secret" } })).summary.status).to.equal("finished");
    expect(resultsOf(task.model.requests[1])).to.eql(["Refused by the rules of this session."]);
    expect(task.effects()).to.eql([]);
  });

  it("stops when the tablet asks for nothing", async () => {
    const task = await setUp([]);
    const { error } = await task.run({ tablet: norTablet(inputs, { call_model: ["1"], ...ending }) });
    expect(error.message).to.equal("mine answered tick 0 with nothing that can be carried out");
  });

  it("refuses one with an input that nothing feeds", async () => {
    const tablet = norTablet([...inputs, "moon_phase"], { call_model: ["moon_phase"], ...ending });
    expect((await failure((await setUp([])).run({ tablet }))).message).to.contain("nothing feeds its input moon_phase");
  });

  it("refuses one that could never end a task", async () => {
    const task = await setUp([]);
    const error = await failure(task.run({ tablet: norTablet(["model_done"], { call_model: [] }) }));
    expect(error.message).to.equal("mine cannot run a task: it has no budget_low, finish, abort pin");
  });
});
