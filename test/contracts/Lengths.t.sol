// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Status} from "../../contracts/interfaces/IEscrow.sol";
import {ITraceErrors} from "../../contracts/interfaces/IRegistry.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {FINISH, PAY_FULL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice Sessions that end at the edges of a byte, a page and the limit.
contract LengthsTest is Fixture {
    using Traces for Trace;

    function test_session_1Tick_isPaidOrCaught() external {
        _assertPaidOrCaught(1);
    }

    function test_session_7To9Ticks_isPaidOrCaught() external {
        for (uint256 ticks = 7; ticks <= 9; ++ticks) _assertPaidOrCaught(ticks);
    }

    function test_session_255Ticks_isPaidOrCaught() external {
        _assertPaidOrCaught(255);
    }

    function test_session_256Ticks_isPaidOrCaught() external {
        _assertPaidOrCaught(256);
    }

    function test_session_257Ticks_isPaidOrCaught() external {
        _assertPaidOrCaught(257);
    }

    function test_session_2041Ticks_isPaidOrCaught() external {
        _assertPaidOrCaught(2041);
    }

    /// @dev Where the number of pages is no power of two, some nodes of the tree have no sibling.
    function test_challenge_eachPageOfFive_succeeds() external {
        Trace memory trace = _session(4 * 256 + 1, FINISH);
        for (uint256 index; index < 5; ++index) trace.flip(256 * index, trace.firstOutput());
        Work memory work = _claimed(_terms(), trace);
        uint256 claimed = vm.snapshotState();
        for (uint256 index; index < 5; ++index) {
            _challenge(work, 256 * index);
            _assertStatus(work.id, Status.Fraud);
            vm.revertToState(claimed);
        }
    }

    function _assertPaidOrCaught(uint256 ticks) private {
        Trace memory trace = _session(ticks, FINISH | PAY_FULL);
        Work memory work = _work(trace);
        uint256 open = vm.snapshotState();
        _prove(work);
        _assertCredits(NATIVE, AMOUNT, 0, 0);
        vm.revertToState(open);

        _claim(work);
        vm.expectRevert(IEscrow.TickIsRight.selector);
        _challenge(work, ticks - 1);
        _settle(work);
        _assertCredits(NATIVE, AMOUNT + BOND, 0, 0);

        work = _work(trace.flip(ticks - 1, circuit.nIn));
        vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTick.selector, ticks - 1));
        _prove(work);
        _claim(work);
        _challenge(work, ticks - 1);
        _assertStatus(work.id, Status.Fraud);
        vm.revertToState(open);
    }
}
