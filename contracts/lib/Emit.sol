// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {PUSH0, PUSH3} from "./Opcodes.sol";

/// @title Writes code
/// @dev `ptr` is the end of the code, and lies past the free memory pointer until `finish` allocates it.
library Emit {
    /// @notice A PUSH of fixed size, for code whose jumps are counted out. `value` must be below 2^24.
    function push(uint256 value) internal pure returns (bytes4) {
        return bytes4(abi.encodePacked(PUSH3, uint24(value)));
    }

    /// @notice Starts a `bytes`. Nothing else may be allocated until it is finished.
    function start() internal pure returns (bytes memory code, uint256 ptr) {
        assembly ("memory-safe") {
            code := mload(0x40)
            ptr := add(code, 32)
        }
    }

    function finish(bytes memory code, uint256 ptr) internal pure returns (bytes memory) {
        assembly ("memory-safe") {
            mstore(code, sub(ptr, add(code, 32)))
            mstore(0x40, and(add(ptr, 31), not(31)))
        }
        return code;
    }

    /// @notice Appends the shortest PUSH of `value`, which must be below 2^24, and then `opcode`.
    function pushThen(uint256 ptr, uint256 value, uint256 opcode) internal pure returns (uint256 end) {
        assembly ("memory-safe") {
            let size := add(add(gt(value, 0), gt(value, 0xff)), gt(value, 0xffff))
            mstore(ptr, shl(sub(240, shl(3, size)), or(shl(8, value), opcode)))
            mstore8(ptr, add(PUSH0, size))
            end := add(add(ptr, 2), size)
        }
    }

    function op(uint256 ptr, uint256 opcode) internal pure returns (uint256 end) {
        assembly ("memory-safe") {
            mstore8(ptr, opcode)
            end := add(ptr, 1)
        }
    }
}
