// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// @title A TAP-02 processor
/// @notice Stores NAND/LATCH netlists and evaluates them. Ids start at 1; an unknown id reverts with "no circuit".
/// @dev Bit `i` of a vector is bit `i % 8` of byte `i / 8`. Missing bytes read as zero and extra bits are ignored.
interface IProcessor {
    /// @notice Stores a netlist and returns its id.
    function tapeout(bytes calldata netlist, uint32 nIn, uint32 nOut) external returns (uint256 id);

    /// @notice The sizes of a circuit. `gateCount` is NAND plus LATCH.
    function circuitInfo(uint256 id) external view returns (uint32 nIn, uint32 nOut, uint32 nState, uint32 gateCount);

    /// @notice The exact bytes that were stored.
    function netlist(uint256 id) external view returns (bytes memory);

    /// @notice Evaluates one tick.
    function step(
        uint256 id,
        bytes calldata state,
        bytes calldata inputs
    ) external view returns (bytes memory newState, bytes memory outputs);

    /// @notice Evaluates a circuit that has no state. Reverts with "has latch: use step" if it has.
    function eval(uint256 id, bytes calldata inputs) external view returns (bytes memory outputs);

    /// @notice The id that the next circuit gets. Other processors return the last one used, so do not rely on it.
    function nextId() external view returns (uint256);
}
