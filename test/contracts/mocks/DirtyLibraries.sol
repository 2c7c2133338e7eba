// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {EndingPins, Tablet} from "../../../contracts/interfaces/IRegistry.sol";
import {Pages} from "../../../contracts/lib/Pages.sol";
import {Programs} from "../../../contracts/lib/Programs.sol";
import {StoredTerms, TermsStore} from "../../../contracts/lib/TermsStore.sol";
import {IDirtyLibraries} from "./IDirtyLibraries.sol";

contract DirtyLibraries is IDirtyLibraries {
    error MemoryOverwritten();

    /// @dev Fills scratch memory and `size` bytes of free memory. The first free word is allocated, and must survive.
    modifier dirty(bytes32 dirt, uint256 size) {
        bytes32[1] memory canary = [dirt];
        _soil(dirt, size);
        _;
        bytes memory empty; // Its length is the zero slot.
        require(canary[0] == dirt && empty.length == 0, MemoryOverwritten());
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
        bytes calldata trace
    ) external view dirty(dirt, 1 << 14) returns (uint256 firstWrongTick, bytes32 traceHash) {
        return Pages.check(tablet, ticks, trace);
    }

    function prove(
        bytes32 dirt,
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace
    ) external view dirty(dirt, 1 << 14) returns (bytes32 traceHash) {
        uint16 pin = tablet.nOut - 4;
        (traceHash, , ) = Pages.admit(tablet, EndingPins(pin, pin + 1, pin + 2, pin + 3), ticks, trace, true);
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
