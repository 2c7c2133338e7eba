// What the author of TapeOut #284 proved of it, for every state and input. docs/workshop.md explains the form.
parameter MAX_RETRIES = 3, MAX_SUBS = 7, MAX_COMPACTS = 3, MAX_WAITS = 3, MAX_SEARCHES = 3;
localparam MODEL = 0, TOOL = 1, SUB = 2, DONE = 3;

wire run     = run_fn || run_mcp || run_builtin;
wire acts    = compact || spawn_sub || tool_search || vault_grant || run || wait_sub;
wire silent  = !acts && !call_model && !tool_parallel && !finish && pay == 0 && !abort && code == 0;
wire timeout = phase == SUB && waits == MAX_WAITS && !sub_done && !sub_fail;

done_is_final:           assert property (phase == DONE |-> silent && next_phase == DONE);
done_needs_an_ending:    assert property (phase != DONE && next_phase == DONE |-> abort || finish);
ending_leads_to_done:    assert property (abort || finish |-> next_phase == DONE);
turns_rise_by_one:       assert property (next_turns != turns |-> next_turns == turns + 1);
one_outcome:             assert property (abort + finish + call_model <= 1);
pay_needs_a_judge:       assert property (pay != 0 |-> finish && judge != 0);
finish_pays_the_grade:   assert property (finish |-> pay == judge);
no_pay_without_finish:   assert property (!finish |-> pay == 0);
one_tool_at_a_time:      assert property (run |-> run_fn + run_mcp + run_builtin == 1 && next_phase == TOOL);
code_means_abort:        assert property ((code != 0) == abort);
compactions_are_capped:  assert property (compacts == MAX_COMPACTS |-> !compact);
searches_are_capped:     assert property (searches == MAX_SEARCHES |-> !tool_search);
retries_are_capped:      assert property (phase == TOOL && retries == MAX_RETRIES |-> !run);
subagents_are_capped:    assert property (subs == MAX_SUBS |-> !spawn_sub);
timeout_ends_the_wait:   assert property (timeout |-> !wait_sub);
abort_does_nothing_else: assert property (abort |-> !acts);
