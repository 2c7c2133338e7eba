// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ITraceErrors} from "../../contracts/interfaces/IRegistry.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

contract CheckTraceTest is Fixture {
    using Circuits for Circuit;
    using Traces for Trace;

    function testFuzz_checkTrace_anyTrace_givesTheFirstWrongTickAndTheHash(uint256 seed) external {
        Random memory random = Random(seed);
        uint256 nOut = 1 + random.below(6);
        _use(
            Circuits.generate(
                random,
                Circuits.Shape(random.below(6), nOut, nOut + random.below(12), random.below(5), 5)
            )
        );
        Trace memory trace = Traces.record(circuit, random, 1 + random.below(random.below(4) == 0 ? 600 : 70), 0);
        for (uint256 flips = random.below(4); flips != 0; --flips) {
            trace.flip(random.below(trace.rows.length), random.below(trace.wires()));
        }
        uint256 wrong;
        while (wrong < trace.rows.length && !trace.isWrong(wrong)) ++wrong;
        _assertChecks(trace, wrong);
    }

    function test_checkTrace_wrongTicksOnSeveralPages_givesTheFirst() external view {
        uint256 wire = circuit.nIn;
        _assertChecks(_session(600, 0).flip(599, wire).flip(511, wire).flip(300, wire), 300);
    }

    function test_checkTrace_largestNumberOfTicks_isTakenAndNoMore() external {
        // One gate, NAND(0, 0), whose output is always 1.
        _use(Circuits.blank(0, 1, 1));
        uint256 most = registry.maxTicks(tabletId);
        bytes memory ones = new bytes(most / 8);
        for (uint256 i; i < ones.length; ++i) ones[i] = 0xff;
        (bool valid, , ) = registry.checkTrace(tabletId, most, ones);
        vm.assertTrue(valid);

        bytes memory reason = abi.encodeWithSelector(ITraceErrors.TickCountOutOfRange.selector, most);
        vm.expectRevert(reason);
        registry.checkTrace(tabletId, most + 1, bytes.concat(ones, hex"80"));
        vm.expectRevert(reason);
        registry.checkTrace(tabletId, 0, "");
    }

    function test_maxTicks_eachLimit_bindsWhereItIsLowest() external {
        vm.assertEq(registry.maxTicks(tabletId), 64 * 256);
        vm.assertEq(registry.maxTicks(Circuits.blank(0, 1, 4000).store(registry)), 32 * 256);
        // 1,000 columns of 122 bytes stay within 120 KiB.
        vm.assertEq(registry.maxTicks(Circuits.blank(999, 1, 1).store(registry)), 8 * 122);
        // A challenge also carries a byte for each of the 1,000 state bits.
        Circuit memory latches = Circuits.generate(Random(0), Circuits.Shape(0, 1, 1000, 1, 1));
        vm.assertEq(registry.maxTicks(latches.store(registry)), 8 * 121);
    }

    function test_checkTrace_oneByteShortOrLong_reverts() external {
        uint256 length = 33 * _honest().wires();
        for (uint256 given = length - 1; given <= length + 1; given += 2) {
            vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTraceLength.selector, length));
            registry.checkTrace(tabletId, 257, new bytes(given));
        }
    }

    /// @dev Columns of every width lie differently in a word. Only bits past the last tick may be refused.
    function test_checkTrace_bitPastTheLastTickOfAnyColumn_reverts() external {
        uint256 wires = _honest().wires();
        for (uint256 width = 1; width <= 34; ++width) {
            uint256 spare = 1 + (width % 7);
            (uint256 ticks, uint256 start, uint256 last) = (8 * width - spare, 0, width);
            if (width > 32) (start, last) = (32 * wires, width - 32);
            bytes memory pages = new bytes(wires * width);
            for (uint256 wire; wire < wires; ++wire) {
                uint256 end = start + (wire + 1) * last - 1;
                pages[end] = bytes1(uint8(1 << (wire % spare)));
                vm.expectRevert(ITraceErrors.PaddingNotZero.selector);
                registry.checkTrace(tabletId, ticks, pages);
                pages[end] = bytes1(uint8(0xff << spare));
            }
            registry.checkTrace(tabletId, ticks, pages);
        }
    }

    /// @dev Inputs change seldom, so that columns are left out both as zeros and as repeats.
    function testFuzz_checkTrace_shortForm_givesWhatTheFullFormGives(uint256 seed) external view {
        Random memory random = Random(seed);
        uint16[6] memory lengths = [100, 250, 256, 512, 600, 765];
        Trace memory trace = Trace(circuit, new uint256[](lengths[random.below(6)]));
        for (uint256 tick; tick < trace.rows.length; ++tick) trace.rows[tick] = (tick % 2) << 4;
        trace.flip(random.below(trace.rows.length), random.below(4)).replay(0);
        uint256 wrong = trace.rows.length;
        if (random.below(2) == 0) trace.flip(wrong = random.below(wrong), trace.firstOutput());
        (, uint256 found, bytes32 hash) = registry.checkTrace(
            tabletId,
            trace.rows.length,
            trace.asShort(trace.wires())
        );
        vm.assertEq(abi.encode(found, hash), abi.encode(wrong, trace.hash()));
    }

    function test_checkTrace_malformedShortForm_reverts() external {
        // Its third column, the output, is always 1.
        _use(Circuits.blank(2, 1, 1));
        bytes memory ones = abi.encode(type(uint256).max);
        bytes memory first = bytes.concat(hex"0001_0002", ones);
        (bool valid, , ) = registry.checkTrace(tabletId, 512, bytes.concat(first, hex"0000"));
        vm.assertTrue(valid);

        bytes memory wrongLength = abi.encodeWithSelector(ITraceErrors.WrongTraceLength.selector, 192);
        _assertRefused(512, first, wrongLength);
        _assertRefused(512, bytes.concat(first, hex"00"), wrongLength);
        _assertRefused(512, bytes.concat(first, hex"0000_00"), wrongLength);
        _assertRefused(512, bytes.concat(hex"ffff_0002", ones, hex"0000"), wrongLength);
        bytes memory all = bytes.concat(hex"0003_0000", ones, hex"0001", ones, hex"0002", ones);
        _assertRefused(512, bytes.concat(all, all), wrongLength);
        _assertRefused(
            256,
            bytes.concat(hex"0001_0003", ones),
            abi.encodePacked(ITraceErrors.ColumnOutOfRange.selector)
        );
        _assertRefused(255, first, abi.encodePacked(ITraceErrors.PaddingNotZero.selector));
    }

    function test_checkTrace_sameBytesWithAnotherTickCount_hasAnotherHash() external view {
        bytes memory pages = new bytes(_honest().wires());
        (, , bytes32 seven) = registry.checkTrace(tabletId, 7, pages);
        (, , bytes32 eight) = registry.checkTrace(tabletId, 8, pages);
        vm.assertTrue(seven != eight);
    }

    function _assertRefused(uint256 ticks, bytes memory pages, bytes memory reason) private {
        vm.expectRevert(reason);
        registry.checkTrace(tabletId, ticks, pages);
    }

    function _assertChecks(Trace memory trace, uint256 firstWrong) private view {
        (bool valid, uint256 tick, bytes32 hash) = registry.checkTrace(tabletId, trace.rows.length, trace.asClaim());
        vm.assertEq(valid, firstWrong == trace.rows.length);
        vm.assertEq(tick, firstWrong);
        vm.assertEq(hash, trace.hash());
    }
}
