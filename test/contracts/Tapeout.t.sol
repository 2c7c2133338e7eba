// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {IProcessor} from "../../contracts/interfaces/IProcessor.sol";
import {IEscrow, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {EndingPins, INetlistErrors, IRegistry, Tablet} from "../../contracts/interfaces/IRegistry.sol";
import {ProgramStore} from "../../contracts/ProgramStore.sol";
import {Circuit, Circuits, LATCH} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {vm} from "./support/Vm.sol";

contract TapeoutTest is Fixture {
    using Circuits for Circuit;

    /// @dev NAND of signals 2 and 3: the first two inputs.
    bytes private constant NAND = hex"00_000002_000003";

    function testFuzz_tapeout_anyCircuit_keepsItsBytesUnderOneId(uint256 seed) external {
        Circuit memory chosen = Circuits.any(Random(seed));
        bytes memory records = chosen.netlist();
        vm.assertEq(registry.nextId(), 2);
        vm.expectEmit(address(registry));
        emit IRegistry.TabletStored(2, chosen.hash());
        vm.assertEq(registry.tapeout(records, chosen.nIn, chosen.nOut), 2);
        vm.assertEq(registry.tapeout(records, chosen.nIn, chosen.nOut), 2);

        vm.assertEq(registry.nextId(), 3);
        _assertStored(chosen, 2);
    }

    function test_tapeout_sameBytesWithOtherCounts_areOtherTablets() external {
        bytes memory records = bytes.concat(NAND, NAND);
        vm.assertEq(registry.tapeout(records, 2, 1), 2);
        vm.assertEq(registry.tapeout(records, 2, 2), 3);
        vm.assertEq(registry.tapeout(records, 3, 1), 4);
    }

    /// @dev Behind its STOP and the address of the next, a piece of 24,555 bytes fills one contract.
    function test_tapeout_aroundTheCodeLimit_keepsEveryByte() external {
        uint16[2][3] memory counts = [[uint16(3506), 3], [uint16(3505), 5], [uint16(3504), 7]];
        for (uint256 i; i < 3; ++i) {
            Circuit memory long = Circuits.generate(
                Random(i),
                Circuits.Shape(4, 1, counts[i][0] + counts[i][1], 0, 4000)
            );
            for (uint256 latch; latch < counts[i][1]; ++latch) long.set(latch, 1, LATCH);
            vm.assertEq(long.netlist().length, 24_554 + i);
            _assertStored(long, long.store(registry));
        }
    }

    function test_tapeout_tooLargeForOneCall_isUnusableUntilAnyoneFinishesIt() external {
        Circuit memory dense = Circuits.dense();
        bytes memory records = dense.netlist();
        (, , uint256 dearest) = dense.stepCosts(registry, "");
        vm.expectEmit(address(registry));
        emit IRegistry.TabletPartlyStored(dense.hash());
        vm.assertEq(registry.tapeout{gas: 2 * dearest}(records, dense.nIn, dense.nOut), 0);

        vm.assertEq(registry.idOf(dense.hash()), 0);
        _assertNoCircuit(2);
        Terms memory terms = _terms();
        terms.tablet = dense.hash();
        vm.expectRevert(IEscrow.TabletNotStored.selector);
        _open(terms);

        // It holds no id, and so holds up no other tablet.
        vm.assertEq(registry.tapeout(NAND, 2, 1), 2);
        uint256 id;
        for (uint160 sender = 1; id == 0 && sender < 20; ++sender) {
            vm.prank(address(sender));
            id = registry.tapeout{gas: 2 * dearest}(records, dense.nIn, dense.nOut);
        }
        _assertStored(dense, 3);
        _open(terms);
    }

    /// @dev The address of a program is its creator's with the id as nonce, whose encoding changes size at 128 and 256.
    function test_tapeout_manyTablets_eachRunsItsOwnProgram() external {
        for (uint32 nOut = 1; nOut < 260; ++nOut) {
            (, bytes memory outputs) = registry.step(Circuits.blank(0, nOut, nOut).store(registry), "", "");
            vm.assertEq(outputs[outputs.length - 1], bytes1(uint8(0xff >> (7 - ((nOut - 1) % 8)))));
        }
    }

    function test_tapeout_programLandsElsewhere_reverts() external {
        vm.setNonce(vm.computeCreateAddress(address(registry), 1), 9);
        vm.expectRevert(Errors.FailedDeployment.selector);
        registry.tapeout(NAND, 2, 1);
    }

    function test_programStore_anyoneButTheRegistry_reverts() external {
        ProgramStore store = ProgramStore(vm.computeCreateAddress(address(registry), 1));
        vm.expectRevert(ProgramStore.NotRegistry.selector);
        store.deploy("");
    }

    /// @dev A plan, the netlist and the program, and between those any parts that the code needs.
    function test_publishStep_longNetlistOrLongCode_takesSeveralSteps() external {
        Circuit[3] memory circuits = [
            Circuits.blank(0, 1, 1170),
            Circuits.blank(0, 1, 1171),
            Circuits.blank(0, 1800, 1800)
        ];
        for (uint256 i; i < 1800; ++i) circuits[2].set(i, 1, LATCH);
        for (uint256 i; i < 3; ++i) {
            (, uint256 steps, ) = circuits[i].stepCosts(registry, "");
            vm.assertEq(steps, [1, 3, 5][i]);
        }
    }

    function test_everyView_unknownId_reverts() external view {
        _assertNoCircuit(0);
        _assertNoCircuit(2);
        _assertNoCircuit(2 ** 160 + 1);
    }

    function test_tapeout_refRecord_reverts() external {
        _assertRefused(bytes.concat(NAND, hex"02", new bytes(30)), 2, 1, INetlistErrors.RefNotFlattened.selector, 7);
    }

    function test_tapeout_unknownOpcode_reverts() external {
        _assertRefused(bytes.concat(hex"03_000000", NAND), 2, 1, INetlistErrors.UnknownOpcode.selector, 0);
        _assertRefused(bytes.concat(NAND, hex"ff_000000_000000"), 2, 1, INetlistErrors.UnknownOpcode.selector, 7);
    }

    function test_tapeout_lastRecordCutShort_reverts() external {
        for (uint256 size; size < 6; ++size) {
            bytes4 reason = INetlistErrors.TruncatedRecord.selector;
            _assertRefused(bytes.concat(NAND, hex"00", new bytes(size)), 2, 1, reason, 7);
            if (size < 3) _assertRefused(bytes.concat(NAND, hex"01", new bytes(size)), 2, 1, reason, 7);
        }
    }

    function test_tapeout_nandReadsItselfOrALaterSignal_reverts() external {
        bytes7[4] memory records = [
            bytes7(hex"00_000005_000000"),
            hex"00_000000_000005",
            hex"00_000006_000004",
            hex"00_000004_ffffff"
        ];
        for (uint256 i; i < records.length; ++i) {
            _assertRefused(bytes.concat(NAND, records[i], NAND), 2, 1, INetlistErrors.SignalNotAvailable.selector, 7);
        }
    }

    function test_tapeout_latchReadsPastTheLastSignal_reverts() external {
        _assertRefused(bytes.concat(hex"01_000006", NAND), 2, 1, INetlistErrors.SignalNotAvailable.selector, 0);
        vm.assertEq(registry.tapeout(bytes.concat(hex"01_000005", NAND), 2, 1), 2);
    }

    function test_tapeout_tooManyGates_reverts() external {
        _assertRefused(new bytes(7 * 8193), 0, 1, INetlistErrors.TooManyGates.selector, 8192);
        vm.assertEq(Circuits.blank(0, 1, 8192).store(registry), 2);
    }

    function test_tapeout_tooManyInputs_reverts() external {
        _assertRefused(NAND, 8193, 1, INetlistErrors.TooManyInputs.selector, 8192);
        vm.assertEq(Circuits.blank(8192, 1, 1).store(registry), 2);
    }

    function test_tapeout_noOutputsOrMoreThanGates_reverts() external {
        bytes4 reason = INetlistErrors.OutputCountOutOfRange.selector;
        _assertRefused(NAND, 2, 0, reason, 1);
        _assertRefused(NAND, 2, 2, reason, 1);
        _assertRefused(NAND, 2, 2 ** 16 + 1, reason, 1);
        _assertRefused("", 2, 1, reason, 0);
    }

    /// @dev Whatever is taken must be sound: a tablet that reverts would make fraud unprovable.
    /// hardhat-config: fuzz.runs = 200
    function testFuzz_tapeout_damagedNetlist_isRefusedByNameOrRuns(uint256 seed) external {
        Random memory random = Random(seed);
        Circuit memory chosen = Circuits.any(random);
        bytes memory records = chosen.netlist();
        records[random.below(records.length)] ^= bytes1(uint8(1 << random.below(8)));
        try registry.tapeout(records, chosen.nIn, chosen.nOut) returns (uint256 id) {
            (, bytes memory outputs) = registry.step(id, "", "");
            vm.assertEq(outputs.length, (chosen.nOut + 7) / 8);
        } catch Panic(uint256 code) {
            vm.assertEq(abi.encode(code), bytes("no panic"));
        } catch (bytes memory reason) {
            vm.assertEq(reason.length, 36);
        }
    }

    function _assertStored(Circuit memory stored, uint256 id) private view {
        vm.assertEq(registry.idOf(stored.hash()), id);
        vm.assertEq(registry.netlist(id), stored.netlist());
        bytes memory sizes = abi.encode(stored.nIn, stored.nOut, stored.nState, stored.left.length);
        (, bytes memory info) = address(registry).staticcall(abi.encodeCall(IProcessor.circuitInfo, (id)));
        vm.assertEq(info, sizes);
        Tablet memory described = registry.describe(id);
        vm.assertEq(abi.encode(described), bytes.concat(abi.encode(described.program), sizes));
        (uint256 foundId, Tablet memory found) = registry.find(stored.hash());
        vm.assertEq(abi.encode(foundId, found), abi.encode(id, described));
        vm.assertEq(registry.hashOf(id), stored.hash());
    }

    function _assertNoCircuit(uint256 id) private view {
        uint256[] memory none;
        bytes[11] memory calls = [
            abi.encodeCall(IProcessor.circuitInfo, (id)),
            abi.encodeCall(IProcessor.netlist, (id)),
            abi.encodeCall(IProcessor.step, (id, "", "")),
            abi.encodeCall(IProcessor.eval, (id, "")),
            abi.encodeCall(IRegistry.describe, (id)),
            abi.encodeCall(IRegistry.stepLanes, (id, none, none)),
            abi.encodeCall(IRegistry.maxTicks, (id)),
            abi.encodeCall(IRegistry.hashOf, (id)),
            abi.encodeCall(IRegistry.descriptionOf, (id)),
            abi.encodeCall(IRegistry.checkSession, (id, EndingPins(0, 0, 0, 0), 1, "")),
            abi.encodeCall(IRegistry.checkTrace, (id, 1, ""))
        ];
        for (uint256 i; i < calls.length; ++i) {
            (bool success, bytes memory reason) = address(registry).staticcall(calls[i]);
            vm.assertFalse(success);
            vm.assertEq(reason, abi.encodeWithSignature("Error(string)", "no circuit"));
        }
    }

    function _assertRefused(bytes memory records, uint32 nIn, uint32 nOut, bytes4 reason, uint256 argument) private {
        vm.expectRevert(abi.encodeWithSelector(reason, argument));
        registry.tapeout(records, nIn, nOut);
    }
}
