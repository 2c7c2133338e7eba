// What carries over from the properties of agents-v3, and the rule for `env`. docs/workshop.md explains the form.
parameter MAX_RETRIES = 1, MAX_SUBS = 3;
localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;

wire run    = run_fn || run_mcp || run_builtin;
wire acts   = compact || spawn_sub || tool_search || vault_grant || run || wait_sub;
wire silent = !acts && !call_model && !tool_parallel && !finish && !pay && !abort;

done_is_final:           assert property (phase == DONE |-> silent && next_phase == DONE);
done_needs_an_ending:    assert property (phase != DONE && next_phase == DONE |-> abort || finish);
ending_leads_to_done:    assert property (abort || finish |-> next_phase == DONE);
turns_rise_by_one:       assert property (next_turns != turns |-> next_turns == turns + 1);
one_outcome:             assert property (abort + finish + call_model <= 1);
pay_follows_the_judge:   assert property (pay == (finish && judge_ok));
one_tool_at_a_time:      assert property (run |-> run_fn + run_mcp + run_builtin == 1 && next_phase == TOOL);
retries_are_capped:      assert property (phase == TOOL && retries == MAX_RETRIES |-> !run);
subagents_are_capped:    assert property (subs == MAX_SUBS |-> !spawn_sub);
abort_does_nothing_else: assert property (abort |-> !acts);
env_is_chosen_once:      assert property (turns != 0 |-> env_sel == state_env && next_env == state_env);
