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

/// @dev The `payLow` pin of a tablet with a single pay pin, which then means full pay.
uint16 constant NO_PIN = type(uint16).max;

/// @notice The outputs that end a session, and those that say what it earns.
struct EndingPins {
    uint16 finish;
    uint16 abort;
    uint16 payHigh;
    uint16 payLow;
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

/// @notice Why a trace is refused.
interface ITraceErrors {
    error TickCountOutOfRange(uint256 most);
    error WrongTraceLength(uint256 expected);
    error PaddingNotZero();
    error ColumnOutOfRange();
    error WrongTick(uint256 tick);
    error BadEnding();
}

/// @title The tablet registry
/// @notice A TAP-02 processor that compiles each netlist to straight-line code. It has no owner and charges nothing.
/// @dev `tapeout` returns the same id for the same tablet. A large tablet takes several steps, each of which deploys a
/// contract. A call takes as many as its gas allows, and returns 0 unless that was all; anyone goes on by calling again
/// with the same arguments. Until then the tablet has no id. The gas decides only how far a call comes.
interface IRegistry is IProcessor, INetlistErrors, ITraceErrors {
    event TabletStored(uint256 indexed id, bytes32 indexed tablet);
    event TabletPartlyStored(bytes32 indexed tablet);

    error WrongPinCount(uint256 nState, uint256 nIn);
    error DescriptionTooLong(uint256 most);
    error PinOutOfRange();

    /// @notice Like `tapeout`, with a description: the tablet's pin names, legend and rules, which nothing here checks.
    /// An id stands for one netlist and one description for good, so another description, or none, gets another id.
    function publish(
        bytes calldata netlist,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) external returns (uint256 id);

    /// @notice One step of storing a tablet with this description. It returns 0 if there are more.
    function publishStep(
        bytes calldata netlist,
        uint32 nIn,
        uint32 nOut,
        bytes calldata description
    ) external returns (uint256 id);

    /// @notice The first id of the tablet with this hash, or 0. The hash is
    /// `keccak256(abi.encodePacked(nIn, nOut, netlist))`, with both counts as `uint32`.
    function idOf(bytes32 tablet) external view returns (uint256);

    /// @notice Each id of a tablet, oldest first from index 0, and then 0.
    function idInOrder(bytes32 tablet, uint256 index) external view returns (uint256);

    /// @notice `idOf` and `describe` in one call. An id of 0 means that the tablet is not stored.
    function find(bytes32 tablet) external view returns (uint256 id, Tablet memory);

    /// @notice The id of a tablet with the description that has this keccak-256, or 0.
    function idWithDescription(bytes32 tablet, bytes32 descriptionHash) external view returns (uint256);

    /// @notice The id of a tablet with the last description that `publisher` gave it, or 0.
    function publishedBy(bytes32 tablet, address publisher) external view returns (uint256);

    /// @notice The hash of the tablet with this id.
    function hashOf(uint256 id) external view returns (bytes32);

    /// @notice The description that belongs to this id. It may be empty.
    function descriptionOf(uint256 id) external view returns (bytes memory);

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

    /// @notice Checks a session as the escrow checks a proof. It reverts unless every tick is right, and the session
    /// finishes or aborts on its last tick and on no other.
    /// @param trace Pages without their outputs, as in a proof.
    /// @return traceHash The hash that verdicts sign.
    /// @return pay The last tick's pay pins, from 0 to 3, also if it aborts.
    function checkSession(
        uint256 id,
        EndingPins calldata pins,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bytes32 traceHash, uint8 pay, bool aborted);
}
