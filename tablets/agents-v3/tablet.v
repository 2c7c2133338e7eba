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

    input       model_done,
    input       model_tool,
    input [1:0] tool_type,
    input       tool_known,
    input       tool_batch,
    input       tool_ok,
    input       ctx_high,
    input       budget_low,
    input       sub_req,
    input       sub_done,
    input       sub_fail,
    input       secret_req,
    input       vault_ok,
    input [1:0] judge,

    output reg   call_model,
    output       run_fn,
    output       run_mcp,
    output       run_builtin,
    output reg   tool_search,
    output       tool_parallel,
    output reg   compact,
    output reg   spawn_sub,
    output reg   wait_sub,
    output reg   vault_grant,
    output reg   finish,
    output [1:0] pay,
    output       abort,
    output reg [2:0] code
);
  localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;
  localparam BUDGET = 1, TURNS = 2, RETRIES = 3, SUB_FAILS = 4, VAULT = 5, COMPACTION = 6, SEARCHES = 7;

  reg [1:0]                           phase;
  reg [$clog2(MAX_RETRIES + 1)-1:0]   retries;
  reg [$clog2(MAX_SUBS + 1)-1:0]      subs;
  reg [$clog2(MAX_SUB_FAILS + 2)-1:0] sub_fails;
  reg [$clog2(TURN_CAP + 1)-1:0]      turns;
  reg [$clog2(MAX_COMPACTS + 1)-1:0]  compacts;
  reg [$clog2(MAX_WAITS + 1)-1:0]     waits;
  reg [$clog2(MAX_SEARCHES + 1)-1:0]  searches;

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
