// The earlier, smaller control loop: no abort codes, no subagent failures, and pay is all or nothing.
// docs/tablets.md explains every pin. Ports and registers become pins in the order declared here, high bit first.
module agents_v2 #(
    parameter TURN_CAP    = 7,  // model calls in a session
    parameter MAX_RETRIES = 1,  // retries of one tool call
    parameter MAX_SUBS    = 3   // subagents at once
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
    input       secret_req,
    input       vault_ok,
    input       judge_ok,
    input [1:0] env,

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
    output       pay,
    output reg   abort,
    output [1:0] env_sel
);
  localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;

  reg [1:0]                         phase;
  reg [$clog2(MAX_RETRIES + 1)-1:0] retries;
  reg [$clog2(MAX_SUBS + 1)-1:0]    subs;
  reg [$clog2(TURN_CAP + 1)-1:0]    turns;
  (* pin = "env" *) reg [1:0]       kept_env;

  reg run;
  assign run_fn        = run && tool_type == 0;
  assign run_mcp       = run && tool_type == 1;
  assign run_builtin   = run && tool_type >= 2;
  assign tool_parallel = run && tool_batch;
  assign pay           = finish && judge_ok;
  assign env_sel       = phase == MODEL && turns == 0 ? env : kept_env;

  // The first rule of the phase that matches decides the tick.
  always @* begin
    {call_model, run, tool_search, compact, spawn_sub, wait_sub, vault_grant, finish, abort} = 0;
    case (phase)
      MODEL:
        if (budget_low || turns >= TURN_CAP) abort = 1;
        else if (ctx_high) compact = 1;
        else if (model_done) finish = 1;
        else if (secret_req) begin
          if (vault_ok) {vault_grant, call_model} = 2'b11;
          else abort = 1;
        end
        else if (sub_req) begin
          if (subs >= MAX_SUBS) wait_sub = 1;
          else {spawn_sub, call_model} = 2'b11;
        end
        else if (model_tool) begin
          if (tool_known) run = 1;
          else tool_search = 1;
        end
        else call_model = 1;
      TOOL:
        if (tool_ok) call_model = 1;
        else if (retries >= MAX_RETRIES) abort = 1;
        else run = 1;
      SUB:
        if (sub_done) call_model = 1;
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

    subs <= subs - (sub_done && subs != 0) + spawn_sub;

    if (call_model) turns <= turns + !(&turns);

    kept_env <= env_sel;
  end
endmodule
