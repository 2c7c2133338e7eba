import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { openSessionStore, parseTask, runTask } from "../../src/harness/index.ts";
import { scratch } from "../support/cli.ts";
import { startModel } from "../support/model.ts";

// Its second reply's call timed out. Its task was parsed with "/" as the folder, so the run belongs to no machine.
describe("a run that release 0.1.0 left unfinished", () => {
  async function resume(api) {
    const directory = scratch();
    cpSync(join(import.meta.dirname, "0.1.0/unfinished-run"), directory, { recursive: true });
    const task = parseTask(JSON.parse(readFileSync(join(directory, "task.json"), "utf8")), "/");
    const tablet = bundledTablet("agents-v3");
    const model = await startModel(["7"]);
    const { sessions, close } = openSessionStore(directory, tablet);
    try {
      const { summary, spent } = await runTask(task, {
        ...{ tablet, sessions, directory, model: { url: model.url, name: "m", api } },
        ...{ resume: "run-2e46f20052d3", resolutions: new Map([["c3", "done"]]) },
      });
      expect([summary.ending.pay, summary.ticks, spent.calls]).to.eql([2, 6, 3]);
      return model.requests[0];
    } finally {
      close();
      await model.close();
    }
  }

  it("goes on with its whole conversation", async () => {
    const call = (id, name, args) => ({ id, type: "function", function: { name, arguments: args } });
    const signed = {
      ...call("call_1", "count", '{"shelf":"a"}'),
      extra_content: { google: { thought_signature: "c2ln" } },
    };
    const wrong = "Not run, as the arguments are wrong: not valid JSON (Unexpected end of JSON input)";
    expect((await resume("chat")).messages).to.eql([
      { role: "system", content: "Be brief." },
      { role: "user", content: "Count the crates." },
      { role: "assistant", content: "Counting.", tool_calls: [signed, call("call_2", "count", "{}")] },
      { role: "tool", tool_call_id: "call_1", content: "7\n" },
      { role: "tool", tool_call_id: "call_2", content: wrong },
      { role: "assistant", content: null, tool_calls: [call("call_3", "ship", '{"crates":7}')] },
      { role: "tool", tool_call_id: "call_3", content: "The call was carried out, but its output was lost." },
    ]);
  });

  it("goes on over another API", async () => {
    const blocks = (await resume("messages")).messages.flatMap(({ content }) => content);
    expect(blocks.flatMap((block) => block.tool_use_id ?? [])).to.eql(["call_1", "call_2", "call_3"]);
  });
});
