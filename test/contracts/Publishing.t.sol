// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {INetlistErrors, IRegistry} from "../../contracts/interfaces/IRegistry.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {vm} from "./support/Vm.sol";

/// @notice An id stands for one netlist and one description for good.
contract PublishingTest is Fixture {
    using Circuits for Circuit;

    Circuit private _fresh;

    function setUp() public override {
        super.setUp();
        _fresh = Circuits.any(Random(5));
    }

    function test_publish_newTablet_getsOneIdWithItsDescription() external {
        vm.assertEq(_publish(client, "names"), 2);
        vm.assertEq(_publish(worker, "names"), 2);
        vm.assertEq(_fresh.store(registry), 2);
        vm.assertEq(registry.descriptionOf(2), bytes("names"));
        vm.assertEq(registry.idWithDescription(_fresh.hash(), keccak256("names")), 2);
        vm.assertEq(registry.idWithDescription(_fresh.hash(), keccak256("")), 0);
        vm.assertEq(registry.publishedBy(_fresh.hash(), worker), 2);
        vm.assertEq(registry.publishedBy(_fresh.hash(), stranger), 0);
        vm.assertEq(registry.nextId(), 3);
    }

    function test_publish_afterAStranger_getsAnIdThatNobodyCanChange() external {
        vm.assertEq(_publish(stranger, "lies"), 2);
        vm.assertEq(_publish(client, "names"), 3);
        vm.assertEq(_publish(worker, ""), 4);
        vm.assertEq(_publish(stranger, "more lies"), 5);
        vm.assertEq(_publish(client, ""), 4);

        bytes[4] memory descriptions = [bytes("lies"), "names", "", "more lies"];
        for (uint256 i; i < 4; ++i) {
            vm.assertEq(registry.descriptionOf(2 + i), descriptions[i]);
            vm.assertEq(registry.idInOrder(_fresh.hash(), i), 2 + i);
        }
        vm.assertEq(registry.idInOrder(_fresh.hash(), 4), 0);
        vm.assertEq(registry.idOf(_fresh.hash()), 2);
        vm.assertEq(registry.publishedBy(_fresh.hash(), client), 3);
        vm.assertEq(registry.publishedBy(_fresh.hash(), stranger), 5);
    }

    function test_publish_afterTapeout_sharesTheNetlistAndProgram() external {
        vm.assertEq(_fresh.store(registry), 2);
        vm.assertEq(_publish(client, ""), 2);
        vm.assertEq(_publish(client, "names"), 3);
        vm.assertEq(registry.descriptionOf(2), bytes(""));
        vm.assertEq(registry.netlist(3), _fresh.netlist());
        vm.assertEq(registry.hashOf(3), _fresh.hash());
        vm.assertEq(abi.encode(registry.describe(3)), abi.encode(registry.describe(2)));
        (bytes memory newState, bytes memory outputs) = registry.step(3, "abc", "def");
        (bytes memory rightState, bytes memory rightOutputs) = _fresh.stepVectors("abc", "def");
        vm.assertEq(abi.encode(newState, outputs), abi.encode(rightState, rightOutputs));
    }

    function test_publish_longestDescription_isKeptWholeAndNoMore() external {
        bytes memory longest = abi.encodePacked(Random(0).words(2048));
        vm.assertEq(registry.descriptionOf(_publish(client, longest)), longest);
        bytes memory records = _fresh.netlist();
        vm.expectRevert(abi.encodeWithSelector(IRegistry.DescriptionTooLong.selector, 65_536));
        registry.publish(records, _fresh.nIn, _fresh.nOut, bytes.concat(longest, "!"));
    }

    /// @dev Half a description must never stand for the whole, whether the tablet is new or not.
    function test_publishStep_descriptionInPieces_givesNoIdUntilItIsWhole() external {
        bytes memory records = _fresh.netlist();
        for (uint256 id = 2; id <= 3; ++id) {
            bytes memory description = abi.encodePacked(Random(id).words(1000));
            for (uint256 piece; piece < 2; ++piece) {
                vm.assertEq(registry.publishStep(records, _fresh.nIn, _fresh.nOut, description), 0);
            }
            vm.assertEq(registry.publishStep(records, _fresh.nIn, _fresh.nOut, description), id);
            vm.assertEq(registry.descriptionOf(id), description);
        }
    }

    function test_publish_badNetlist_revertsBeforeTheDescriptionIsStored() external {
        vm.expectRevert(abi.encodeWithSelector(INetlistErrors.UnknownOpcode.selector, 0));
        registry.publish(hex"09", 1, 1, "names");
    }

    function _publish(address publisher, bytes memory description) private returns (uint256) {
        bytes memory records = _fresh.netlist();
        vm.prank(publisher);
        return registry.publish(records, _fresh.nIn, _fresh.nOut, description);
    }
}
