// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

/// @title A contract whose address can be recomputed from its creation code
abstract contract Launched {
    /// @notice The contract that created this one. It has no rights here; see `Launcher`.
    address public immutable launcher = msg.sender;
}
