// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Arrays} from "@openzeppelin/contracts/utils/Arrays.sol";
import {Create3} from "@openzeppelin/contracts/utils/Create3.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IProcessor} from "./interfaces/IProcessor.sol";
import {IRegistry, Tablet} from "./interfaces/IRegistry.sol";
import {Budget, CodeStore} from "./lib/CodeStore.sol";
import {Compiler} from "./lib/Compiler.sol";
import {Graph, Graphs} from "./lib/Graph.sol";
import {Launched} from "./lib/Launched.sol";
import {Page, Pages} from "./lib/Pages.sol";
import {Programs} from "./lib/Programs.sol";

/// @title The tablet registry
contract Registry is IRegistry, Launched {
    using CodeStore for Budget;
    using Pages for Page;

    /// @dev The netlist is the code of `head` and then `tail`, each behind a STOP. Only a long one has a tail.
    struct Record {
        address head;
        uint16 nIn;
        uint16 nOut;
        uint16 nState;
        uint16 gateCount;
        address tail;
    }

    /// @inheritdoc IRegistry
    mapping(bytes32 tablet => uint256) public idOf;
    mapping(uint256 id => Record) private _records;
    uint256 private _lastId;

    /// @inheritdoc IProcessor
    function tapeout(bytes calldata bytes_, uint32 nIn, uint32 nOut) external returns (uint256 id) {
        Budget memory budget = Budget({gasAtStart: gasleft(), used: false, exhausted: false});
        bytes32 tablet = keccak256(abi.encodePacked(nIn, nOut, bytes_));
        if (idOf[tablet] != 0) return idOf[tablet];

        Graph memory graph = Graphs.read(bytes_, nIn, nOut);
        uint256 split = Math.min(bytes_.length, CodeStore.MAX_CODE_BYTES - 1);
        address head = budget.put(CodeStore.asData(bytes_[:split]));
        address tail = split < bytes_.length ? budget.put(CodeStore.asData(bytes_[split:])) : address(0);
        bytes memory program = Compiler.compile(graph, budget);
        // The program comes last, so a tablet that has an id has all its parts.
        if (!budget.admits(program.length)) {
            emit TabletPartlyStored(tablet);
            return 0;
        }

        id = ++_lastId;
        idOf[tablet] = id;
        _records[id] = Record(head, uint16(nIn), uint16(nOut), uint16(graph.nState), uint16(graph.gateCount), tail);
        Create3.deploy(0, bytes32(id), CodeStore.creationCode(program));
        emit TabletStored(id, tablet);
    }

    /// @inheritdoc IProcessor
    function step(
        uint256 id,
        bytes calldata state,
        bytes calldata inputs
    ) external view returns (bytes memory, bytes memory) {
        bytes memory answer = Programs.step(_program(id), state, inputs);
        if (answer.length == 0) revert("no circuit");
        assembly ("memory-safe") {
            return(add(answer, 32), mload(answer)) // The program has encoded it already.
        }
    }

    /// @inheritdoc IProcessor
    function eval(uint256 id, bytes calldata inputs) external view returns (bytes memory outputs) {
        require(_record(id).nState == 0, "has latch: use step");
        (, outputs) = abi.decode(Programs.step(_program(id), inputs[:0], inputs), (bytes, bytes));
    }

    /// @inheritdoc IRegistry
    function stepLanes(
        uint256 id,
        uint256[] calldata state,
        uint256[] calldata inputs
    ) external view returns (uint256[] memory newState, uint256[] memory outputs) {
        Tablet memory tablet = describe(id);
        require(state.length == tablet.nState && inputs.length == tablet.nIn, WrongPinCount(tablet.nState, tablet.nIn));
        uint256[] memory words = new uint256[](state.length + Math.max(inputs.length, tablet.nOut));
        uint256 start;
        assembly ("memory-safe") {
            start := add(words, 32)
            calldatacopy(start, inputs.offset, shl(5, inputs.length))
            calldatacopy(add(start, shl(5, inputs.length)), state.offset, shl(5, state.length))
        }
        uint256 results = state.length + tablet.nOut;
        Programs.stepLanes(tablet.program, start, inputs.length + state.length, results);
        return (Arrays.slice(words, 0, state.length), Arrays.slice(words, state.length, results));
    }

    /// @inheritdoc IRegistry
    function checkTrace(
        uint256 id,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bool valid, uint256 firstWrongTick, bytes32 traceHash) {
        Page memory page = Pages.first(describe(id), ticks, trace, true);
        firstWrongTick = ticks;
        do {
            uint256 wrong = page.wrongTicks();
            if (wrong != 0) firstWrongTick = Math.min(firstWrongTick, page.firstTick(wrong));
        } while (page.next(trace));
        return (firstWrongTick == ticks, firstWrongTick, page.traceHash());
    }

    /// @inheritdoc IProcessor
    function circuitInfo(uint256 id) external view returns (uint32 nIn, uint32 nOut, uint32 nState, uint32 gateCount) {
        Record storage record = _record(id);
        return (record.nIn, record.nOut, record.nState, record.gateCount);
    }

    /// @inheritdoc IProcessor
    function netlist(uint256 id) external view returns (bytes memory bytes_) {
        Record storage record = _record(id);
        bytes_ = CodeStore.readData(record.head);
        if (record.tail != address(0)) bytes_ = bytes.concat(bytes_, CodeStore.readData(record.tail));
    }

    /// @inheritdoc IProcessor
    function nextId() external view returns (uint256) {
        return _lastId + 1;
    }

    /// @inheritdoc IRegistry
    function maxTicks(uint256 id) external view returns (uint256) {
        return Pages.maxTicks(describe(id));
    }

    /// @inheritdoc IRegistry
    function describe(uint256 id) public view returns (Tablet memory) {
        Record storage record = _record(id);
        return Tablet(_program(id), record.nIn, record.nOut, record.nState, record.gateCount);
    }

    function _record(uint256 id) private view returns (Record storage record) {
        record = _records[id];
        require(record.head != address(0), "no circuit");
    }

    /// @dev The address follows from the id, which spares `step` a cold read of storage.
    function _program(uint256 id) private view returns (address) {
        return Create3.computeAddress(bytes32(id));
    }
}
