// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Budget, CodeStore} from "./CodeStore.sol";
import {Emit} from "./Emit.sol";
import {Gates} from "./Gates.sol";
import {Graph} from "./Graph.sol";
import "./Opcodes.sol" as Op;
import {Packing} from "./Packing.sol";

/// @title Compiles a graph to a program
/// @dev A program keeps one word of memory for each wire, its *image*: first the results (new state, then outputs),
/// then the sources (inputs, then state), then gates that are read more than once. The same gates serve one tick and
/// 256; Programs.sol says how to call for each. Gates that do not fit the program go into *parts*: contracts of their
/// own, which are called with the image and return it.
library Compiler {
    /// @dev Leaves space for the program's own instructions, and for a call to every part that there can be.
    uint256 private constant ROOM = CodeStore.MAX_CODE_BYTES - 1024;
    uint256 private constant CHUNK_BYTES = 20_000;
    /// @dev Compiling a tablet with this many pins can take most of a transaction, and each transaction must still
    /// deploy something. Its contracts are therefore half the size.
    uint256 private constant MANY_PINS = 2048;
    /// @dev About what it costs to compile and deploy a gate or a pin.
    uint256 private constant GAS_PER_WIRE = 2500;
    uint256 private constant HEAD_BYTES = 9;
    uint256 private constant JUMP_BYTES = 4;

    /// @notice The program's code. It is complete only if `budget` is not exhausted afterwards.
    function compile(Graph memory graph, Budget memory budget) internal returns (bytes memory) {
        uint256 pins = graph.nIn + graph.nState + graph.nOut;
        // The work would be lost if this call had no gas left to deploy its result.
        if (!CodeStore.affords(budget, GAS_PER_WIRE * (graph.gateCount + pins))) return "";
        uint256 halve = pins > MANY_PINS ? 1 : 0;

        // First, since compiling the gates uses up the counts that say which sources are read.
        bytes memory unpack = Packing.unpack(graph);
        bytes memory pack = Packing.pack(graph);
        bytes memory gates = _link(
            graph,
            CHUNK_BYTES >> halve,
            Math.saturatingSub(ROOM >> halve, unpack.length + pack.length),
            budget
        );

        bytes memory lanesIn = _copyCalldata(graph.sources, 1, 32 * (graph.nIn + graph.nState));
        uint256 gatesAt = HEAD_BYTES + unpack.length;
        uint256 lanesInAt = gatesAt + 1 + gates.length + JUMP_BYTES + pack.length;
        uint256 lanesOutAt = lanesInAt + 1 + lanesIn.length + JUMP_BYTES;

        // The stack holds one word until the gates have run: whether the call is for 256 ticks.
        return
            bytes.concat(
                abi.encodePacked(Op.CALLDATASIZE, Op.PUSH1, uint8(1), Op.AND),
                abi.encodePacked(Op.DUP1, _jump(Op.JUMPI, lanesInAt), unpack),
                abi.encodePacked(Op.JUMPDEST, gates, _jump(Op.JUMPI, lanesOutAt), pack),
                abi.encodePacked(Op.JUMPDEST, lanesIn, _jump(Op.JUMP, gatesAt)),
                abi.encodePacked(Op.JUMPDEST, _return(graph.sources))
            );
    }

    /// @dev The gates' code, with a call in place of each chunk that does not fit in `room`.
    function _link(
        Graph memory graph,
        uint256 chunkBytes,
        uint256 room,
        Budget memory budget
    ) private returns (bytes memory code) {
        (bytes[] memory chunks, uint256 count, uint256 image) = Gates.compile(graph, chunkBytes);
        for (uint256 i; i < count; ++i) {
            if (chunks[i].length <= room) {
                room -= chunks[i].length;
                code = bytes.concat(code, chunks[i]);
            } else code = bytes.concat(code, _call(_putPart(chunks[i], image, budget), image));
        }
    }

    function _putPart(bytes memory chunk, uint256 image, Budget memory budget) private returns (address part) {
        uint256 free;
        assembly ("memory-safe") {
            free := mload(0x40)
        }
        part = CodeStore.put(budget, bytes.concat(_copyCalldata(0, 0, image), chunk, _return(image)));
        assembly ("memory-safe") {
            mstore(0x40, free) // The copies are not needed again, and memory costs more the larger it grows.
        }
    }

    /// @dev A part can fail only for lack of gas. The program then halts, by a jump to 0, which is no JUMPDEST:
    /// going on with half an image would let a caller choose the answer through the gas limit.
    function _call(address part, uint256 image) private pure returns (bytes memory) {
        bytes memory region = abi.encodePacked(Emit.push(image), Op.PUSH0);
        bytes memory call = abi.encodePacked(Op.PUSH20, part, Op.GAS, Op.STATICCALL);
        return abi.encodePacked(region, region, call, Op.ISZERO, Op.PUSH0, Op.JUMPI);
    }

    function _copyCalldata(uint256 to, uint256 from, uint256 size) private pure returns (bytes memory) {
        return abi.encodePacked(Emit.push(size), Emit.push(from), Emit.push(to), Op.CALLDATACOPY);
    }

    function _return(uint256 size) private pure returns (bytes memory) {
        return abi.encodePacked(Emit.push(size), Op.PUSH0, Op.RETURN);
    }

    function _jump(uint8 opcode, uint256 to) private pure returns (bytes4) {
        return bytes4(abi.encodePacked(Op.PUSH2, uint16(to), opcode));
    }
}
