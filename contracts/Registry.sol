// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Arrays} from "@openzeppelin/contracts/utils/Arrays.sol";
import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Compiled, Compiler} from "./Compiler.sol";
import {IProcessor} from "./interfaces/IProcessor.sol";
import {EndingPins, IRegistry, NO_PIN, Tablet} from "./interfaces/IRegistry.sol";
import {CodeStore} from "./lib/CodeStore.sol";
import {Launched} from "./lib/Launched.sol";
import {Pages} from "./lib/Pages.sol";
import {Programs} from "./lib/Programs.sol";
import {ProgramStore} from "./ProgramStore.sol";

/// @title The tablet registry
contract Registry is IRegistry, Launched {
    /// @dev What an id stands for. The two addresses are of first pieces: see `CodeStore`.
    struct Record {
        address netlist;
        uint16 nIn;
        uint16 nOut;
        uint16 nState;
        uint16 gateCount;
        /// @dev It is its tablet's first id, from which the address of the program follows.
        bool isFirst;
        bytes32 tablet;
        address description;
    }

    /// @dev A tablet's first id. The sizes are repeated here so that opening a job reads one slot.
    struct First {
        uint48 id;
        uint16 nIn;
        uint16 nOut;
        uint16 nState;
        uint16 gateCount;
    }

    /// @dev How far the compiling of a large tablet has come.
    struct Build {
        address plan;
        address[] parts;
    }

    /// @dev With the largest netlist, it stays within a transaction pool's 128 KiB.
    uint256 private constant MAX_DESCRIPTION_BYTES = 64 * 1024;
    bytes32 private constant NO_DESCRIPTION = keccak256("");

    ProgramStore private immutable _programs = new ProgramStore();
    Compiler private immutable _compiler = new Compiler();

    mapping(uint256 id => Record) private _records;
    mapping(bytes32 tablet => First) private _first;
    /// @dev It leaves out a first id without a description.
    mapping(bytes32 tablet => mapping(bytes32 descriptionHash => uint256 id)) private _described;
    mapping(bytes32 tablet => mapping(address publisher => bytes32 descriptionHash)) private _published;
    mapping(bytes32 tablet => uint256[]) private _laterIds;
    mapping(bytes32 tablet => Build) private _builds;
    uint48 private _lastId;

    /// @inheritdoc IProcessor
    function tapeout(bytes calldata bytes_, uint32 nIn, uint32 nOut) external returns (uint256 id) {
        id = idOf(_hash(bytes_, nIn, nOut));
        if (id == 0) id = _store(bytes_, nIn, nOut, bytes_[:0]);
    }

    /// @inheritdoc IRegistry
    function publish(
        bytes calldata bytes_,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) external returns (uint256 id) {
        if (description.length != 0) _published[_hash(bytes_, nIn, nOut)][msg.sender] = keccak256(description);
        return _store(bytes_, nIn, nOut, description);
    }

    /// @inheritdoc IRegistry
    function publishStep(
        bytes calldata bytes_,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) public returns (uint256 id) {
        require(description.length <= MAX_DESCRIPTION_BYTES, DescriptionTooLong(MAX_DESCRIPTION_BYTES));
        (bytes32 tablet, bytes32 descriptionHash) = (_hash(bytes_, nIn, nOut), keccak256(description));
        id = idWithDescription(tablet, descriptionHash);
        if (id != 0) return id;

        uint256 first = idOf(tablet);
        id = first == 0 ? _stepOfFirst(tablet, bytes_, nIn, nOut, description) : _stepOfAnother(first, description);
        if (id == 0) emit TabletPartlyStored(tablet);
        else {
            if (first != 0 || description.length != 0) _described[tablet][descriptionHash] = id;
            emit TabletStored(id, tablet);
        }
    }

    /// @inheritdoc IProcessor
    function step(
        uint256 id,
        bytes calldata state,
        bytes calldata inputs
    ) external view returns (bytes memory, bytes memory) {
        bytes memory answer = Programs.step(CodeStore.createdBy(address(_programs), id), state, inputs);
        // Only a first id has a program of its own, and trying it spares most calls a cold read of storage.
        if (answer.length == 0) answer = Programs.step(describe(id).program, state, inputs);
        assembly ("memory-safe") {
            return(add(answer, 32), mload(answer)) // The program has encoded it already.
        }
    }

    /// @inheritdoc IProcessor
    function eval(uint256 id, bytes calldata inputs) external view returns (bytes memory outputs) {
        Tablet memory tablet = describe(id);
        require(tablet.nState == 0, "has latch: use step");
        (, outputs) = abi.decode(Programs.step(tablet.program, inputs[:0], inputs), (bytes, bytes));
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
        (firstWrongTick, traceHash) = Pages.check(describe(id), ticks, trace);
        valid = firstWrongTick == ticks;
    }

    /// @inheritdoc IRegistry
    function checkSession(
        uint256 id,
        EndingPins calldata pins,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bytes32 traceHash, uint8 pay, bool aborted) {
        Tablet memory tablet = describe(id);
        require(pins.finish < tablet.nOut && pins.abort < tablet.nOut && pins.payHigh < tablet.nOut, PinOutOfRange());
        require(pins.payLow < tablet.nOut || pins.payLow == NO_PIN, PinOutOfRange());
        return Pages.admit(tablet, pins, ticks, trace, true);
    }

    /// @inheritdoc IProcessor
    function circuitInfo(uint256 id) external view returns (uint32 nIn, uint32 nOut, uint32 nState, uint32 gateCount) {
        Record storage record = _record(id);
        return (record.nIn, record.nOut, record.nState, record.gateCount);
    }

    /// @inheritdoc IProcessor
    function netlist(uint256 id) external view returns (bytes memory) {
        return CodeStore.readPieces(_record(id).netlist);
    }

    /// @inheritdoc IRegistry
    function descriptionOf(uint256 id) external view returns (bytes memory) {
        return CodeStore.readPieces(_record(id).description);
    }

    /// @inheritdoc IRegistry
    function hashOf(uint256 id) external view returns (bytes32) {
        return _record(id).tablet;
    }

    /// @inheritdoc IProcessor
    function nextId() external view returns (uint256) {
        return uint256(_lastId) + 1;
    }

    /// @inheritdoc IRegistry
    function maxTicks(uint256 id) external view returns (uint256) {
        return Pages.maxTicks(describe(id));
    }

    /// @inheritdoc IRegistry
    function find(bytes32 tablet) external view returns (uint256, Tablet memory) {
        First storage first = _first[tablet];
        address program = _program(first.id);
        return (first.id, Tablet(program, first.nIn, first.nOut, first.nState, first.gateCount));
    }

    /// @inheritdoc IRegistry
    function publishedBy(bytes32 tablet, address publisher) external view returns (uint256) {
        return _described[tablet][_published[tablet][publisher]];
    }

    /// @inheritdoc IRegistry
    function idInOrder(bytes32 tablet, uint256 index) external view returns (uint256) {
        if (index == 0) return idOf(tablet);
        return index > _laterIds[tablet].length ? 0 : _laterIds[tablet][index - 1];
    }

    /// @inheritdoc IRegistry
    function idOf(bytes32 tablet) public view returns (uint256) {
        return _first[tablet].id;
    }

    /// @inheritdoc IRegistry
    function idWithDescription(bytes32 tablet, bytes32 descriptionHash) public view returns (uint256) {
        uint256 first = idOf(tablet);
        if (first == 0) return 0;
        if (descriptionHash == NO_DESCRIPTION && _records[first].description == address(0)) return first;
        return _described[tablet][descriptionHash];
    }

    /// @inheritdoc IRegistry
    function describe(uint256 id) public view returns (Tablet memory) {
        Record storage record = _record(id);
        address program = _program(record.isFirst ? id : idOf(record.tablet));
        return Tablet(program, record.nIn, record.nOut, record.nState, record.gateCount);
    }

    /// @dev Takes one step, whose failure is the call's, and then more for as long as the gas is likely to last. It knows
    /// no prices: it goes by its dearest step so far, and if that misleads it, the steps before the failed one stand.
    function _store(
        bytes calldata bytes_,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) private returns (uint256 id) {
        (uint256 before, uint256 dearest) = (gasleft(), 0);
        id = publishStep(bytes_, nIn, nOut, description);
        while (id == 0) {
            (dearest, before) = (Math.max(dearest, Math.saturatingSub(before, gasleft())), gasleft());
            if (before < dearest + dearest / 8) break;
            try this.publishStep(bytes_, nIn, nOut, description) returns (uint256 stored) {
                id = stored;
            } catch {
                break;
            }
        }
    }

    /// @dev The plan comes first, so nothing is stored for a bad netlist. The program comes last, so a tablet that has
    /// an id has all its parts.
    function _stepOfFirst(
        bytes32 tablet,
        bytes calldata bytes_,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) private returns (uint256 id) {
        Build storage build = _builds[tablet];
        bytes memory plan;
        bool small;
        if (build.plan != address(0)) plan = CodeStore.readData(build.plan);
        else {
            (plan, small) = _compiler.plan(bytes_, nIn, nOut);
            if (!small) {
                (build.plan, ) = CodeStore.put(CodeStore.asData(plan));
                return 0;
            }
        }

        (address descriptionAt, bool deployed) = CodeStore.putPiece(description);
        if (deployed) return 0;
        address netlistAt;
        (netlistAt, deployed) = CodeStore.putPiece(bytes_);
        if (deployed && !small) return 0;

        Compiled memory compiled = _compiler.compile(bytes_, plan, build.parts);
        if (!compiled.isProgram) {
            (address part, ) = CodeStore.put(compiled.code);
            build.parts.push(part);
            return 0;
        }

        id = _newId(CodeStore.creationCode(compiled.code));
        First memory first = First(uint48(id), uint16(nIn), uint16(nOut), compiled.nState, compiled.gateCount);
        _first[tablet] = first;
        _records[id] = Record(
            netlistAt,
            first.nIn,
            first.nOut,
            first.nState,
            first.gateCount,
            true,
            tablet,
            descriptionAt
        );
    }

    /// @dev Gives a stored tablet another id, which shares everything but the description.
    function _stepOfAnother(uint256 first, bytes calldata description) private returns (uint256 id) {
        (address descriptionAt, bool deployed) = CodeStore.putPiece(description);
        if (deployed) return 0;
        Record memory record = _records[first];
        (record.isFirst, record.description) = (false, descriptionAt);
        id = _newId("");
        _records[id] = record;
        _laterIds[record.tablet].push(id);
    }

    /// @dev Creation fails without reverting when it runs out of gas, and some chains derive its address in another way.
    function _newId(bytes memory creationCode) private returns (uint256 id) {
        id = ++_lastId;
        require(_programs.deploy(creationCode) == _program(id), Errors.FailedDeployment());
    }

    function _program(uint256 id) private view returns (address) {
        return CodeStore.createdBy(address(_programs), id);
    }

    function _record(uint256 id) private view returns (Record storage record) {
        record = _records[id];
        require(record.netlist != address(0), "no circuit");
    }

    function _hash(bytes calldata bytes_, uint32 nIn, uint32 nOut) private pure returns (bytes32) {
        return keccak256(abi.encodePacked(nIn, nOut, bytes_));
    }
}
