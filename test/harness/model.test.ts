import { expect } from "chai";
import { batch, call } from "../support/model.ts";
import { effect, fn, resultsOf, useTasks } from "./support.ts";

describe("harness: the model, its context and the budget", () => {
  const setUp = useTasks();

  it("makes an empty or cut-off reply a tick with no input", async () => {
    const task = await setUp([{}, { text: " \n" }, { text: "right, but", finishReason: "length" }, "right"]);
    const { summary } = await task.run();
    expect(task.ticks(summary.session)).to.eql([
      ...Array(4).fill("none -> call_model"),
      "model_done, judge=2 -> finish, pay=2",
    ]);
  });

  it("tries a busy endpoint again within one tick", async () => {
    const task = await setUp([{ status: 429, text: "slow down" }, "right"], { model: { parameters: { seed: 7 } } });
    expect((await task.run()).summary).to.include({ status: "finished", ticks: 2 });
    expect(task.model.requests[1]).to.include({ model: "scripted", seed: 7 });
  });

  it("tells apart calls to which the endpoint gave one id", async () => {
    const twins = { calls: ["a", "b"].map((name) => ({ name, id: "same", args: "" })) };
    const task = await setUp([twins, "right"], { tools: [fn("a", "echo a"), fn("b", "echo b")] });
    await task.run();
    expect(resultsOf(task.model.requests[1])).to.eql(["a\n", "b\n"]);
  });

  it("refuses the calls of a reply past the limit", async () => {
    const task = await setUp([batch(...Array(260).fill(["list_files"])), "right"], {
      tools: [{ type: "builtin", name: "list_files" }],
    });
    expect((await task.run()).summary.ticks).to.equal(4);
    expect(resultsOf(task.model.requests[1]).filter((text) => /256 calls at most/.test(text))).to.have.length(4);
  });

  it("compacts to the model's summary, and keeps the prompt and the open call", async () => {
    const task = await setUp([call("a"), { ...call("b"), usage: { prompt: 850 } }, "SUMMARY", "right"], {
      system: "Be brief.",
      model: { contextTokens: 1000 },
      tools: [fn("a", "echo OLD"), fn("b", "echo NEW")],
    });
    const { summary } = await task.run();
    expect(task.ticks(summary.session).slice(3, 5)).to.eql([
      "model_tool, tool_known, ctx_high -> compact",
      "model_tool, tool_known -> run_fn",
    ]);
    expect(task.model.requests[2].messages[1].content).to.contain("OLD");
    const after = task.model.requests[3].messages.map((message) => message.content);
    expect(after).to.eql(["Be brief.", "main", "Summary of the work so far:\nSUMMARY", null, "NEW\n"]);
  });

  it("compacts when the endpoint says that the context is full", async () => {
    const full = { status: 400, code: "context_length_exceeded", text: "too long" };
    const task = await setUp([call("a"), full, "SUMMARY", "right"], { tools: [effect("a")] });
    const { summary } = await task.run();
    expect(task.ticks(summary.session)[3]).to.equal("ctx_high -> compact");
    expect(summary.ending.pay).to.equal(2);
  });

  it("ends endless compaction and endless searching under agents-v2", async () => {
    const long = { prompt: "long ".repeat(1000), model: { contextTokens: 1000 }, budget: { calls: 20 } };
    for (const more of [long, {}]) {
      const task = await setUp(() => call("missing"), { tablet: "agents-v2", ...more });
      expect((await task.run()).summary.status).to.equal("aborted");
    }
  });

  it("runs no tool and no judge once the tokens are spent, counted by the endpoint or not", async () => {
    const big = "x".repeat(1000);
    for (const reply of [
      { ...call("a"), usage: { prompt: 200 } },
      { text: `right ${big}`, usage: null },
    ]) {
      const task = await setUp([reply], { budget: { tokens: 100 }, tools: [effect("a")] });
      const { summary, grading } = await task.run();
      expect(summary.ending).to.include({ kind: "abort", code: 1 });
      expect([grading, task.effects()]).to.eql([undefined, []]);
    }
  });

  it("asks the model nothing more once the time is spent", async () => {
    const task = await setUp([call("slow"), "right"], { budget: { time: "500ms" }, tools: [fn("slow", "sleep 0.6")] });
    expect((await task.run()).summary.ending.code).to.equal(1);
    expect(task.model.requests.length).to.be.below(2);
  });

  it("accepts an answer that takes the last call of the budget", async () => {
    const task = await setUp([{}, "right"], { budget: { calls: 2 } });
    expect((await task.run()).summary.ending.pay).to.equal(2);
  });

  it("pays nothing for a partial grade under agents-v2, whose one pay pin means full pay", async () => {
    const task = await setUp(["half"], { tablet: "agents-v2", judge: { command: ["echo", "1"] } });
    const { summary, grading } = await task.run();
    expect([grading.grade, summary.ending.pay]).to.eql([1, 0]);
  });
});
