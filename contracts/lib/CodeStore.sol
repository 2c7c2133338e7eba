// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Create2} from "@openzeppelin/contracts/utils/Create2.sol";
import "./Opcodes.sol" as Op;

/// @notice What one call may still deploy.
struct Budget {
    uint256 gasAtStart;
    /// @dev Something was deployed in this call, so it has made progress.
    bool used;
    /// @dev Something was left for a later call.
    bool exhausted;
}

/// @title Deploys code at an address that depends only on the code
/// @dev What exists is skipped, so work that spans transactions needs no record of how far it has come.
library CodeStore {
    /// @dev The limit on a contract's code (EIP-170).
    uint256 internal constant MAX_CODE_BYTES = 24_576;
    /// @dev The cap of 16,777,216 gas, less room for calldata and for what follows the last deployment.
    uint256 private constant GAS_PER_CALL = 15_000_000;
    uint256 private constant GAS_PER_BYTE = 202;
    uint256 private constant GAS_PER_CONTRACT = 150_000;

    /// @notice The address of `runtime`, which is deployed now unless it exists or the budget has run out.
    function put(Budget memory budget, bytes memory runtime) internal returns (address location) {
        bytes memory creation = creationCode(runtime);
        location = Create2.computeAddress(0, keccak256(creation));
        if (location.code.length == 0 && admits(budget, runtime.length)) Create2.deploy(0, 0, creation);
    }

    /// @notice Whether a contract of `size` bytes is deployed in this call. The first one always is.
    function admits(Budget memory budget, uint256 size) internal view returns (bool admitted) {
        admitted = affords(budget, GAS_PER_BYTE * size + GAS_PER_CONTRACT);
        budget.used = true;
    }

    /// @notice Whether this call goes on to work that costs `cost`. Once it does not, it does no more.
    /// @dev It goes by the gas spent, not the gas left, so the outcome does not depend on the sender's gas limit.
    function affords(Budget memory budget, uint256 cost) internal view returns (bool) {
        if (budget.used && budget.gasAtStart - gasleft() + cost > GAS_PER_CALL) budget.exhausted = true;
        return !budget.exhausted;
    }

    /// @notice Code that holds `data` behind a STOP, so that calling it does nothing.
    function asData(bytes memory data) internal pure returns (bytes memory) {
        return abi.encodePacked(Op.STOP, data);
    }

    /// @notice What `asData` was given for the contract at `location`, which must exist.
    function readData(address location) internal view returns (bytes memory data) {
        data = location.code;
        assembly ("memory-safe") {
            mstore(add(data, 1), sub(mload(data), 1)) // A new length, one byte on, drops the STOP without a copy.
            data := add(data, 1)
        }
    }

    /// @notice Creation code that returns `runtime`, which follows its ten bytes.
    function creationCode(bytes memory runtime) internal pure returns (bytes memory) {
        bytes memory size = abi.encodePacked(Op.PUSH2, uint16(runtime.length), Op.DUP1);
        bytes memory copy = abi.encodePacked(Op.PUSH1, uint8(10), Op.PUSH0, Op.CODECOPY);
        return abi.encodePacked(size, copy, Op.PUSH0, Op.RETURN, runtime);
    }
}
