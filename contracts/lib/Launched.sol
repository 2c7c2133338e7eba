// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

/// @title A contract whose address can be recomputed from its creation code
/// @dev The address proves which creation code ran. Comparing deployed code would not: the same code can be deployed by
/// another constructor, which writes its author some credit first.
abstract contract Launched {
    /// @notice The CREATE2 proxy that created this contract. It has no rights here.
    address public immutable launcher = msg.sender;
}
