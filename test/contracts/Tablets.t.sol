// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {EndingPins, IRegistry, ITraceErrors, NO_PIN} from "../../contracts/interfaces/IRegistry.sol";
import {Tablets} from "../../contracts/Tablets.sol";
import {TabletUser} from "./mocks/TabletUser.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {ABORT, FINISH, PAY_FULL, PAY_PARTIAL, Trace, Traces} from "./support/Traces.sol";
import {vm} from "./support/Vm.sol";

/// @notice The library for other contracts.
contract TabletsTest is Fixture {
    using Circuits for Circuit;
    using Traces for Trace;

    TabletUser private _user;
    Tablets.EndingPins private _pins;

    function setUp() public override {
        super.setUp();
        _user = new TabletUser(address(registry), tabletId);
        uint16 pin = uint16(circuit.nOut - 4);
        _pins = Tablets.EndingPins(pin, pin + 1, pin + 2, pin + 3);
    }

    function testFuzz_step_anySmallCircuit_agreesWithTheReference(
        uint256 seed,
        bytes32 state,
        bytes32 inputs
    ) external {
        _assertSteps(Circuits.any(Random(seed)), state, inputs);
    }

    function test_programOf_256PinsOfEachKind_isTakenAndNoMore() external {
        _assertSteps(_wide(256, 256, 256), keccak256("state"), keccak256("inputs"));
        Circuit[3] memory wider = [_wide(257, 1, 1), _wide(1, 257, 0), _wide(1, 1, 257)];
        for (uint256 i; i < 3; ++i) {
            uint256 id = wider[i].store(registry);
            vm.expectRevert(Tablets.TooManyPins.selector);
            this.programOf(id);
            address program = registry.describe(id).program;
            if (i != 0) vm.expectRevert(Tablets.StepFailed.selector);
            this.step(program);
        }
    }

    function test_step_noProgramOrTooLittleGas_reverts() external {
        vm.expectRevert(Tablets.StepFailed.selector);
        this.step(stranger);
        address program = registry.describe(tabletId).program;
        // It reverts with what would pass for an answer.
        vm.etch(program, hex"6080602052_60c05ffd");
        vm.expectRevert(Tablets.StepFailed.selector);
        this.step(program);
    }

    function testFuzz_pin_anyNumber_isThatBitOfTheVector(uint8 number, uint8 other) external view {
        bytes memory vector = new bytes(32);
        vector[number / 8] = bytes1(uint8(1 << (number % 8)));
        vm.assertEq(Tablets.pin(number), bytes32(vector));
        vm.assertEq(Tablets.isSet(bytes32(vector), other), other == number);
        vm.assertEq(Tablets.isSet(bytes32(vector), _pins.abort), number == _pins.abort);
    }

    /// @dev The fixture's circuit copies its first four inputs to its ending pins.
    function test_endingOfAndCheckSession_everyEnding_agreeWithTheEscrowsRules() external {
        for (uint256 last; last < 16; ++last) {
            Trace memory trace = _session(3, last);
            bytes memory proof = trace.asProof();
            (, bytes32 outputs) = _user.step(0, bytes32(last << 248));
            uint256 pay = (last & PAY_FULL != 0 ? 2 : 0) + (last & PAY_PARTIAL != 0 ? 1 : 0);
            if (last & (FINISH | ABORT) == 0) _assertEnding(outputs, Tablets.Ending.Running, 0);
            else if (last & (FINISH | ABORT) == FINISH | ABORT || pay == 3) {
                vm.expectRevert(Tablets.BadEnding.selector);
                this.endingOf(outputs);
            } else {
                Tablets.Ending right = last & ABORT != 0 ? Tablets.Ending.Aborted : Tablets.Ending.Finished;
                if (right == Tablets.Ending.Aborted) pay = 0;
                _assertEnding(outputs, right, pay);
                (Tablets.Ending ending, uint8 earned, bytes32 hash) = _user.checkSession(_pins, 3, proof);
                vm.assertEq(abi.encode(ending, earned, hash), abi.encode(right, pay, trace.hash()));
                continue;
            }
            vm.expectRevert(Tablets.BadEnding.selector);
            _user.checkSession(_pins, 3, proof);
        }
    }

    function test_endingOfAndCheckSession_onePayPin_payInFull() external {
        _pins.payLow = Tablets.NO_PIN;
        _assertEnding(~Tablets.pin(uint8(_pins.abort)), Tablets.Ending.Finished, 2);
        (, uint8 pay, ) = _user.checkSession(_pins, 3, _session(3, FINISH | PAY_FULL | PAY_PARTIAL).asProof());
        vm.assertEq(pay, 2);
    }

    function test_checkSession_wrongTick_reverts() external {
        bytes memory proof = _honest().flip(1, circuit.nIn).asProof();
        vm.expectRevert(abi.encodeWithSelector(ITraceErrors.WrongTick.selector, 1));
        _user.checkSession(_pins, 3, proof);
    }

    function test_checkSession_pinPastTheOutputs_reverts() external {
        (uint16 past, bytes memory proof) = (uint16(circuit.nOut), _honest().asProof());
        EndingPins[5] memory pins = [
            EndingPins(past, 1, 2, 3),
            EndingPins(0, past, 2, 3),
            EndingPins(0, 1, past, 3),
            EndingPins(0, 1, 2, past),
            EndingPins(0, 1, NO_PIN, 3)
        ];
        for (uint256 i; i < pins.length; ++i) {
            vm.expectRevert(IRegistry.PinOutOfRange.selector);
            registry.checkSession(tabletId, pins[i], 3, proof);
        }
    }

    function programOf(uint256 id) external view returns (address) {
        return Tablets.programOf(address(registry), id);
    }

    function step(address program) external view returns (bytes32, bytes32) {
        return Tablets.step(program, 0, 0);
    }

    function endingOf(bytes32 outputs) external view returns (Tablets.Ending, uint8) {
        return Tablets.endingOf(outputs, _pins);
    }

    function _assertSteps(Circuit memory chosen, bytes32 state, bytes32 inputs) private {
        TabletUser user = new TabletUser(address(registry), chosen.store(registry));
        (bytes32 newState, bytes32 outputs) = user.step(state, inputs);
        (bytes memory rightState, bytes memory rightOutputs) = chosen.stepVectors(
            abi.encode(state),
            abi.encode(inputs)
        );
        vm.assertEq(abi.encode(newState, outputs), abi.encode(bytes32(rightState), bytes32(rightOutputs)));
    }

    function _assertEnding(bytes32 outputs, Tablets.Ending right, uint256 pay) private view {
        (Tablets.Ending ending, uint8 earned) = Tablets.endingOf(outputs, _pins);
        vm.assertEq(abi.encode(ending, earned), abi.encode(right, pay));
    }

    function _wide(uint256 nIn, uint256 nOut, uint256 nState) private pure returns (Circuit memory wide) {
        wide = Circuits.generate(Random(0), Circuits.Shape(nIn, nOut, nState + nOut, 0, 600));
        for (uint256 i; i < nState; ++i) wide.set(i, 2 + nIn + nState + (i % nOut), type(uint256).max);
    }
}
