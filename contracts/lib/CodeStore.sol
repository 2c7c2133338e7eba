// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Bytes} from "@openzeppelin/contracts/utils/Bytes.sol";
import {Create2} from "@openzeppelin/contracts/utils/Create2.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import "./Opcodes.sol" as Op;

/// @title Deploys code and data at an address that depends only on their bytes
/// @dev What exists is skipped, so work that spans transactions needs no record of how far it has come.
library CodeStore {
    /// @dev The limit on a contract's code (EIP-170), less a STOP and the address of the next piece.
    uint256 private constant PIECE_BYTES = 24_576 - 21;

    /// @notice The address of `runtime`, which is deployed now unless it exists.
    function put(bytes memory runtime) internal returns (address location, bool deployed) {
        bytes memory creation = creationCode(runtime);
        location = Create2.computeAddress(0, keccak256(creation));
        deployed = location.code.length == 0;
        if (deployed) Create2.deploy(0, 0, creation);
    }

    /// @notice Keeps data of any size as a chain of equal pieces, and deploys the last one that is missing.
    /// @return head The first piece, if none was missing or there is only one. Zero for no data.
    function putPiece(bytes calldata data) internal returns (address head, bool deployed) {
        uint256 end = data.length;
        for (uint256 pieces = Math.ceilDiv(end, PIECE_BYTES); pieces != 0 && !deployed; --pieces) {
            uint256 start = end - end / pieces;
            (head, deployed) = put(abi.encodePacked(Op.STOP, head, data[start:end]));
            end = start;
        }
    }

    /// @notice What `putPiece` was given.
    function readPieces(address head) internal view returns (bytes memory data) {
        while (head != address(0)) {
            bytes memory piece = readData(head);
            head = address(bytes20(piece));
            data = bytes.concat(data, Bytes.splice(piece, 20));
        }
    }

    /// @notice Code that holds `data` behind a STOP, so that calling it does nothing.
    function asData(bytes memory data) internal pure returns (bytes memory) {
        return abi.encodePacked(Op.STOP, data);
    }

    /// @notice What `asData` was given for the contract at `location`, which must exist.
    function readData(address location) internal view returns (bytes memory data) {
        data = location.code;
        assembly ("memory-safe") {
            mstore(add(data, 1), sub(mload(data), 1)) // A new length, one byte on, drops the STOP without a copy.
            data := add(data, 1)
        }
    }

    /// @notice Creation code that returns `runtime`, which follows its ten bytes.
    function creationCode(bytes memory runtime) internal pure returns (bytes memory) {
        bytes memory size = abi.encodePacked(Op.PUSH2, uint16(runtime.length), Op.DUP1);
        bytes memory copy = abi.encodePacked(Op.PUSH1, uint8(10), Op.PUSH0, Op.CODECOPY);
        return abi.encodePacked(size, copy, Op.PUSH0, Op.RETURN, runtime);
    }

    /// @notice The address that `creator` creates with `nonce`: the hash of the RLP list of its address and the nonce.
    /// @dev For a nonce of 0, or of more than 31 bytes, it is an address that nothing has.
    function createdBy(address creator, uint256 nonce) internal pure returns (address created) {
        assembly ("memory-safe") {
            // In scratch memory: the list's size, the address's size, the address, and from byte 32 the nonce.
            let head := or(shl(160, 0xd694), shr(96, shl(96, creator)))
            mstore(0, head)
            mstore8(32, nonce)
            created := keccak256(10, 23)
            // RLP writes a number below 128 as itself, and a larger one behind a byte that gives its size.
            if gt(nonce, 0x7f) {
                let size := 1
                for {} shr(shl(3, size), nonce) {} {
                    size := add(size, 1)
                }
                mstore(0, add(head, shl(168, size)))
                mstore(32, shl(sub(248, shl(3, size)), nonce))
                mstore8(32, add(0x80, size))
                created := keccak256(10, add(23, size))
            }
            created := shr(96, shl(96, created))
        }
    }
}
