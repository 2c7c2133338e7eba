// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Tablets} from "../../../contracts/Tablets.sol";

/// @dev Somebody else's contract, which uses one tablet through the library.
contract TabletUser {
    address private immutable _registry;
    uint256 private immutable _id;
    address private immutable _program;

    constructor(address registry, uint256 id) {
        (_registry, _id, _program) = (registry, id, Tablets.programOf(registry, id));
    }

    function step(bytes32 state, bytes32 inputs) external view returns (bytes32, bytes32) {
        return Tablets.step(_program, state, inputs);
    }

    function checkSession(
        Tablets.EndingPins memory pins,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (Tablets.Ending, uint8, bytes32) {
        return Tablets.checkSession(_registry, _id, pins, ticks, trace);
    }
}
