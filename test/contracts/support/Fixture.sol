// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IEscrow, Permit, SignedVerdict, Status, Terms} from "../../../contracts/interfaces/IEscrow.sol";
import {IRegistry} from "../../../contracts/interfaces/IRegistry.sol";
import {MockToken} from "../mocks/Tokens.sol";
import {Circuit, Circuits} from "./Circuits.sol";
import {Random} from "./Random.sol";
import {FINISH, PAY_FULL, Trace, Traces} from "./Traces.sol";
import {deploy, vm} from "./Vm.sol";

/// @notice An open job, with the trace and the verdict that its worker holds.
struct Work {
    bytes32 id;
    Terms terms;
    Trace trace;
    SignedVerdict verdict;
}

/// @title The contracts, a stored tablet, funded parties, and one helper for each action
/// @dev An action's helper makes exactly one call, so `expectRevert` may stand before it.
abstract contract Fixture {
    using Circuits for Circuit;
    using Traces for Trace;

    address internal constant NATIVE = address(0);
    uint128 internal constant AMOUNT = 1000;
    uint128 internal constant PARTIAL_AMOUNT = 400;
    uint128 internal constant BOND = 101;
    uint128 internal constant FEE = 30;
    uint256 internal constant FUNDS = 1 << 140;
    uint256 internal constant JUDGE_KEY = 0x10d9e;
    uint256 internal constant WITNESS_KEY = 0x5ee;

    address internal client = address(0xc11e47);
    address internal worker = address(0x304ce4);
    address internal stranger = address(0x5774);
    address internal judge = vm.addr(JUDGE_KEY);
    address internal witness = vm.addr(WITNESS_KEY);

    IRegistry internal registry;
    IEscrow internal escrow;
    MockToken internal token;
    Circuit internal circuit;
    bytes32 internal tablet;
    uint256 internal tabletId;
    /// @dev The judge's fee in the jobs that are opened from now on.
    uint128 internal fee;
    uint256 private _salt;

    function setUp() public virtual {
        vm.warp(1_800_000_000);
        registry = IRegistry(deploy("Registry", ""));
        escrow = IEscrow(deploy("Escrow", abi.encode(registry)));
        token = new MockToken(18);
        _fund(client);
        _fund(worker);
        _use(Circuits.forJobs(Random(0)));
    }

    function _fund(address party) internal {
        vm.deal(party, FUNDS);
        token.mint(party, FUNDS);
        vm.prank(party);
        token.approve(address(escrow), type(uint256).max);
    }

    /// @dev Stores the circuit that later terms and sessions use.
    function _use(Circuit memory chosen) internal {
        (circuit, tablet, tabletId) = (chosen, chosen.hash(), chosen.store(registry));
    }

    /// @dev New terms in the native coin, with a witness, that allow claims.
    function _terms() internal returns (Terms memory terms) {
        (terms.client, terms.worker, terms.judge, terms.witness) = (client, worker, judge, witness);
        (terms.tablet, terms.brief, terms.salt) = (tablet, "brief", bytes32(++_salt));
        (terms.amount, terms.partialAmount, terms.bond) = (AMOUNT, PARTIAL_AMOUNT, BOND);
        (terms.deadline, terms.window) = (uint40(block.timestamp + 1 days), 2 hours);
        uint16 pin = uint16(circuit.nOut - 4);
        (terms.finishPin, terms.abortPin, terms.payHighPin, terms.payLowPin) = (pin, pin + 1, pin + 2, pin + 3);
    }

    function _termsIn(address currency) internal returns (Terms memory terms) {
        terms = _terms();
        terms.token = currency;
    }

    function _session(uint256 ticks, uint256 ending) internal view returns (Trace memory) {
        return Traces.record(circuit, Random(ticks), ticks, ending);
    }

    function _honest() internal view returns (Trace memory) {
        return _session(3, FINISH | PAY_FULL);
    }

    /// @dev Tick 1, and no other, is wrong.
    function _forged() internal view returns (Trace memory trace) {
        trace = _honest();
        trace.flip(1, trace.firstOutput());
    }

    function _open(Terms memory terms) internal returns (bytes32) {
        uint256 value = terms.token == NATIVE ? uint256(terms.amount) + fee : 0;
        Permit memory none;
        vm.prank(terms.client);
        return fee == 0 ? escrow.open{value: value}(terms) : escrow.openWith{value: value}(terms, fee, none);
    }

    function _work(Terms memory terms, Trace memory trace, uint8 grade) internal returns (Work memory work) {
        (work.id, work.terms, work.trace) = (_open(terms), terms, trace);
        work.verdict = SignedVerdict(uint16(trace.rows.length), grade, "deliverable", "evidence", "", "");
        _sign(work);
    }

    function _work(Trace memory trace) internal returns (Work memory) {
        return _work(_terms(), trace, 2);
    }

    function _claimed(Terms memory terms, Trace memory trace) internal returns (Work memory work) {
        work = _work(terms, trace, 2);
        _claim(work);
    }

    function _sign(Work memory work) internal view {
        bytes32 digest = _digest(work);
        work.verdict.judgeSignature = _signature(JUDGE_KEY, digest);
        work.verdict.witnessSignature = _signature(WITNESS_KEY, digest);
    }

    function _digest(Work memory work) internal view returns (bytes32) {
        SignedVerdict memory verdict = work.verdict;
        bytes memory message = abi.encode(
            keccak256(
                "Verdict(bytes32 job,bytes32 traceHash,uint16 ticks,uint8 grade,bytes32 deliverable,bytes32 evidence)"
            ),
            work.id,
            work.trace.hash(),
            verdict.ticks,
            verdict.grade,
            verdict.deliverable,
            verdict.evidence
        );
        return _inDomain(message);
    }

    function _rejection(bytes32 id, uint256 key) internal view returns (bytes memory) {
        return _signature(key, _inDomain(abi.encode(keccak256("Rejection(bytes32 job)"), id)));
    }

    function _inDomain(bytes memory message) internal view returns (bytes32) {
        bytes memory domain = abi.encode(
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
            keccak256("agent-tablet"),
            keccak256("1"),
            block.chainid,
            escrow
        );
        return keccak256(abi.encodePacked(hex"1901", keccak256(domain), keccak256(message)));
    }

    function _signature(uint256 key, bytes32 digest) internal pure returns (bytes memory) {
        (uint8 v, bytes32 r, bytes32 s) = vm.sign(key, digest);
        return abi.encodePacked(r, s, v);
    }

    function _proofCall(Work memory work) internal pure returns (bytes memory) {
        return abi.encodeCall(IEscrow.prove, (work.id, work.verdict, work.trace.asProof()));
    }

    function _payCall(Work memory work, address payee) internal pure returns (bytes memory) {
        return abi.encodeCall(IEscrow.proveAndPay, (work.id, work.verdict, work.trace.asProof(), payee));
    }

    function _rejectCall(bytes32 id) internal view returns (bytes memory) {
        return abi.encodeCall(IEscrow.reject, (id, _rejection(id, JUDGE_KEY)));
    }

    function _claimCall(Work memory work) internal pure returns (bytes memory) {
        return abi.encodeCall(IEscrow.claim, (work.id, work.verdict, work.trace.asClaim()));
    }

    function _challengeCall(Work memory work, uint256 tick) internal pure returns (bytes memory) {
        (Trace memory trace, uint256 index) = (work.trace, tick / 256);
        bytes32[] memory path = trace.path(index);
        return abi.encodeCall(IEscrow.challenge, (work.id, tick, trace.page(index), trace.carry(index), path));
    }

    /// @return success Whether the escrow took the call.
    /// @return answer What it returned or reverted with.
    function _try(
        address sender,
        uint256 value,
        bytes memory data
    ) internal returns (bool success, bytes memory answer) {
        vm.prank(sender);
        return address(escrow).call{value: value}(data);
    }

    function _tryProve(Work memory work) internal returns (bool, bytes memory) {
        return _try(work.terms.worker, 0, _proofCall(work));
    }

    function _tryClaim(Work memory work) internal returns (bool, bytes memory) {
        return _try(work.terms.worker, _bondValue(work), _claimCall(work));
    }

    function _prove(Work memory work) internal {
        vm.prank(work.terms.worker);
        escrow.prove(work.id, work.verdict, work.trace.asProof());
    }

    function _proveAndPay(Work memory work, address payee) internal {
        vm.prank(work.terms.worker);
        escrow.proveAndPay(work.id, work.verdict, work.trace.asProof(), payee);
    }

    function _claim(Work memory work) internal {
        vm.prank(work.terms.worker);
        escrow.claim{value: _bondValue(work)}(work.id, work.verdict, work.trace.asClaim());
    }

    function _challenge(Work memory work, uint256 tick) internal {
        (Trace memory trace, uint256 index) = (work.trace, tick / 256);
        vm.prank(stranger);
        escrow.challenge(work.id, tick, trace.page(index), trace.carry(index), trace.path(index));
    }

    /// @dev Waits out the window of a claim that was made just now.
    function _settle(Work memory work) internal {
        vm.warp(block.timestamp + work.terms.window);
        vm.prank(stranger);
        escrow.settle(work.id);
    }

    function _withdraw(address holder, address currency, address to, uint256 amount) internal {
        vm.prank(holder);
        escrow.withdraw(currency, to, amount);
    }

    /// @dev Admission is the same for both paths, so both must refuse with `reason`.
    function _assertNotAdmitted(Work memory work, bytes memory reason) internal {
        vm.expectRevert(reason);
        _prove(work);
        vm.expectRevert(reason);
        _claim(work);
    }

    function _assertNotAdmitted(Work memory work, bytes4 reason) internal {
        _assertNotAdmitted(work, abi.encodePacked(reason));
    }

    function _assertStatus(bytes32 id, Status status) internal view {
        vm.assertEq(uint256(escrow.getJob(id).progress.status), uint256(status));
    }

    function _assertCredits(address currency, uint256 toWorker, uint256 toClient, uint256 toStranger) internal view {
        vm.assertEq(escrow.credit(currency, worker), toWorker);
        vm.assertEq(escrow.credit(currency, client), toClient);
        vm.assertEq(escrow.credit(currency, stranger), toStranger);
    }

    function _balance(address currency, address holder) internal view returns (uint256) {
        return currency == NATIVE ? holder.balance : MockToken(currency).balanceOf(holder);
    }

    function _bondValue(Work memory work) internal pure returns (uint256) {
        return work.terms.token == NATIVE ? work.terms.bond : 0;
    }
}
