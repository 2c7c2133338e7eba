// The control loop of an agent with tools, subagents and a vault. docs/tablets.md explains every pin.
// Ports and registers become pins in the order that they are declared here, high bit first.
module agents_v3 #(
    parameter TURN_CAP      = 255,  // model calls and compactions in a session
    parameter MAX_RETRIES   = 3,    // retries of one tool call
    parameter MAX_SUBS      = 7,    // subagents at once
    parameter MAX_SUB_FAILS = 2,    // subagent failures that are forgiven
    parameter MAX_COMPACTS  = 3,    // compactions in a row
    parameter MAX_WAITS     = 3,    // ticks of waiting before a subagent counts as failed
    parameter MAX_SEARCHES  = 3     // tool searches between tool runs
) (
    input clk,

    (* means = "The model gave its final answer" *) input model_done,
    (* means = "The model asked for a tool" *) input model_tool,
    (* means = "The kind of tool", values = "function, MCP, builtin, builtin" *)
    input [1:0] tool_type,
    (* means = "The tool's definition is loaded" *) input tool_known,
    (* means = "Several calls were asked for at once" *) input tool_batch,
    (* means = "The last tool call worked" *) input tool_ok,
    (* means = "The context is near its limit" *) input ctx_high,
    (* means = "The budget is spent" *) input budget_low,
    (* means = "The model wants a subagent" *) input sub_req,
    (* means = "A subagent finished" *) input sub_done,
    (* means = "A subagent failed" *) input sub_fail,
    (* means = "The model needs a secret" *) input secret_req,
    (* means = "The vault allows it" *) input vault_ok,
    (* means = "The judge's grade", values = "none, partial, full, reserved" *)
    input [1:0] judge,

    (* means = "Call the model" *) output reg call_model,
    (* means = "Run a function tool" *) output run_fn,
    (* means = "Run an MCP tool" *) output run_mcp,
    (* means = "Run a builtin tool" *) output run_builtin,
    (* means = "Search for the tool's definition" *) output reg tool_search,
    (* means = "Make the calls in parallel" *) output tool_parallel,
    (* means = "Compact the context" *) output reg compact,
    (* means = "Start a subagent" *) output reg spawn_sub,
    (* means = "Wait for a subagent" *) output reg wait_sub,
    (* means = "Hand over the secret" *) output reg vault_grant,
    (* means = "Finish the session" *) output reg finish,
    (* means = "Pay the worker", values = "none, partial, full, reserved" *)
    output [1:0] pay,
    (* means = "Abort the session" *) output abort,
    (* means = "Give the reason",
       code_1 = "budget spent",
       code_2 = "turn cap reached",
       code_3 = "too many tool retries",
       code_4 = "too many subagent failures",
       code_5 = "vault denied a secret",
       code_6 = "compaction did not help",
       code_7 = "too many tool searches" *)
    output reg [2:0] code
);
  localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;
  localparam BUDGET = 1, TURNS = 2, RETRIES = 3, SUB_FAILS = 4, VAULT = 5, COMPACTION = 6, SEARCHES = 7;

  (* means = "What the agent is waiting for", values = "MODEL, TOOL, SUB, DONE" *)
  reg [1:0] phase;
  (* means = "Retries of this tool call", cap = MAX_RETRIES *)
  reg [$clog2(MAX_RETRIES + 1)-1:0] retries;
  (* means = "Subagents running", cap = MAX_SUBS *)
  reg [$clog2(MAX_SUBS + 1)-1:0] subs;
  (* means = "Subagents that failed", cap = MAX_SUB_FAILS *)
  reg [$clog2(MAX_SUB_FAILS + 2)-1:0] sub_fails;
  (* means = "Turns used", cap = TURN_CAP *)
  reg [$clog2(TURN_CAP + 1)-1:0] turns;
  (* means = "Compactions in a row", cap = MAX_COMPACTS *)
  reg [$clog2(MAX_COMPACTS + 1)-1:0] compacts;
  (* means = "Ticks spent waiting", cap = MAX_WAITS *)
  reg [$clog2(MAX_WAITS + 1)-1:0] waits;
  (* means = "Tool searches in a row", cap = MAX_SEARCHES *)
  reg [$clog2(MAX_SEARCHES + 1)-1:0] searches;

  wire listening = phase == MODEL || phase == SUB;
  wire timeout   = phase == SUB && waits >= MAX_WAITS && !sub_done && !sub_fail;
  wire failure   = listening && (sub_fail || timeout);
  wire report    = failure || listening && sub_done;
  wire fatal     = failure && sub_fails == MAX_SUB_FAILS;

  reg run;
  assign run_fn        = run && tool_type == 0;
  assign run_mcp       = run && tool_type == 1;
  assign run_builtin   = run && tool_type >= 2;
  assign tool_parallel = run && tool_batch;
  assign pay           = finish ? judge : 0;
  assign abort         = code != 0;

  // The first rule of the phase that matches decides the tick.
  always @* begin
    {call_model, run, tool_search, compact, spawn_sub, wait_sub, vault_grant, finish, code} = 0;
    case (phase)
      MODEL:
        if (budget_low) code = BUDGET;
        else if (turns >= TURN_CAP) code = TURNS;
        else if (fatal) code = SUB_FAILS;
        else if (ctx_high) begin
          if (compacts >= MAX_COMPACTS) code = COMPACTION;
          else compact = 1;
        end
        else if (model_done) finish = 1;
        else if (secret_req) begin
          if (vault_ok) {vault_grant, call_model} = 2'b11;
          else code = VAULT;
        end
        else if (sub_req) begin
          if (subs >= MAX_SUBS) wait_sub = 1;
          else {spawn_sub, call_model} = 2'b11;
        end
        else if (model_tool) begin
          if (tool_known) run = 1;
          else if (searches >= MAX_SEARCHES) code = SEARCHES;
          else tool_search = 1;
        end
        else call_model = 1;
      TOOL:
        if (tool_ok) call_model = 1;
        else if (retries >= MAX_RETRIES) code = RETRIES;
        else run = 1;
      SUB:
        if (fatal) code = SUB_FAILS;
        else if (report) call_model = 1;
        else wait_sub = 1;
      default: ;
    endcase
  end

  // No counter wraps: each stops at zero, and when all of its bits are set.
  always @(posedge clk) begin
    if (phase == DONE || finish || abort) phase <= DONE;
    else if (run) phase <= TOOL;
    else if (wait_sub) phase <= SUB;
    else phase <= MODEL;

    if (phase == TOOL) retries <= tool_ok ? 0 : retries + !(&retries);

    if (spawn_sub && !report) subs <= subs + 1;
    if (report && !spawn_sub && subs != 0) subs <= subs - 1;

    if (failure) sub_fails <= sub_fails + !(&sub_fails);

    if (call_model || compact) turns <= turns + !(&turns);

    if (phase == MODEL) compacts <= ctx_high ? compacts + !(&compacts) : 0;

    waits <= wait_sub ? waits + !(&waits) : 0;

    if (tool_search) searches <= searches + 1;
    if (run) searches <= 0;
  end
endmodule
