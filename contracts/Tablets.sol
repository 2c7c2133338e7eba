// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// @title Uses a stored tablet from another contract
/// @notice This file imports nothing, so it can be copied. `tablet info --solidity` prints a tablet's pin numbers.
/// @dev A vector of up to 256 pins is a `bytes32` that starts with its TAP-02 bytes. A session starts from state 0.
library Tablets {
    /// @notice The outputs that end a session, and those that say what it earns.
    struct EndingPins {
        uint16 finish;
        uint16 abort;
        uint16 payHigh;
        uint16 payLow;
    }

    enum Ending {
        Running,
        Finished,
        Aborted
    }

    /// @dev The `payLow` pin of a tablet with a single pay pin, which then means full pay.
    uint16 internal constant NO_PIN = type(uint16).max;

    /// @notice The call ran out of gas, or the address is not the program of a tablet whose vectors fit a word.
    error StepFailed();
    error TooManyPins();
    error BadEnding();

    /// @notice The compiled code of a tablet. It never changes, so keep it in an immutable.
    function programOf(address registry, uint256 id) internal view returns (address) {
        (address program, uint16 nIn, uint16 nOut, uint16 nState, ) = ITabletsRegistry(registry).describe(id);
        if (nIn > 256 || nOut > 256 || nState > 256) revert TooManyPins();
        return program;
    }

    /// @notice Evaluates one tick, in one call.
    function step(
        address program,
        bytes32 state,
        bytes32 inputs
    ) internal view returns (bytes32 newState, bytes32 outputs) {
        bool success;
        assembly ("memory-safe") {
            let answer := mload(0x40)
            mstore(0, state)
            mstore(32, inputs)
            success := staticcall(gas(), program, 0, 64, answer, 192)
            // The answer encodes `(bytes newState, bytes outputs)`. The outputs are at 128, or at 96 if there is no state.
            let offset := mload(add(answer, 32))
            success := and(success, and(lt(sub(offset, 96), 33), eq(returndatasize(), add(offset, 64))))
            newState := mul(mload(add(answer, 96)), eq(offset, 128))
            outputs := mload(add(answer, add(and(offset, 0xe0), 32)))
        }
        if (!success) revert StepFailed();
    }

    /// @notice The vector in which only this pin is set. Combine them with `|`.
    function pin(uint8 number) internal pure returns (bytes32) {
        return bytes32(uint256(1) << (number ^ 248));
    }

    function isSet(bytes32 vector, uint256 number) internal pure returns (bool) {
        return (uint256(vector) >> (number ^ 248)) & 1 != 0;
    }

    /// @notice Whether a tick ends its session, and what it earns: 0 nothing, 1 part, 2 all. Only a finish earns.
    /// @dev It reverts for what no job admits: a finish that also aborts, and an ending with both pay pins set.
    function endingOf(bytes32 outputs, EndingPins memory pins) internal pure returns (Ending, uint8 pay) {
        (bool finished, bool aborted) = (isSet(outputs, pins.finish), isSet(outputs, pins.abort));
        if (!finished && !aborted) return (Ending.Running, 0);
        if (finished && aborted) revert BadEnding();
        return _ended(aborted, (isSet(outputs, pins.payHigh) ? 2 : 0) + (isSet(outputs, pins.payLow) ? 1 : 0));
    }

    /// @notice The same for a whole session, encoded as for a proof. It reverts unless every tick is right and the last
    /// ends the session. It shows that the actions follow from the observations, not that the observations were true.
    /// @return ending Never `Running`.
    /// @return pay What it earns.
    /// @return traceHash The hash that verdicts sign.
    function checkSession(
        address registry,
        uint256 id,
        EndingPins memory pins,
        uint256 ticks,
        bytes calldata trace
    ) internal view returns (Ending ending, uint8 pay, bytes32 traceHash) {
        bool aborted;
        (traceHash, pay, aborted) = ITabletsRegistry(registry).checkSession(id, pins, ticks, trace);
        (ending, pay) = _ended(aborted, pay);
    }

    function _ended(bool aborted, uint8 pay) private pure returns (Ending, uint8) {
        if (pay == 3) revert BadEnding();
        return aborted ? (Ending.Aborted, 0) : (Ending.Finished, pay);
    }
}

/// @notice The two functions of the registry that `Tablets` calls.
interface ITabletsRegistry {
    function describe(
        uint256 id
    ) external view returns (address program, uint16 nIn, uint16 nOut, uint16 nState, uint16 gateCount);

    function checkSession(
        uint256 id,
        Tablets.EndingPins calldata pins,
        uint256 ticks,
        bytes calldata trace
    ) external view returns (bytes32 traceHash, uint8 pay, bool aborted);
}
