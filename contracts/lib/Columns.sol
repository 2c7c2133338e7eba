// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ITraceErrors} from "../interfaces/IRegistry.sol";

/// @title Moves the columns of a page about in memory
/// @dev Columns of `width` bytes lie end to end, so a word loaded from a short one ends in its neighbours. Those bits
/// stay in lanes that hold no tick, and callers mask them. A loop costs more than a copy, so the busiest loops take
/// four columns at a time. They run up to three columns past the end, so every region must be followed by `SLACK`.
library Columns {
    uint256 internal constant SLACK = 128;

    function clear(uint256 start, uint256 size) internal pure {
        assembly ("memory-safe") {
            calldatacopy(start, calldatasize(), size)
        }
    }

    function hash(uint256 start, uint256 size) internal pure returns (bytes32 result) {
        assembly ("memory-safe") {
            result := keccak256(start, size)
        }
    }

    /// @notice Where the list at `start` ends: a `uint16` count, and that many columns, each behind its `uint16` number.
    /// @dev The caller must compare that with the length of `data`.
    function listEnd(bytes calldata data, uint256 start, uint256 width) internal pure returns (uint256 end) {
        assembly ("memory-safe") {
            end := add(add(start, 2), mul(shr(240, calldataload(add(data.offset, start))), add(width, 2)))
        }
    }

    /// @notice Overwrites some of `count` columns with the entries of a list.
    function replace(uint256 columns, uint256 count, uint256 width, bytes calldata entries) internal pure {
        bool inRange;
        assembly ("memory-safe") {
            let entry := entries.offset
            let end := add(entry, entries.length)
            for {} lt(entry, end) {} {
                let index := shr(240, calldataload(entry))
                if iszero(lt(index, count)) {
                    break
                }
                entry := add(entry, 2)
                calldatacopy(add(columns, mul(index, width)), entry, width)
                entry := add(entry, width)
            }
            inRange := eq(entry, end)
        }
        require(inRange, ITraceErrors.ColumnOutOfRange());
    }

    /// @notice Whether no column has a bit outside `lanes`. It clears the word after them.
    function isPadded(uint256 column, uint256 count, uint256 width, uint256 lanes) internal pure returns (bool padded) {
        assembly ("memory-safe") {
            // The bits to spare in a column's last byte, repeated for as many columns as fit in a word.
            let padding := mul(byte(sub(width, 1), not(lanes)), div(not(0), sub(shl(shl(3, width), 1), 1)))
            let end := add(column, mul(count, width))
            mstore(end, 0)
            let seen := 0
            for {} lt(column, end) {
                column := add(column, sub(32, mod(32, width)))
            } {
                seen := or(seen, mload(column))
            }
            padded := iszero(and(seen, padding))
        }
    }

    /// @notice Gives each column a word of its own.
    function spread(uint256 to, uint256 column, uint256 count, uint256 width) internal pure {
        assembly ("memory-safe") {
            switch xor(width, 32)
            case 0 {
                mcopy(to, column, shl(5, count))
            }
            default {
                for {
                    let end := add(to, shl(5, count))
                } lt(to, end) {
                    to := add(to, 128)
                } {
                    mstore(to, mload(column))
                    column := add(column, width)
                    mstore(add(to, 32), mload(column))
                    column := add(column, width)
                    mstore(add(to, 64), mload(column))
                    column := add(column, width)
                    mstore(add(to, 96), mload(column))
                    column := add(column, width)
                }
            }
        }
    }

    /// @notice The same, one lane later, with zero in the first lane: the state before each tick.
    function spreadFromZero(uint256 to, uint256 column, uint256 count, uint256 width) internal pure {
        assembly ("memory-safe") {
            for {
                let end := add(to, shl(5, count))
            } lt(to, end) {
                to := add(to, 128)
            } {
                mstore(to, shr(1, mload(column)))
                column := add(column, width)
                mstore(add(to, 32), shr(1, mload(column)))
                column := add(column, width)
                mstore(add(to, 64), shr(1, mload(column)))
                column := add(column, width)
                mstore(add(to, 96), shr(1, mload(column)))
                column := add(column, width)
            }
        }
    }

    /// @notice The same, with a byte of `carry` in the first lane.
    function spreadDelayed(uint256 to, uint256 column, uint256 count, uint256 width, uint256 carry) internal pure {
        assembly ("memory-safe") {
            for {
                let end := add(to, shl(5, count))
            } lt(to, end) {
                to := add(to, 128)
            } {
                let bits := mload(sub(carry, 28)) // It ends in the next four bytes.
                carry := add(carry, 4)
                mstore(to, or(shr(1, mload(column)), shl(255, shr(24, bits))))
                column := add(column, width)
                mstore(add(to, 32), or(shr(1, mload(column)), shl(255, shr(16, bits))))
                column := add(column, width)
                mstore(add(to, 64), or(shr(1, mload(column)), shl(255, shr(8, bits))))
                column := add(column, width)
                mstore(add(to, 96), or(shr(1, mload(column)), shl(255, bits)))
                column := add(column, width)
            }
        }
    }

    /// @notice Writes words as columns, without what is outside `lanes`.
    function narrow(uint256 column, uint256 word, uint256 count, uint256 width, uint256 lanes) internal pure {
        assembly ("memory-safe") {
            switch not(lanes)
            case 0 {
                mcopy(column, word, shl(5, count))
            }
            default {
                for {
                    let end := add(word, shl(5, count))
                } lt(word, end) {
                    word := add(word, 128)
                } {
                    mstore(column, and(mload(word), lanes)) // The next column overwrites the rest of the word.
                    column := add(column, width)
                    mstore(column, and(mload(add(word, 32)), lanes))
                    column := add(column, width)
                    mstore(column, and(mload(add(word, 64)), lanes))
                    column := add(column, width)
                    mstore(column, and(mload(add(word, 96)), lanes))
                    column := add(column, width)
                }
            }
        }
    }

    /// @notice The lanes in which any word differs from its column.
    function differences(
        uint256 word,
        uint256 column,
        uint256 count,
        uint256 width
    ) internal pure returns (uint256 lanes) {
        assembly ("memory-safe") {
            let end := add(word, shl(5, count))
            // Whole words are nearly always equal, and hashing shows that for less than the loop.
            if eq(width, 32) {
                if eq(keccak256(word, shl(5, count)), keccak256(column, shl(5, count))) {
                    end := word
                }
            }
            // What lies past the end would count as a difference, so the odd columns go first, one at a time.
            for {} and(sub(end, word), 96) {
                word := add(word, 32)
            } {
                lanes := or(lanes, xor(mload(word), mload(column)))
                column := add(column, width)
            }
            for {} lt(word, end) {
                word := add(word, 128)
            } {
                lanes := or(lanes, xor(mload(word), mload(column)))
                column := add(column, width)
                lanes := or(lanes, xor(mload(add(word, 32)), mload(column)))
                column := add(column, width)
                lanes := or(lanes, xor(mload(add(word, 64)), mload(column)))
                column := add(column, width)
                lanes := or(lanes, xor(mload(add(word, 96)), mload(column)))
                column := add(column, width)
            }
        }
    }

    /// @notice The same for only the columns that are named by `entries`, which `replace` has checked.
    function differencesAt(
        uint256 words,
        uint256 columns,
        uint256 width,
        bytes calldata entries
    ) internal pure returns (uint256 lanes) {
        assembly ("memory-safe") {
            for {
                let offset := 0
            } lt(offset, entries.length) {
                offset := add(offset, add(width, 2))
            } {
                let index := shr(240, calldataload(add(entries.offset, offset)))
                lanes := or(lanes, xor(mload(add(words, shl(5, index))), mload(add(columns, mul(index, width)))))
            }
        }
    }

    /// @notice Writes the last lane of each column of 32 bytes as a byte of 0 or 1.
    function lastLanes(uint256 to, uint256 column, uint256 count) internal pure {
        assembly ("memory-safe") {
            for {
                let end := add(to, count)
            } lt(to, end) {
                to := add(to, 4)
            } {
                mstore8(to, and(mload(column), 1))
                mstore8(add(to, 1), and(mload(add(column, 32)), 1))
                mstore8(add(to, 2), and(mload(add(column, 64)), 1))
                mstore8(add(to, 3), and(mload(add(column, 96)), 1))
                column := add(column, 128)
            }
        }
    }
}
