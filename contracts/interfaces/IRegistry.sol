// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {IProcessor} from "./IProcessor.sol";

/// @notice A stored tablet: its sizes, and the contract that holds its compiled code.
struct Tablet {
    address program;
    uint16 nIn;
    uint16 nOut;
    uint16 nState;
    uint16 gateCount;
}

/// @notice Why a netlist is refused. `offset` is where the record starts in the netlist.
interface INetlistErrors {
    error UnknownOpcode(uint256 offset);
    error RefNotFlattened(uint256 offset);
    error TruncatedRecord(uint256 offset);
    error SignalNotAvailable(uint256 offset);
    error TooManyGates(uint256 most);
    error TooManyInputs(uint256 most);
    error OutputCountOutOfRange(uint256 most);
}

/// @notice Why the encoding of a trace is refused.
interface ITraceErrors {
    error TickCountOutOfRange(uint256 most);
    error WrongTraceLength(uint256 expected);
    error PaddingNotZero();
}

/// @title The tablet registry
/// @notice A TAP-02 processor that compiles each netlist to straight-line code. It has no owner and charges nothing.
/// @dev `tapeout` returns the same id for the same tablet. For a tablet too large for one transaction it stores what
/// fits and returns 0; anyone goes on by calling it again with the same arguments. Until then the tablet has no id.
interface IRegistry is IProcessor, INetlistErrors, ITraceErrors {
    event TabletStored(uint256 indexed id, bytes32 indexed tablet);
    event TabletPartlyStored(bytes32 indexed tablet);

    error WrongPinCount(uint256 nState, uint256 nIn);

    /// @notice The id of the tablet with this hash, or 0. The hash is `keccak256(abi.encodePacked(nIn, nOut, netlist))`,
    /// with both counts as `uint32`.
    function idOf(bytes32 tablet) external view returns (uint256);

    /// @notice A tablet's sizes and compiled code.
    function describe(uint256 id) external view returns (Tablet memory);

    /// @notice Evaluates 256 independent ticks. Each word is one pin, and each bit position is one tick.
    function stepLanes(
        uint256 id,
        uint256[] calldata state,
        uint256[] calldata inputs
    ) external view returns (uint256[] memory newState, uint256[] memory outputs);

    /// @notice The most ticks that a trace of this tablet may have.
    function maxTicks(uint256 id) external view returns (uint256);

    /// @notice Replays a session from the zero state. It shows that the actions follow from the observations, not that
    /// the observations were true.
    /// @param trace Pages with their outputs, as in a claim. Any other encoding reverts.
    /// @return valid Whether every tick is right.
    /// @return firstWrongTick The first tick that is not, or `ticks`.
    /// @return traceHash The hash that verdicts sign.
    function checkTrace(
        uint256 id,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bool valid, uint256 firstWrongTick, bytes32 traceHash);
}
