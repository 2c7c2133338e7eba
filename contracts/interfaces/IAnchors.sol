// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// @notice A commitment to a session's log.
struct Anchor {
    bytes32 tablet;
    bytes32 head;
    /// @dev Never zero in a stored anchor.
    uint64 length;
    uint64 time;
}

/// @title Session anchors
/// @notice A dated commitment to a log, under its sender's name. The log is not checked, and no funds are involved.
interface IAnchors {
    event Anchored(address indexed sender, bytes32 indexed session, bytes32 tablet, bytes32 head, uint64 length);

    error AlreadyAnchored();
    error EmptyLog();

    /// @notice Stores an anchor under the caller's address and `session`, once.
    function anchor(bytes32 session, bytes32 tablet, bytes32 head, uint64 length) external;

    /// @notice What `sender` anchored for `session`; all zeros if nothing.
    function anchorOf(address sender, bytes32 session) external view returns (Anchor memory);
}
