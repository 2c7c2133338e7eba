// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Tablet} from "../../../contracts/interfaces/IRegistry.sol";
import {Budget} from "../../../contracts/lib/CodeStore.sol";
import {Compiler} from "../../../contracts/lib/Compiler.sol";
import {Graphs} from "../../../contracts/lib/Graph.sol";
import {Page, Pages} from "../../../contracts/lib/Pages.sol";
import {Programs} from "../../../contracts/lib/Programs.sol";
import {StoredTerms, TermsStore} from "../../../contracts/lib/TermsStore.sol";
import {IDirtyLibraries} from "./IDirtyLibraries.sol";

contract DirtyLibraries is IDirtyLibraries {
    using Pages for Page;

    error MemoryOverwritten();

    /// @dev Fills scratch memory and `size` bytes of free memory. The first free word is allocated, and must survive.
    modifier dirty(bytes32 dirt, uint256 size) {
        bytes32[1] memory canary = [dirt];
        _soil(dirt, size);
        _;
        bytes memory empty; // Its length is the zero slot.
        require(canary[0] == dirt && empty.length == 0, MemoryOverwritten());
    }

    function compile(
        bytes32 dirt,
        bytes calldata netlist,
        uint256 nIn,
        uint256 nOut
    ) external dirty(dirt, 1 << 17) returns (bytes memory) {
        return
            Compiler.compile(
                Graphs.read(netlist, nIn, nOut),
                Budget({gasAtStart: gasleft(), used: false, exhausted: false})
            );
    }

    function writeAndRead(
        bytes32 dirt,
        StoredTerms memory stored,
        uint256 nonce
    ) external dirty(dirt, 1 << 13) returns (StoredTerms memory) {
        TermsStore.write(nonce, stored);
        _soil(dirt, 1 << 13);
        return TermsStore.read(nonce);
    }

    function step(
        bytes32 dirt,
        address program,
        bytes calldata state,
        bytes calldata inputs
    ) external view dirty(dirt, 1 << 13) returns (bytes memory) {
        return Programs.step(program, state, inputs);
    }

    function check(
        bytes32 dirt,
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace,
        bool withOutputs
    ) external view dirty(dirt, 1 << 14) returns (uint256 wrong, bytes32 traceHash) {
        Page memory page = Pages.first(tablet, ticks, trace, withOutputs);
        do wrong |= page.wrongTicks(); while (page.next(trace));
        traceHash = page.traceHash();
    }

    function _soil(bytes32 dirt, uint256 size) private pure {
        assembly ("memory-safe") {
            mstore(0, dirt)
            mstore(32, dirt)
            for {
                let offset := 0
            } lt(offset, size) {
                offset := add(offset, 32)
            } {
                mstore(add(mload(0x40), offset), dirt)
            }
        }
    }
}
