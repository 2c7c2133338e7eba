// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Anchor, IAnchors} from "./interfaces/IAnchors.sol";

/// @title Session anchors
contract Anchors is IAnchors {
    mapping(address sender => mapping(bytes32 session => Anchor)) private _anchors;

    /// @inheritdoc IAnchors
    function anchor(bytes32 session, bytes32 tablet, bytes32 head, uint64 length) external {
        // A length of zero marks an unused entry, so it could be overwritten.
        require(length != 0, EmptyLog());
        require(_anchors[msg.sender][session].length == 0, AlreadyAnchored());
        _anchors[msg.sender][session] = Anchor(tablet, head, length, uint64(block.timestamp));
        emit Anchored(msg.sender, session, tablet, head, length);
    }

    /// @inheritdoc IAnchors
    function anchorOf(address sender, bytes32 session) external view returns (Anchor memory) {
        return _anchors[sender][session];
    }
}
