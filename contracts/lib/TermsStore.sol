// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {Terms} from "../interfaces/IEscrow.sol";
import {Tablet} from "../interfaces/IRegistry.sol";
import {CodeStore} from "./CodeStore.sol";

/// @notice A tablet's id in the registry, and below it its four sizes, in 16 bits each.
type TabletRef is uint256;

/// @notice All that is fixed when a job opens.
/// @dev `terms.tablet` follows from the tablet's id, so it is not kept, and is read back as zero.
struct StoredTerms {
    Terms terms;
    uint256 fee;
    TabletRef tablet;
}

/// @title Keeps each job's terms as contract code
/// @dev In state, they outlive a node's pruning of logs; as code, they cost less than storage to write and to read.
/// The code is a STOP, the fields that every job fills, and then each other field as a byte that gives its size and the
/// field without its leading zeros. Zeros at the end are left off, since code reads as zero past its end. The calling
/// contract must create nothing else: its `n`th write is found by its `n`th nonce.
library TermsStore {
    uint256 private constant TERMS_BYTES = 544;
    /// @dev The STOP, three addresses, the deadline and four pins.
    uint256 private constant HEAD_BYTES = 74;
    uint256 private constant MAX_CODE_BYTES = 320;
    /// @dev Creation code that returns what follows its ten bytes.
    ///   61 size  PUSH2     size
    ///   80       DUP1      size size
    ///   60 0a    PUSH1     10 size size
    ///   5f 39    CODECOPY  size
    ///   5f f3    RETURN
    uint256 private constant CREATION = 0x61000080600a5f395ff3;

    /// @notice A job's id: the hash of the ABI encoding of its terms, and of its fee if it has one.
    function idOf(Terms memory terms, uint256 fee) internal pure returns (bytes32 id) {
        assembly ("memory-safe") {
            let copy := mload(0x40)
            mcopy(copy, terms, TERMS_BYTES) // A struct of plain values lies in memory as the ABI encodes it.
            mstore(add(copy, TERMS_BYTES), fee)
            id := keccak256(copy, add(TERMS_BYTES, shl(5, gt(fee, 0))))
        }
    }

    /// @param number Which write this is, from 1.
    function write(uint256 number, StoredTerms memory stored) internal {
        Terms memory terms = stored.terms;
        uint256 small = _join(terms.deadline, terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin);
        (address client, address worker, address judge) = (terms.client, terms.worker, terms.judge);
        uint256 code;
        uint256 end;
        assembly ("memory-safe") {
            code := add(mload(0x40), 32)
            mstore(0x40, add(code, add(MAX_CODE_BYTES, 32))) // The last field is written as a whole word.
            mstore(sub(code, 32), CREATION)
            mstore(code, shr(8, shl(96, client)))
            mstore(add(code, 21), shl(96, worker))
            mstore(add(code, 41), shl(96, judge))
            mstore(add(code, 61), shl(152, small))
            end := add(code, HEAD_BYTES)
        }
        end = _put(end, TabletRef.unwrap(stored.tablet));
        end = _put(end, uint256(terms.salt));
        end = _put(end, terms.amount);
        end = _put(end, uint256(terms.brief));
        end = _put(end, uint160(terms.token));
        end = _put(end, terms.partialAmount ^ (terms.amount >> 1)); // Half, the usual part, takes no room.
        end = _put(end, stored.fee);
        end = _put(end, uint160(terms.witness));
        end = _put(end, terms.bond);
        end = _put(end, terms.window);

        address created;
        assembly ("memory-safe") {
            // At the latest, the RETURN of the creation code ends this.
            for {} iszero(byte(31, mload(sub(end, 32)))) {} {
                end := sub(end, 1)
            }
            mstore(sub(code, 32), or(CREATION, shl(56, sub(end, code))))
            created := create(0, sub(code, 10), add(sub(end, code), 10))
        }
        // A job whose terms cannot be read could never be closed. Creation fails without reverting when it runs out of
        // gas, and some chains derive its address in another way.
        require(created == CodeStore.createdBy(address(this), number), Errors.FailedDeployment());
    }

    /// @param number Which write, from 1.
    function read(uint256 number) internal view returns (StoredTerms memory stored) {
        address location = CodeStore.createdBy(address(this), number);
        Terms memory terms = stored.terms;
        uint256 from;
        uint256 value;
        assembly ("memory-safe") {
            let code := mload(0x40)
            mstore(0x40, add(code, MAX_CODE_BYTES))
            extcodecopy(location, code, 0, MAX_CODE_BYTES)
            // The first three words of `Terms`.
            mstore(terms, shr(96, mload(add(code, 1))))
            mstore(add(terms, 32), shr(96, mload(add(code, 21))))
            mstore(add(terms, 64), shr(96, mload(add(code, 41))))
            value := shr(152, mload(add(code, 61)))
            from := add(code, HEAD_BYTES)
        }
        terms.deadline = uint40(value >> 64);
        (terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin) = _split(value);

        (from, value) = _take(from);
        stored.tablet = TabletRef.wrap(value);
        (from, value) = _take(from);
        terms.salt = bytes32(value);
        (from, value) = _take(from);
        terms.amount = uint128(value);
        (from, value) = _take(from);
        terms.brief = bytes32(value);
        (from, value) = _take(from);
        terms.token = address(uint160(value));
        (from, value) = _take(from);
        terms.partialAmount = uint128(value) ^ (terms.amount >> 1);
        (from, stored.fee) = _take(from);
        (from, value) = _take(from);
        terms.witness = address(uint160(value));
        (from, value) = _take(from);
        terms.bond = uint128(value);
        (, value) = _take(from);
        terms.window = uint32(value);
    }

    function refOf(uint256 id, Tablet memory tablet) internal pure returns (TabletRef) {
        return TabletRef.wrap(_join(id, tablet.nIn, tablet.nOut, tablet.nState, tablet.gateCount));
    }

    function tabletId(TabletRef ref) internal pure returns (uint256) {
        return TabletRef.unwrap(ref) >> 64;
    }

    function sizes(TabletRef ref) internal pure returns (uint16 nIn, uint16 nOut, uint16 nState, uint16 gateCount) {
        return _split(TabletRef.unwrap(ref));
    }

    function _join(uint256 top, uint16 a, uint16 b, uint16 c, uint16 d) private pure returns (uint256) {
        return (top << 64) | (uint256(a) << 48) | (uint256(b) << 32) | (uint256(c) << 16) | d;
    }

    function _split(uint256 word) private pure returns (uint16, uint16, uint16, uint16) {
        return (uint16(word >> 48), uint16(word >> 32), uint16(word >> 16), uint16(word));
    }

    /// @dev Writes a size and a field to memory at `to`.
    function _put(uint256 to, uint256 value) private pure returns (uint256 next) {
        assembly ("memory-safe") {
            let size := 0
            if value {
                // A binary search for the highest byte that is set, which counts in bits.
                let top := shl(7, gt(shr(128, value), 0))
                top := or(top, shl(6, gt(shr(top, value), 0xffffffffffffffff)))
                top := or(top, shl(5, gt(shr(top, value), 0xffffffff)))
                top := or(top, shl(4, gt(shr(top, value), 0xffff)))
                top := or(top, shl(3, gt(shr(top, value), 0xff)))
                size := add(shr(3, top), 1)
                mstore(add(to, 1), shl(sub(248, top), value))
            }
            mstore8(to, size)
            next := add(add(to, 1), size)
        }
    }

    /// @dev Reads what `_put` wrote at `from`.
    function _take(uint256 from) private pure returns (uint256 next, uint256 value) {
        assembly ("memory-safe") {
            let size := byte(0, mload(from))
            value := shr(sub(256, shl(3, size)), mload(add(from, 1)))
            next := add(add(from, 1), size)
        }
    }
}
