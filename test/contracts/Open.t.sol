// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Errors} from "@openzeppelin/contracts/utils/Errors.sol";
import {IEscrow, Job, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {NO_PIN} from "../../contracts/interfaces/IRegistry.sol";
import {Circuit, Circuits} from "./support/Circuits.sol";
import {Fixture} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {vm} from "./support/Vm.sol";

contract OpenTest is Fixture {
    using Circuits for Circuit;

    function testFuzz_open_anyTerms_keepsThemAndTakesTheAmount(uint256 seed, bool native) external {
        Random memory random = Random(seed);
        Terms memory terms = _termsIn(native ? NATIVE : address(token));
        terms.worker = address(uint160(random.word()));
        terms.judge = address(uint160(random.word()));
        terms.witness = address(uint160(random.word()));
        (terms.brief, terms.salt) = (bytes32(random.word()), bytes32(random.word()));
        (terms.amount, terms.bond) = (uint128(random.word()), uint128(random.word()));
        terms.partialAmount = uint128(random.below(terms.amount));
        terms.deadline = uint40(block.timestamp + 1 + random.below(365 days));
        terms.window = uint32(2 hours + random.below(166 hours));
        bytes32 id = keccak256(abi.encode(terms));

        vm.expectEmit(address(escrow));
        emit IEscrow.Opened(id, client, terms.worker);
        vm.assertEq(_open(terms), id);

        Job memory job = escrow.getJob(id);
        vm.assertEq(job.id, id);
        vm.assertEq(abi.encode(job.terms), abi.encode(terms));
        _assertStatus(id, Status.Open);
        vm.assertEq(_balance(terms.token, address(escrow)), terms.amount);
        vm.assertEq(_balance(terms.token, client), FUNDS - terms.amount);
    }

    /// @dev Otherwise anyone could spend the client's allowance.
    function test_open_notTheClient_reverts() external {
        Terms memory terms = _termsIn(address(token));
        vm.expectRevert(IEscrow.NotClient.selector);
        vm.prank(worker, client);
        escrow.open(terms);
    }

    function test_open_idInUseOrClosed_reverts() external {
        Terms memory terms = _terms();
        bytes32 id = _open(terms);
        _assertRefused(terms, IEscrow.JobExists.selector);
        vm.prank(worker);
        escrow.refund(id);
        _assertRefused(terms, IEscrow.JobExists.selector);
    }

    function test_open_sameBytesWithAnotherOutputCount_reverts() external {
        Circuit memory wider = circuit;
        ++wider.nOut;
        Terms memory terms = _terms();
        terms.tablet = wider.hash();
        _assertRefused(terms, IEscrow.TabletNotStored.selector);
    }

    function test_open_pinOutOfRange_reverts() external {
        for (uint256 i; i < 4; ++i) {
            uint16[4] memory pins = [uint16(0), 1, 2, 3];
            pins[i] = uint16(circuit.nOut);
            _assertRefused(_withPins(pins), IEscrow.BadPins.selector);
            pins[i] = NO_PIN;
            if (i < 3) _assertRefused(_withPins(pins), IEscrow.BadPins.selector);
            else _open(_withPins(pins));
            pins[i] = uint16(circuit.nOut - 1);
            _open(_withPins(pins));
        }
    }

    function test_open_pinNamedTwice_reverts() external {
        for (uint256 i; i < 4; ++i) {
            for (uint16 j; j < i; ++j) {
                uint16[4] memory pins = [uint16(0), 1, 2, 3];
                pins[i] = j;
                _assertRefused(_withPins(pins), IEscrow.BadPins.selector);
            }
        }
        _assertRefused(_withPins([0, 1, 1, NO_PIN]), IEscrow.BadPins.selector);
    }

    function test_open_zeroAmount_reverts() external {
        Terms memory terms = _terms();
        (terms.amount, terms.partialAmount) = (0, 0);
        _assertRefused(terms, IEscrow.BadAmounts.selector);
        terms.amount = 1;
        _open(terms);
    }

    function test_open_partialAboveAmount_reverts() external {
        Terms memory terms = _terms();
        terms.partialAmount = AMOUNT + 1;
        _assertRefused(terms, IEscrow.BadAmounts.selector);
        terms.partialAmount = AMOUNT;
        _open(terms);
    }

    /// @dev A zero judge would match what a failed recovery of a signature gives.
    function test_open_zeroOrSharedParty_reverts() external {
        _assertRefused(_withParties(address(0), judge, witness), IEscrow.BadParties.selector);
        _assertRefused(_withParties(worker, address(0), witness), IEscrow.BadParties.selector);
        _assertRefused(_withParties(worker, worker, witness), IEscrow.BadParties.selector);
        _assertRefused(_withParties(worker, judge, worker), IEscrow.BadParties.selector);
        _assertRefused(_withParties(worker, judge, judge), IEscrow.BadParties.selector);
    }

    function test_open_noWitnessAndTheClientAsJudge_succeeds() external {
        _assertStatus(_open(_withParties(worker, client, address(0))), Status.Open);
    }

    function test_open_deadlineEdges_takesNextSecondToOneYear() external {
        uint256[2] memory edges = [block.timestamp, block.timestamp + 365 days];
        for (uint256 i; i < 6; ++i) {
            Terms memory terms = _terms();
            terms.deadline = uint40(edges[i / 3] + (i % 3) - 1);
            if (i >= 2 && i <= 4) _open(terms);
            else _assertRefused(terms, IEscrow.BadDeadline.selector);
        }
    }

    function test_open_windowEdges_takesTwoHoursToSevenDays() external {
        uint32[3] memory refused = [uint32(1), 2 hours - 1, 7 days + 1];
        uint32[4] memory taken = [uint32(2 hours), 2 hours + 1, 7 days - 1, 7 days];
        for (uint256 i; i < 3; ++i) _assertRefused(_withWindow(refused[i], BOND), IEscrow.BadWindow.selector);
        for (uint256 i; i < 4; ++i) _open(_withWindow(taken[i], BOND));
    }

    function test_open_bondWithoutWindowOrWindowWithoutBond_reverts() external {
        _assertRefused(_withWindow(0, 1), IEscrow.BadBond.selector);
        _assertRefused(_withWindow(2 hours, 0), IEscrow.BadBond.selector);
        _open(_withWindow(0, 0));
    }

    function test_open_wrongValue_reverts() external {
        _assertWrongValue(_terms(), AMOUNT - 1, abi.encodeWithSelector(IEscrow.WrongValue.selector, AMOUNT));
        _assertWrongValue(_terms(), AMOUNT + 1, abi.encodeWithSelector(IEscrow.WrongValue.selector, AMOUNT));
        _assertWrongValue(_termsIn(address(token)), AMOUNT, abi.encodeWithSelector(IEscrow.WrongValue.selector, 0));
    }

    /// @dev Code at the address makes the creation fail, and leaves enough gas for `open` to go on without its terms.
    function test_open_termsCannotBeStored_reverts() external {
        vm.etch(vm.computeCreateAddress(address(escrow), 1), hex"00");
        _assertRefused(_terms(), Errors.FailedDeployment.selector);
    }

    /// @dev As on a chain that derives the address of a creation in another way.
    function test_open_termsLandElsewhere_reverts() external {
        vm.setNonce(address(escrow), 2);
        _assertRefused(_terms(), Errors.FailedDeployment.selector);
    }

    function _assertRefused(Terms memory terms, bytes4 reason) private {
        vm.expectRevert(reason);
        _open(terms);
    }

    function _assertWrongValue(Terms memory terms, uint256 value, bytes memory reason) private {
        vm.expectRevert(reason);
        vm.prank(client);
        escrow.open{value: value}(terms);
    }

    function _withPins(uint16[4] memory pins) private returns (Terms memory terms) {
        terms = _terms();
        (terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin) = (pins[0], pins[1], pins[2], pins[3]);
    }

    function _withParties(address worker_, address judge_, address witness_) private returns (Terms memory terms) {
        terms = _terms();
        (terms.worker, terms.judge, terms.witness) = (worker_, judge_, witness_);
    }

    function _withWindow(uint32 window, uint128 bond) private returns (Terms memory terms) {
        terms = _terms();
        (terms.window, terms.bond) = (window, bond);
    }
}
