// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Terms} from "../interfaces/IEscrow.sol";
import {Tablet} from "../interfaces/IRegistry.sol";
import {CodeStore} from "./CodeStore.sol";

/// @title Keeps each job's terms as contract code
/// @dev In state, they outlive a node's pruning of logs; as code, they cost less than storage to write and to read.
/// The calling contract must create nothing else: its `n`th write is found by its `n`th nonce.
library TermsStore {
    function write(Terms calldata terms, Tablet memory tablet) internal {
        bytes memory data = CodeStore.asData(
            bytes.concat(
                abi.encodePacked(terms.client, terms.worker, terms.judge, terms.witness, terms.token),
                abi.encodePacked(terms.tablet, terms.brief, terms.salt, terms.amount, terms.partialAmount, terms.bond),
                abi.encodePacked(terms.deadline, terms.window),
                abi.encodePacked(terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin),
                abi.encodePacked(tablet.program, tablet.nIn, tablet.nOut, tablet.nState, tablet.gateCount)
            )
        );
        bytes memory creation = CodeStore.creationCode(data);
        address created;
        assembly ("memory-safe") {
            created := create(0, add(creation, 32), mload(creation))
        }
        // Creation fails without reverting when it runs out of gas, and a job without terms could never be closed.
        require(created != address(0), Errors.FailedDeployment());
    }

    /// @param number Which write, from 1.
    function read(uint256 number) internal view returns (Terms memory terms, Tablet memory tablet) {
        bytes memory data = CodeStore.readData(_created(number));
        terms.client = address(bytes20(_word(data, 0)));
        terms.worker = address(bytes20(_word(data, 20)));
        terms.judge = address(bytes20(_word(data, 40)));
        terms.witness = address(bytes20(_word(data, 60)));
        terms.token = address(bytes20(_word(data, 80)));
        terms.tablet = _word(data, 100);
        terms.brief = _word(data, 132);
        terms.salt = _word(data, 164);
        terms.amount = uint128(bytes16(_word(data, 196)));
        terms.partialAmount = uint128(bytes16(_word(data, 212)));
        terms.bond = uint128(bytes16(_word(data, 228)));
        terms.deadline = uint40(bytes5(_word(data, 244)));
        terms.window = uint32(bytes4(_word(data, 249)));
        terms.finishPin = uint16(bytes2(_word(data, 253)));
        terms.abortPin = uint16(bytes2(_word(data, 255)));
        terms.payHighPin = uint16(bytes2(_word(data, 257)));
        terms.payLowPin = uint16(bytes2(_word(data, 259)));
        tablet.program = address(bytes20(_word(data, 261)));
        tablet.nIn = uint16(bytes2(_word(data, 281)));
        tablet.nOut = uint16(bytes2(_word(data, 283)));
        tablet.nState = uint16(bytes2(_word(data, 285)));
        tablet.gateCount = uint16(bytes2(_word(data, 287)));
    }

    /// @dev The address that this contract creates with `nonce`: the hash of the RLP list of its address and the nonce.
    function _created(uint256 nonce) private view returns (address created) {
        // RLP writes a number below 128 as itself, and a larger one behind a byte that gives its size.
        uint256 size = nonce < 0x80 ? 0 : Math.log256(nonce) + 1;
        assembly ("memory-safe") {
            // In scratch memory: the list's size, the address's size, the address, and from byte 32 the nonce.
            mstore(0, or(shl(168, add(0xd6, size)), or(shl(160, 0x94), address())))
            mstore(32, shl(sub(248, shl(3, size)), or(nonce, shl(shl(3, size), mul(add(0x80, size), gt(size, 0))))))
            created := shr(96, shl(96, keccak256(10, add(23, size))))
        }
    }

    function _word(bytes memory data, uint256 offset) private pure returns (bytes32 word) {
        assembly ("memory-safe") {
            word := mload(add(add(data, 32), offset))
        }
    }
}
