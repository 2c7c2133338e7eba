// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Emit} from "./lib/Emit.sol";
import {Gates} from "./lib/Gates.sol";
import {Graph, Graphs} from "./lib/Graph.sol";
import "./lib/Opcodes.sol" as Op;
import {Packing} from "./lib/Packing.sol";
import {Plan, Plans, Unit} from "./lib/Plans.sol";

/// @notice The code of one contract of a tablet.
struct Compiled {
    bytes code;
    /// @dev Otherwise it is the next part.
    bool isProgram;
    uint16 nState;
    uint16 gateCount;
}

/// @title Compiles a netlist to a program, one contract at a time
/// @dev The registry creates it, and is too large to hold it. A program keeps one word of memory for each wire, its
/// *image*: the results (new state, then outputs), the sources (inputs, then state), the exports, and then gates that
/// are read more than once. The same gates serve one tick and 256; Programs.sol says how to call for each. Gates that
/// do not fit the program go into *parts*: contracts that read the image as their calldata, and return their exports.
contract Compiler {
    /// @dev A netlist of this size and its program can be stored in one step.
    uint256 private constant SMALL_BYTES = 8192;
    uint256 private constant HEAD_BYTES = 9;
    uint256 private constant JUMP_BYTES = 4;

    /// @notice Reverts with a named error unless the netlist is well formed and within the limits.
    /// @return encoded What `compile` needs to know of the whole netlist.
    /// @return small Whether it takes one step, so that the plan need not be kept.
    function plan(
        bytes calldata netlist,
        uint256 nIn,
        uint256 nOut
    ) external pure returns (bytes memory encoded, bool small) {
        Plan memory made = Plans.make(netlist, nIn, nOut);
        return (abi.encode(made), made.units.length == 1 && netlist.length <= SMALL_BYTES);
    }

    /// @notice The part after `parts`, or the program once there are all. It trusts its arguments.
    function compile(
        bytes calldata netlist,
        bytes calldata encoded,
        address[] calldata parts
    ) external pure returns (Compiled memory compiled) {
        Plan memory made = abi.decode(encoded, (Plan));
        uint256 unit = (parts.length + 1) % made.units.length;
        Graph memory graph = Graphs.read(netlist, made, unit);
        bytes memory code =
            unit == 0
                ? _program(graph, _calls(made, parts, graph.imageSize))
                : bytes.concat(Gates.compile(graph), _return(32 * made.units[unit].count));
        return Compiled(code, unit == 0, uint16(graph.nState), uint16(made.gateCount));
    }

    function _program(Graph memory graph, bytes memory calls) private pure returns (bytes memory) {
        // First, since compiling the gates uses up the counts that say which sources are read.
        bytes memory unpack = Packing.unpack(graph, calls.length != 0);
        bytes memory pack = Packing.pack(graph);
        bytes memory gates = Gates.compile(graph);

        bytes memory lanesIn = abi.encodePacked(
            Emit.push(32 * (graph.nIn + graph.nState)),
            Op.PUSH1,
            uint8(1),
            Emit.push(graph.sources),
            Op.CALLDATACOPY
        );
        uint256 gatesAt = HEAD_BYTES + unpack.length;
        uint256 lanesInAt = gatesAt + 1 + calls.length + gates.length + JUMP_BYTES + pack.length;
        uint256 lanesOutAt = lanesInAt + 1 + lanesIn.length + JUMP_BYTES;

        // The stack holds one word until the gates have run: whether the call is for 256 ticks.
        return
            bytes.concat(
                abi.encodePacked(Op.CALLDATASIZE, Op.PUSH1, uint8(1), Op.AND, Op.DUP1, _jump(Op.JUMPI, lanesInAt)),
                unpack,
                abi.encodePacked(Op.JUMPDEST, calls),
                gates,
                _jump(Op.JUMPI, lanesOutAt),
                pack,
                abi.encodePacked(Op.JUMPDEST, lanesIn, _jump(Op.JUMP, gatesAt), Op.JUMPDEST, _return(graph.sources))
            );
    }

    /// @dev A part can fail only for lack of gas. The program then halts, by a jump to 0, which is no JUMPDEST:
    /// going on with half an image would let a caller choose the answer through the gas limit.
    function _calls(
        Plan memory made,
        address[] calldata parts,
        uint256 image
    ) private pure returns (bytes memory code) {
        for (uint256 i = parts.length; i != 0; --i) {
            Unit memory unit = made.units[i];
            code = abi.encodePacked(code, Emit.push(32 * unit.count), Emit.push(32 * unit.slot), Emit.push(image));
            code = abi.encodePacked(code, Op.PUSH0, Op.PUSH20, parts[i - 1], Op.GAS, Op.STATICCALL);
            code = abi.encodePacked(code, Op.ISZERO, Op.PUSH0, Op.JUMPI);
        }
    }

    function _return(uint256 size) private pure returns (bytes memory) {
        return abi.encodePacked(Emit.push(size), Op.PUSH0, Op.RETURN);
    }

    function _jump(uint8 opcode, uint256 to) private pure returns (bytes4) {
        return bytes4(abi.encodePacked(Op.PUSH2, uint16(to), opcode));
    }
}
