// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Tablet} from "../../../contracts/interfaces/IRegistry.sol";
import {StoredTerms} from "../../../contracts/lib/TermsStore.sol";

/// @notice Runs the libraries' assembly over memory that is full of `dirt`, as it may be after any earlier code.
/// @dev Suites import only this, since the libraries do not compile with their settings.
interface IDirtyLibraries {
    function writeAndRead(
        bytes32 dirt,
        StoredTerms calldata stored,
        uint256 nonce
    ) external returns (StoredTerms memory);

    function step(
        bytes32 dirt,
        address program,
        bytes calldata state,
        bytes calldata inputs
    ) external view returns (bytes memory);

    function check(
        bytes32 dirt,
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (uint256 firstWrongTick, bytes32 traceHash);

    /// @dev The tablet's last four outputs end its sessions.
    function prove(
        bytes32 dirt,
        Tablet memory tablet,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bytes32 traceHash);
}
