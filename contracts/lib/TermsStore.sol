// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {Terms} from "../interfaces/IEscrow.sol";
import {Tablet} from "../interfaces/IRegistry.sol";
import {CodeStore} from "./CodeStore.sol";

/// @notice All that is fixed when a job opens.
/// @dev `terms.tablet` and `tablet.program` follow from `tabletId`, so they are not kept, and are read back as zero.
struct StoredTerms {
    Terms terms;
    Tablet tablet;
    uint256 fee;
    uint256 tabletId;
}

/// @title Keeps each job's terms as contract code
/// @dev In state, they outlive a node's pruning of logs; as code, they cost less than storage to write and to read.
/// The code is a STOP, and for each field that is not zero a byte and the field without its leading zeros. The byte's
/// top three bits count the zero fields before it, and the other five are its size less one. The calling contract must
/// create nothing else: its `n`th write is found by its `n`th nonce.
library TermsStore {
    /// @dev The fields are the words of `Terms`, of `Tablet`, the fee and the tablet's id. These are offsets in them.
    uint256 private constant TERMS_BYTES = 544;
    uint256 private constant TABLET_HASH = 160;
    uint256 private constant FEE = 704;
    uint256 private constant FIELD_BYTES = 768;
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
        address created;
        assembly ("memory-safe") {
            let field := mload(0x40)
            mcopy(field, mload(stored), TERMS_BYTES)
            mcopy(add(field, TERMS_BYTES), mload(add(stored, 32)), sub(FEE, TERMS_BYTES))
            mcopy(add(field, FEE), add(stored, 64), 64)
            mstore(add(field, TABLET_HASH), 0)
            mstore(add(field, TERMS_BYTES), 0) // The program.

            let fieldsEnd := add(field, FIELD_BYTES)
            let code := add(fieldsEnd, 31) // The word before `end` takes the creation code and the STOP.
            let end := add(code, 1)
            for {
                let skipped := 0
            } lt(field, fieldsEnd) {
                field := add(field, 32)
            } {
                let value := mload(field)
                // An eighth zero in a row is written out, since it could not be counted.
                switch or(value, eq(skipped, 7))
                case 0 {
                    skipped := add(skipped, 1)
                }
                default {
                    // A binary search for the highest byte that is set, which counts in bits.
                    let top := shl(7, gt(shr(128, value), 0))
                    top := or(top, shl(6, gt(shr(top, value), 0xffffffffffffffff)))
                    top := or(top, shl(5, gt(shr(top, value), 0xffffffff)))
                    top := or(top, shl(4, gt(shr(top, value), 0xffff)))
                    top := or(top, shl(3, gt(shr(top, value), 0xff)))
                    mstore8(end, or(shl(5, skipped), shr(3, top)))
                    mstore(add(end, 1), shl(sub(248, top), value))
                    end := add(end, add(shr(3, top), 2))
                    skipped := 0
                }
            }
            mstore(fieldsEnd, shl(8, or(CREATION, shl(56, sub(end, code)))))
            created := create(0, sub(code, 10), add(sub(end, code), 10))
        }
        // A job whose terms cannot be read could never be closed. Creation fails without reverting when it runs out of
        // gas, and some chains derive its address in another way.
        require(created == CodeStore.createdBy(address(this), number), Errors.FailedDeployment());
    }

    /// @param number Which write, from 1.
    function read(uint256 number) internal view returns (StoredTerms memory stored) {
        address location = CodeStore.createdBy(address(this), number);
        assembly ("memory-safe") {
            let field := mload(0x40)
            let code := add(field, FIELD_BYTES)
            mstore(0x40, code)
            calldatacopy(field, calldatasize(), FIELD_BYTES) // Zeros.
            let end := add(code, extcodesize(location))
            extcodecopy(location, code, 0, sub(end, code))
            mstore(stored, field)
            mstore(add(stored, 32), add(field, TERMS_BYTES))
            code := add(code, 1)
            for {
                let to := field
            } lt(code, end) {
                to := add(to, 32)
            } {
                let head := byte(0, mload(code))
                to := add(to, and(head, 0xe0))
                head := and(head, 31)
                mstore(to, shr(sub(248, shl(3, head)), mload(add(code, 1))))
                code := add(code, add(head, 2))
            }
            mcopy(add(stored, 64), add(field, FEE), 64)
        }
    }
}
