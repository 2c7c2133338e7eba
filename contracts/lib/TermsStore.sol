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
/// The code is a STOP, a mask of the fields that are not zero, and for each of those its size less one, in a byte, and
/// the field without its leading zeros. The calling contract must create nothing else: its `n`th write is found by its
/// `n`th nonce.
library TermsStore {
    /// @dev The fields are the words of `Terms`, of `Tablet`, the fee and the tablet's id. These are offsets in them.
    uint256 private constant TERMS_BYTES = 544;
    uint256 private constant TABLET_HASH = 160;
    uint256 private constant FEE = 704;
    uint256 private constant FIELD_BYTES = 768;
    /// @dev The STOP, the mask, and a size and 32 bytes for each field.
    uint256 private constant MAX_CODE_BYTES = 796;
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
            let code := add(fieldsEnd, 28) // The word before `end` takes the creation code, the STOP and the mask.
            let end := add(code, 4)
            let mask := 0
            for {
                let bit := 1
            } lt(field, fieldsEnd) {
                field := add(field, 32)
                bit := add(bit, bit)
            } {
                let value := mload(field)
                if value {
                    // A binary search for the highest byte that is set, which counts in bits.
                    let top := shl(7, gt(shr(128, value), 0))
                    top := or(top, shl(6, gt(shr(top, value), 0xffffffffffffffff)))
                    top := or(top, shl(5, gt(shr(top, value), 0xffffffff)))
                    top := or(top, shl(4, gt(shr(top, value), 0xffff)))
                    top := or(top, shl(3, gt(shr(top, value), 0xff)))
                    mstore8(end, shr(3, top)) // The size, less one.
                    mstore(add(end, 1), shl(sub(248, top), value))
                    end := add(end, add(shr(3, top), 2))
                    mask := or(mask, bit)
                }
            }
            mstore(fieldsEnd, or(shl(32, or(CREATION, shl(56, sub(end, code)))), mask))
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
            extcodecopy(location, code, 0, MAX_CODE_BYTES)
            mstore(stored, field)
            mstore(add(stored, 32), add(field, TERMS_BYTES))
            let mask := shr(224, mload(code))
            code := add(code, 4)
            for {
                let to := field
            } mask {
                to := add(to, 32)
                mask := shr(1, mask)
            } {
                if and(mask, 1) {
                    let last := byte(0, mload(code))
                    mstore(to, shr(sub(248, shl(3, last)), mload(add(code, 1))))
                    code := add(code, add(last, 2))
                }
            }
            mcopy(add(stored, 64), add(field, FEE), 64)
        }
    }
}
