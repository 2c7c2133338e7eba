// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Anchors} from "./Anchors.sol";
import {Escrow} from "./Escrow.sol";
import {Registry} from "./Registry.sol";

/// @title Deploys the three contracts in one transaction, and has no further part in them
/// @dev It uses CREATE2 so that each address proves which creation code ran. Comparing deployed code would not: the
/// same code can be deployed by another constructor, which writes its author some credit first.
contract Launcher {
    constructor() {
        new Escrow{salt: 0}(new Registry{salt: 0}());
        new Anchors{salt: 0}();
    }
}
