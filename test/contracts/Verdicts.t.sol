// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {IEscrow, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {FixedAnswer, MockWallet} from "./mocks/Wallets.sol";
import {Fixture, Work} from "./support/Fixture.sol";
import {Random} from "./support/Random.sol";
import {FINISH, Trace, Traces} from "./support/Traces.sol";
import {deploy, vm} from "./support/Vm.sol";

contract VerdictsTest is Fixture {
    using Traces for Trace;

    uint256 private constant CURVE_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141;

    /// @dev Invariant 7. Each change gives a submission that is admitted once it is signed again, so only the
    /// signature stands in its way; and a new signature by the judge does not stand in for the witness's.
    function testFuzz_admit_anythingChangedAfterSigning_reverts(uint256 seed) external {
        Random memory random = Random(seed);
        for (uint256 field; field < 8; ++field) {
            uint256 ticks = 2 + random.below(5);
            Work memory work = _work(_terms(), Traces.record(circuit, random, ticks, FINISH), uint8(random.below(3)));
            _change(work, field, random);

            _assertNotAdmitted(work, IEscrow.BadJudgeSignature.selector);
            work.verdict.judgeSignature = _signature(JUDGE_KEY, _digest(work));
            _assertNotAdmitted(work, IEscrow.BadWitnessSignature.selector);
            _sign(work);
            _prove(work);
        }
    }

    /// @dev Anyone can invent a valid session that ends in full pay.
    function test_admit_signatureMissingOrByAnotherKey_reverts() external {
        Work memory work = _work(_honest());
        bytes memory good = work.verdict.judgeSignature;
        bytes[4] memory bad = [bytes(""), new bytes(65), _signature(1234, _digest(work)), bytes.concat(good, hex"00")];
        for (uint256 i; i < bad.length; ++i) {
            (work.verdict.judgeSignature, work.verdict.witnessSignature) = (bad[i], good);
            _assertNotAdmitted(work, IEscrow.BadJudgeSignature.selector);
            (work.verdict.judgeSignature, work.verdict.witnessSignature) = (good, bad[i]);
            _assertNotAdmitted(work, IEscrow.BadWitnessSignature.selector);
        }
    }

    function test_admit_oneSignatureForBoth_reverts() external {
        Work memory work = _work(_honest());
        work.verdict.witnessSignature = work.verdict.judgeSignature;
        _assertNotAdmitted(work, IEscrow.BadWitnessSignature.selector);
        _sign(work);
        work.verdict.judgeSignature = work.verdict.witnessSignature;
        _assertNotAdmitted(work, IEscrow.BadJudgeSignature.selector);
    }

    function test_admit_noWitness_needsOnlyTheJudge() external {
        Terms memory terms = _terms();
        terms.witness = address(0);
        Work memory work = _work(terms, _honest(), 2);
        work.verdict.witnessSignature = "";
        _prove(work);
        // A co-signature that the terms do not ask for does no harm.
        terms.salt = "co-signed";
        _prove(_work(terms, _honest(), 2));
        _assertCredits(NATIVE, 2 * AMOUNT, 0, 0);
    }

    function test_admit_mirroredSignature_reverts() external {
        Work memory work = _work(_honest());
        (uint8 v, bytes32 r, bytes32 s) = vm.sign(JUDGE_KEY, _digest(work));
        (v, s) = (55 - v, bytes32(CURVE_ORDER - uint256(s)));
        vm.assertEq(ecrecover(_digest(work), v, r, s), judge);
        work.verdict.judgeSignature = abi.encodePacked(r, s, v);
        _assertNotAdmitted(work, IEscrow.BadJudgeSignature.selector);
    }

    function test_admit_verdictUsedTwice_reverts() external {
        Work memory work = _work(_honest());
        _prove(work);
        _assertNotAdmitted(work, abi.encodeWithSelector(IEscrow.WrongStatus.selector, Status.Paid));
    }

    function test_admit_judgeDelegatesAfterSigning_succeeds() external {
        Work memory work = _work(_honest());
        // EIP-7702: the judge's address now runs a wallet that knows nothing of the key.
        vm.etch(judge, abi.encodePacked(hex"ef0100", new MockWallet(stranger)));
        vm.assertEq(IERC1271(judge).isValidSignature(_digest(work), work.verdict.judgeSignature), bytes32(0));
        _prove(work);
        _assertStatus(work.id, Status.Paid);
    }

    function test_admit_walletsAsJudgeAndWitness_takesOnlyTheirOwners() external {
        Terms memory terms = _terms();
        (terms.judge, terms.witness) = (address(new MockWallet(judge)), address(new MockWallet(witness)));
        Work memory work = _work(terms, _honest(), 2);
        work.verdict.witnessSignature = work.verdict.judgeSignature;
        _assertNotAdmitted(work, IEscrow.BadWitnessSignature.selector);
        _sign(work);
        _prove(work);
        _assertStatus(work.id, Status.Paid);
    }

    function test_settle_walletRevokesAfterAdmission_stillPays() external {
        MockWallet wallet = new MockWallet(judge);
        Terms memory terms = _terms();
        terms.judge = address(wallet);
        Work memory claimed = _claimed(terms, _honest());
        terms.salt = "later";
        Work memory later = _work(terms, _honest(), 2);
        vm.prank(judge);
        wallet.setOwner(stranger);

        _assertNotAdmitted(later, IEscrow.BadJudgeSignature.selector);
        _settle(claimed);
        _assertCredits(NATIVE, AMOUNT + BOND, 0, 0);
    }

    function test_admit_judgeThatDoesNotClearlyAgree_reverts() external {
        bytes4 magic = IERC1271.isValidSignature.selector;
        address[6] memory judges = [
            address(new FixedAnswer(true, "")),
            address(new FixedAnswer(true, abi.encode(true))),
            address(new FixedAnswer(true, abi.encodePacked(magic))),
            address(new FixedAnswer(false, abi.encode(magic))),
            address(4), // The identity precompile echoes the call, which begins with the magic value.
            address(escrow)
        ];
        for (uint256 i; i < judges.length; ++i) {
            Terms memory terms = _terms();
            terms.judge = judges[i];
            _assertNotAdmitted(_work(terms, _honest(), 2), IEscrow.BadJudgeSignature.selector);
        }
    }

    function _change(Work memory work, uint256 field, Random memory random) private {
        if (field == 0) work.id = _open(work.terms = _terms());
        if (field == 1) work.trace.flip(random.below(work.verdict.ticks), 4).replay(0);
        if (field == 2) work.trace = Traces.record(circuit, random, ++work.verdict.ticks, FINISH);
        if (field == 3) work.verdict.grade = uint8((work.verdict.grade + 1 + random.below(2)) % 3);
        if (field == 4) work.verdict.deliverable ^= bytes32(1 << random.below(256));
        if (field == 5) work.verdict.evidence ^= bytes32(1 << random.below(256));
        if (field == 6) vm.chainId(block.chainid + 1 + random.below(1 << 32));
        if (field == 7) {
            escrow = IEscrow(deploy("Escrow", abi.encode(registry)));
            vm.assertEq(_open(work.terms), work.id);
        }
    }
}
