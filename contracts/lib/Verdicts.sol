// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {SignatureChecker} from "@openzeppelin/contracts/utils/cryptography/SignatureChecker.sol";
import {SignedVerdict} from "../interfaces/IEscrow.sol";

/// @title The EIP-712 form of a verdict and of a rejection, and who signed them
library Verdicts {
    bytes32 private constant DOMAIN_TYPE = keccak256(
        "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
    );
    bytes32 private constant VERDICT_TYPE = keccak256(
        "Verdict(bytes32 job,bytes32 traceHash,uint16 ticks,uint8 grade,bytes32 deliverable,bytes32 evidence)"
    );
    bytes32 private constant REJECTION_TYPE = keccak256("Rejection(bytes32 job)");

    /// @notice What judge and witness sign for a session.
    function digest(SignedVerdict calldata verdict, bytes32 job, bytes32 traceHash) internal view returns (bytes32) {
        return
            _inDomain(
                abi.encode(
                    VERDICT_TYPE,
                    job,
                    traceHash,
                    verdict.ticks,
                    verdict.grade,
                    verdict.deliverable,
                    verdict.evidence
                )
            );
    }

    /// @notice What the judge signs to reject a job.
    function rejectionDigest(bytes32 job) internal view returns (bytes32) {
        return _inDomain(abi.encode(REJECTION_TYPE, job));
    }

    /// @notice ECDSA first and then ERC-1271, so that a signature stays good if its key later delegates (EIP-7702).
    /// @param signer Must not be zero, which is what a failed recovery gives.
    function isSigned(bytes32 hash, address signer, bytes calldata signature) internal view returns (bool) {
        (address recovered, , ) = ECDSA.tryRecoverCalldata(hash, signature);
        return recovered == signer || SignatureChecker.isValidERC1271SignatureNowCalldata(signer, hash, signature);
    }

    /// @dev Binds a message to this chain and to the calling contract.
    function _inDomain(bytes memory message) private view returns (bytes32) {
        bytes32 domain = keccak256(
            abi.encode(DOMAIN_TYPE, keccak256("agent-tablet"), keccak256("1"), block.chainid, address(this))
        );
        return MessageHashUtils.toTypedDataHash(domain, keccak256(message));
    }
}
