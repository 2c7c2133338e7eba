// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Tablet} from "../../contracts/interfaces/IRegistry.sol";
import {StoredTerms, TabletRef} from "../../contracts/lib/TermsStore.sol";
import {IDirtyLibraries} from "./mocks/IDirtyLibraries.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {FINISH, Trace, Traces} from "./support/Traces.sol";
import {deploy, vm} from "./support/Vm.sol";

contract DirtyMemoryTest is Fixture {
    using Circuits for Circuit;
    using Traces for Trace;

    IDirtyLibraries private _libraries;

    function setUp() public override {
        super.setUp();
        _libraries = IDirtyLibraries(deploy("DirtyLibraries", ""));
    }

    function testFuzz_step_dirtyMemory_agreesWithTheReference(
        uint256 seed,
        bytes memory state,
        bytes memory inputs
    ) external {
        Random memory random = Random(seed);
        Circuit memory chosen = Circuits.generate(random, Circuits.Shape(300, 40, 60, 4, 400));
        address program = registry.describe(chosen.store(registry)).program;
        (bytes memory newState, bytes memory outputs) = chosen.stepVectors(state, inputs);
        vm.assertEq(_libraries.step(_dirt(random), program, state, inputs), abi.encode(newState, outputs));
    }

    function testFuzz_pages_dirtyMemory_findTheSameTicksAndHash(uint256 seed) external view {
        Random memory random = Random(seed);
        uint256 ticks = 1 + random.below(random.below(4) == 0 ? 400 : 60);
        Trace memory trace = Traces.record(circuit, random, ticks, FINISH);
        Tablet memory stored = registry.describe(tabletId);
        vm.assertEq(_libraries.prove(_dirt(random), stored, ticks, trace.asProof()), trace.hash());
        bytes memory short = trace.asShort(trace.firstOutput());
        if (short.length < trace.asProof().length) {
            vm.assertEq(_libraries.prove(_dirt(random), stored, ticks, short), trace.hash());
        }

        uint256 tick = random.below(ticks);
        trace.flip(tick, trace.wires() - 1);
        (uint256 wrong, bytes32 hash) = _libraries.check(_dirt(random), stored, ticks, trace.asClaim());
        vm.assertEq(abi.encode(wrong, hash), abi.encode(tick, trace.hash()));
    }

    /// @dev The nonces lie on both sides of each size of their encoding, up to the most jobs that an escrow can count.
    function testFuzz_termsStore_dirtyMemoryAndAnyNonce_readsWhatItWrote(
        uint256 seed,
        StoredTerms memory stored
    ) external {
        Random memory random = Random(seed);
        uint8[7] memory powers = [7, 8, 16, 24, 32, 40, 48];
        for (uint256 i; i < 2 * powers.length; ++i) {
            uint64 nonce = uint64((1 << powers[i / 2]) - 1 + (i % 2));
            vm.setNonce(address(_libraries), nonce);
            // Long runs of zero fields, and fields of every size, down to none.
            if (i == powers.length) delete stored.terms;
            if (i == powers.length + 1) (stored.fee, stored.terms.amount) = (0, 7);
            stored.terms.salt = bytes32(random.word() >> random.below(257));
            stored.tablet = TabletRef.wrap(random.word() >> random.below(257));
            StoredTerms memory read = _libraries.writeAndRead(_dirt(random), stored, nonce);
            vm.assertEq(read.terms.tablet, 0);
            read.terms.tablet = stored.terms.tablet;
            vm.assertEq(abi.encode(read), abi.encode(stored));
        }
    }

    function _dirt(Random memory random) private pure returns (bytes32) {
        return bytes32(random.below(2) == 0 ? type(uint256).max : random.word());
    }
}
