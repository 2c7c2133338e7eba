// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {CodeStore} from "./CodeStore.sol";

/// @title How to call a tablet's compiled code
/// @dev Calldata of even length asks for one tick: words of packed state and packed inputs in turn, and the answer is
/// the ABI encoding of `(bytes newState, bytes outputs)`. Calldata of odd length asks for 256 ticks: any byte, one word for
/// each input and then each state bit, and the answer is one word for each new state bit and then each output.
library Programs {
    /// @notice A program has no failure but running out of gas.
    error EvaluationOutOfGas();

    /// @notice The program of the first id that a registry gave a tablet. The registry's first creation is its `ProgramStore`.
    function addressOf(address registry, uint256 id) internal pure returns (address) {
        return CodeStore.createdBy(CodeStore.createdBy(registry, 1), id);
    }

    /// @notice Evaluates one tick, and gives the ABI-encoded answer. It is empty if `program` has no code.
    function step(
        address program,
        bytes calldata state,
        bytes calldata inputs
    ) internal view returns (bytes memory answer) {
        bool success;
        assembly ("memory-safe") {
            // The word at `offset`, with what lies past the vector's `length` bytes cleared.
            function wordOf(offset, length) -> word {
                word := and(calldataload(offset), not(shr(shl(3, length), not(0))))
            }
            // The program reads zeros past the end of its calldata.
            switch gt(or(state.length, inputs.length), 32)
            case 0 {
                mstore(0, wordOf(state.offset, state.length))
                mstore(32, wordOf(inputs.offset, inputs.length))
                success := staticcall(gas(), program, 0, 64, 0, 0)
            }
            default {
                let i := 0
                for {} lt(i, or(state.length, inputs.length)) {
                    i := add(i, 32)
                } {
                    let to := add(mload(0x40), add(i, i))
                    mstore(to, wordOf(add(state.offset, i), mul(gt(state.length, i), sub(state.length, i))))
                    mstore(add(to, 32), wordOf(add(inputs.offset, i), mul(gt(inputs.length, i), sub(inputs.length, i))))
                }
                success := staticcall(gas(), program, mload(0x40), add(i, i), 0, 0)
            }
            answer := mload(0x40)
            mstore(answer, returndatasize())
            returndatacopy(add(answer, 32), 0, returndatasize())
            mstore(0x40, add(add(answer, 32), returndatasize()))
        }
        require(success, EvaluationOutOfGas());
    }

    /// @notice Evaluates 256 ticks in place: the `sources` words of memory at `words` are replaced by `results` words.
    function stepLanes(address program, uint256 words, uint256 sources, uint256 results) internal view {
        bool success;
        assembly ("memory-safe") {
            success := staticcall(gas(), program, sub(words, 1), add(shl(5, sources), 1), words, shl(5, results))
        }
        require(success, EvaluationOutOfGas());
    }
}
