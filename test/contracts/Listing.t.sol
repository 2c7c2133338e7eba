// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Job, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {vm} from "./support/Vm.sol";

contract ListingTest is Fixture {
    function test_getJob_unknownId_reverts() external {
        _open(_terms());
        vm.expectRevert(IEscrow.UnknownJob.selector);
        escrow.getJob("unknown");
    }

    /// @dev Terms are found by the escrow's nonce, whose encoding grows at 128 and at 256.
    function test_listJobs_threeHundredJobs_eachKeepsItsOwnTerms() external {
        bytes32[] memory ids = new bytes32[](300);
        for (uint256 i; i < ids.length; ++i) {
            Terms memory terms = _terms();
            terms.amount += uint128(i);
            ids[i] = _open(terms);
        }
        (Job[] memory jobs, uint256 total) = escrow.listJobs(0, type(uint256).max);
        vm.assertEq(total, ids.length);
        for (uint256 i; i < ids.length; ++i) {
            vm.assertEq(jobs[i].id, ids[i]);
            vm.assertEq(abi.encode(escrow.getJob(ids[i])), abi.encode(jobs[i]));
            uint256 before = escrow.credit(NATIVE, client);
            vm.prank(worker);
            escrow.refund(ids[i]);
            vm.assertEq(escrow.credit(NATIVE, client) - before, AMOUNT + i);
        }
    }

    /// @dev The creation of the terms is undone with it, so numbers and nonces stay in step.
    function test_open_afterOneThatFailedLate_findsItsTerms() external {
        (bool success, ) = _try(client, 0, abi.encodeCall(IEscrow.open, (_terms())));
        vm.assertFalse(success);
        bytes32 id = _open(_terms());
        vm.assertEq(keccak256(abi.encode(escrow.getJob(id).terms)), id);
    }

    function test_lists_anyRange_giveThatPartAndTheTotal() external {
        bytes32[3] memory ids;
        for (uint256 i; i < 3; ++i) ids[i] = _claimed(_terms(), _honest()).id;
        uint256[5] memory numbers = [0, 1, 3, 4, type(uint256).max];
        for (uint256 i; i < 50; ++i) {
            (uint256 start, uint256 count) = (numbers[i % 5], numbers[(i / 5) % 5]);
            (Job[] memory jobs, uint256 total) = (i < 25 ? escrow.listJobs : escrow.listClaims)(start, count);
            uint256 left = start < 3 ? 3 - start : 0;
            vm.assertEq(total, 3);
            vm.assertEq(jobs.length, count < left ? count : left);
            for (uint256 j; j < jobs.length; ++j) vm.assertEq(jobs[j].id, ids[start + j]);
        }
    }

    function testFuzz_listClaims_closedInAnyOrder_listsTheRestWithTheirBlocks(uint256 order) external {
        Work[5] memory works;
        for (uint256 i; i < 5; ++i) {
            vm.roll(100 + i);
            works[i] = _claimed(_terms(), _forged());
        }
        for (uint256 left = 5; left != 0; (order, left) = (order >> 8, left - 1)) {
            uint256 chosen = order % left;
            if (order & 0x80 == 0) _settle(works[chosen]);
            else _challenge(works[chosen], 1);
            works[chosen] = works[left - 1];

            (Job[] memory jobs, uint256 total) = escrow.listClaims(0, 5);
            vm.assertEq(total, left - 1);
            for (uint256 i; i < total; ++i) {
                Job memory listed = jobs[escrow.getJob(works[i].id).progress.claimIndex];
                vm.assertEq(listed.id, works[i].id);
                vm.assertTrue(listed.progress.status == Status.Claimed);
                vm.assertEq(listed.progress.claimBlock, 99 + listed.progress.number);
            }
        }
    }
}
