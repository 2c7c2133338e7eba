// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Anchor, IAnchors} from "../../contracts/interfaces/IAnchors.sol";
import {deploy, vm} from "./support/Vm.sol";

contract AnchorsTest {
    address private constant OTHER = address(0x07e4);

    IAnchors private _anchors;

    function setUp() external {
        _anchors = IAnchors(deploy("Anchors", ""));
    }

    function testFuzz_anchor_anyLog_isKeptWithItsTime(bytes32 session, Anchor memory log) external {
        if (log.length == 0) log.length = 1;
        vm.warp(log.time);
        vm.expectEmit(address(_anchors));
        emit IAnchors.Anchored(address(this), session, log.tablet, log.head, log.length);
        _anchors.anchor(session, log.tablet, log.head, log.length);
        vm.assertEq(abi.encode(_anchors.anchorOf(address(this), session)), abi.encode(log));
    }

    function test_anchor_sameSessionAgain_reverts() external {
        _anchors.anchor("session", "tablet", "head", 1);
        vm.expectRevert(IAnchors.AlreadyAnchored.selector);
        _anchors.anchor("session", "tablet", "longer", 2);
        _anchors.anchor("another", "tablet", "longer", 2);
    }

    function test_anchor_emptyLog_reverts() external {
        vm.expectRevert(IAnchors.EmptyLog.selector);
        _anchors.anchor("session", "tablet", "head", 0);
    }

    function test_anchor_anotherSenderGoesFirst_takesOnlyItsOwnEntry() external {
        vm.prank(OTHER, address(this));
        _anchors.anchor("session", "tablet", "theirs", 1);
        vm.assertEq(abi.encode(_anchors.anchorOf(address(this), "session")), new bytes(128));

        _anchors.anchor("session", "tablet", "ours", 2);
        vm.assertEq(_anchors.anchorOf(address(this), "session").head, bytes32("ours"));
        vm.assertEq(_anchors.anchorOf(OTHER, "session").head, bytes32("theirs"));
    }
}
