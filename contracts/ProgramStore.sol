// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

/// @title Creates one contract for each id that the registry gives out, and nothing else
/// @dev An id is therefore its nonce, and the address of a program takes one hash and no read of storage.
contract ProgramStore {
    error NotRegistry();

    address private immutable _registry = msg.sender;

    /// @return created Zero if it failed.
    // solhint-disable-next-line gas-calldata-parameters
    function deploy(bytes memory creationCode) external returns (address created) {
        require(msg.sender == _registry, NotRegistry());
        assembly ("memory-safe") {
            created := create(0, add(creationCode, 32), mload(creationCode))
        }
    }
}
