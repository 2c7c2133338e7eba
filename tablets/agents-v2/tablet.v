// The earlier, smaller control loop: no abort codes, no subagent failures, and pay is all or nothing.
// docs/tablets.md explains every pin. Ports and registers become pins in the order declared here, high bit first.
module agents_v2 #(
    parameter TURN_CAP    = 7,  // model calls in a session
    parameter MAX_RETRIES = 1,  // retries of one tool call
    parameter MAX_SUBS    = 3   // subagents at once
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
    (* means = "The model needs a secret" *) input secret_req,
    (* means = "The vault allows it" *) input vault_ok,
    (* means = "The judge accepts the work" *) input judge_ok,
    (* means = "Where the session runs", values = "hosted, own, partner, unused" *)
    input [1:0] env,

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
    (* means = "Pay the worker" *) output pay,
    (* means = "Abort the session" *) output reg abort,
    (* means = "Use this environment", values = "hosted, own, partner, unused" *)
    output [1:0] env_sel
);
  localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;

  (* means = "What the agent is waiting for", values = "MODEL, TOOL, SUB, DONE" *)
  reg [1:0] phase;
  (* means = "Retries of this tool call", cap = MAX_RETRIES *)
  reg [$clog2(MAX_RETRIES + 1)-1:0] retries;
  (* means = "Subagents running", cap = MAX_SUBS *)
  reg [$clog2(MAX_SUBS + 1)-1:0] subs;
  (* means = "Turns used", cap = TURN_CAP *)
  reg [$clog2(TURN_CAP + 1)-1:0] turns;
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
