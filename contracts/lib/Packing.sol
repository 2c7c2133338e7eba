// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Emit} from "./Emit.sol";
import {Graph, USES} from "./Graph.sol";
import "./Opcodes.sol" as Op;
import {MLOAD, OR, PUSH0, PUSH1, SGT, SHL} from "./Opcodes.sol";

/// @title Compiles the code that moves a single tick between packed vectors and one slot for each pin
/// @dev The tick runs in the top bit of each slot, and whatever the other bits hold is ignored. The last word of a
/// vector gets straight-line code and any before it a loop, so this code fits the room that Plans.sol leaves it.
library Packing {
    using Emit for uint256;

    /// @notice Code that fills the slots of the inputs and the state from calldata. See Programs.sol for its layout.
    /// @param all Whether to fill also those that the graph does not read, since a part may.
    function unpack(Graph memory graph, bool all) internal pure returns (bytes memory) {
        return bytes.concat(_unpack(graph, false, all), _unpack(graph, true, all));
    }

    /// @notice Code that returns the results as `(bytes newState, bytes outputs)`. It builds them over the sources.
    function pack(Graph memory graph) internal pure returns (bytes memory) {
        uint256 answer = graph.sources;
        uint256 outputs = 96 + 32 * Math.ceilDiv(graph.nState, 256);
        (bytes memory head, uint256 ptr) = Emit.start();
        ptr = _twoPushesThen(ptr, 64, answer, Op.MSTORE);
        Emit.finish(head, _twoPushesThen(ptr, outputs, answer + 32, Op.MSTORE));
        bytes memory tail;
        (tail, ptr) = Emit.start();
        Emit.finish(tail, _twoPushesThen(ptr, outputs + 32 + 32 * Math.ceilDiv(graph.nOut, 256), answer, Op.RETURN));
        return
            bytes.concat(
                head,
                _pack(0, graph.nState, answer + 64),
                _pack(32 * graph.nState, graph.nOut, answer + outputs),
                tail
            );
    }

    /// @dev For the last word:
    ///
    ///     PUSH offset  CALLDATALOAD       | word
    ///     DUP1  PUSH slot-j  MSTORE       | word        for the pin at the top of each byte `j`, if it is read
    ///     DUP1  ADD                       | word << 1   brings the next bit of every byte to the top; seven times
    ///     POP                             |
    ///
    /// Storing `j` bytes early puts byte `j` first in the slot, and spoils only ignored bits of the slot before.
    function _unpack(Graph memory graph, bool state, bool all) private pure returns (bytes memory) {
        unchecked {
            uint256 count = state ? graph.nState : graph.nIn;
            uint256 slots = graph.sources + (state ? 32 * graph.nIn : 0);
            uint256 offset = state ? 0 : 32;
            (bytes memory code, uint256 ptr) = Emit.start();
            if (count != 0) {
                uint256 base = _looped(count);
                ptr = ptr.pushThen(offset + base / 4, Op.CALLDATALOAD);
                for (uint256 bit = 8; bit-- != 0;) {
                    for (uint256 pin = base + bit; pin < count; pin += 8) {
                        if (!all && !_isRead(state ? graph.latches[pin] : graph.first + 64 + 32 * pin)) continue;
                        ptr = ptr.op(Op.DUP1).pushThen(slots + 32 * pin - (pin - base) / 8, Op.MSTORE);
                    }
                    ptr = bit == 0 ? ptr.op(Op.POP) : ptr.op(Op.DUP1).op(Op.ADD);
                }
            }
            Emit.finish(code, ptr);
            if (_looped(count) == 0) return code;
            return bytes.concat(_unpackLoop(count, slots, offset), code);
        }
    }

    /// @dev The vector's length, and then for the last word:
    ///
    ///     PUSH slot  MLOAD  PUSH0  SGT  PUSH1 shift  SHL  OR      | word      for each pin; the first has no OR
    ///     PUSH to  MSTORE                                         |
    function _pack(uint256 slots, uint256 count, uint256 to) private pure returns (bytes memory) {
        unchecked {
            (bytes memory code, uint256 ptr) = Emit.start();
            ptr = _twoPushesThen(ptr, (count + 7) / 8, to, Op.MSTORE);
            if (count != 0) {
                uint256 pin = _looped(count);
                uint256 word = to + 32 + pin / 8;
                do {
                    ptr = ptr.pushThen(slots + 32 * pin, MLOAD);
                    assembly ("memory-safe") {
                        // Bytes run down from the top of a word, and bits run up within a byte.
                        let shift := xor(and(pin, 255), 248)
                        let test := or(or(shl(16, PUSH0), shl(8, SGT)), PUSH1)
                        mstore(ptr, shl(208, or(or(shl(24, test), shl(16, shift)), or(shl(8, SHL), OR))))
                        ptr := add(add(ptr, 5), gt(and(pin, 255), 0))
                    }
                } while (++pin < count);
                ptr = ptr.pushThen(word, Op.MSTORE);
            }
            Emit.finish(code, ptr);
            if (_looped(count) == 0) return code;
            return bytes.concat(_packLoop(count, slots, to + 32), code);
        }
    }

    function _unpackLoop(uint256 count, uint256 slots, uint256 offset) private pure returns (bytes memory) {
        // The two vectors' words alternate, so byte b is at `offset + b + (b & ~31)`.
        bytes memory body = abi.encodePacked(Op.DUP2, Op.DUP1, Emit.push(0xffe0), Op.AND, Op.ADD);
        body = abi.encodePacked(body, _add(offset), Op.CALLDATALOAD); // b slot word
        for (uint256 bit = 8; bit != 0; --bit) {
            body = abi.encodePacked(body, Op.DUP1, Op.DUP3, _add(32 * (bit - 1)));
            body = abi.encodePacked(body, Op.MSTORE, Op.DUP1, Op.ADD); // b slot word<<1
        }
        return _forEachByte(count, slots, abi.encodePacked(body, Op.POP));
    }

    function _packLoop(uint256 count, uint256 slots, uint256 to) private pure returns (bytes memory) {
        bytes memory body = abi.encodePacked(Op.PUSH0); // b slot byte
        for (uint256 bit = 8; bit != 0; --bit) {
            body = abi.encodePacked(body, Op.DUP1, Op.ADD, Op.DUP2, _add(32 * (bit - 1)));
            body = abi.encodePacked(body, Op.MLOAD, Op.PUSH0, Op.SGT, Op.OR); // b slot byte<<1|pin
        }
        return _forEachByte(count, slots, abi.encodePacked(body, Op.DUP3, _add(to), Op.MSTORE8));
    }

    /// @dev Runs `body` for each looped byte `b`, with `b` and the slot of its first pin on the stack.
    function _forEachByte(uint256 count, uint256 slots, bytes memory body) private pure returns (bytes memory loop) {
        loop = abi.encodePacked(Op.PC, _add(7), Op.PUSH0, Op.JUMPDEST); // loop b
        loop = abi.encodePacked(loop, Op.DUP1, Emit.push(8), Op.SHL, _add(slots)); // loop b slot
        loop = abi.encodePacked(loop, body, Op.POP, _add(1), Op.DUP1); // loop b+1 b+1
        loop = abi.encodePacked(loop, Emit.push(_looped(count) / 8), Op.GT, Op.DUP3, Op.JUMPI); // loop b+1
        return abi.encodePacked(loop, Op.POP, Op.POP);
    }

    function _add(uint256 value) private pure returns (bytes memory) {
        return abi.encodePacked(Emit.push(value), Op.ADD);
    }

    /// @dev How many pins of a vector the loop handles: all but its last word.
    function _looped(uint256 count) private pure returns (uint256) {
        unchecked {
            return count == 0 ? 0 : (count - 1) & ~uint256(255);
        }
    }

    function _isRead(uint256 node) private pure returns (bool read) {
        assembly ("memory-safe") {
            read := gt(and(shr(USES, mload(node)), 0xffffff), 0)
        }
    }

    function _twoPushesThen(uint256 ptr, uint256 first, uint256 second, uint256 opcode) private pure returns (uint256) {
        // The second PUSH overwrites the opcode that follows the first.
        return (ptr.pushThen(first, 0) - 1).pushThen(second, opcode);
    }
}
