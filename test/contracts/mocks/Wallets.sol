// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";

/// @notice An ERC-1271 wallet. It takes its owner's signature as its own, and makes the calls that its owner sends.
contract MockWallet is IERC1271 {
    error NotOwner();

    address public owner;

    constructor(address owner_) {
        owner = owner_;
    }

    modifier onlyOwner() {
        require(msg.sender == owner, NotOwner());
        _;
    }

    receive() external payable {}

    function setOwner(address owner_) external onlyOwner {
        owner = owner_;
    }

    function execute(address to, uint256 value, bytes calldata data) external payable onlyOwner {
        Address.functionCallWithValue(to, data, value);
    }

    /// @notice The same with every byte of `data` inverted, so that the call cannot be found in the transaction's input.
    function executeInverted(address to, uint256 value, bytes memory data) external payable onlyOwner {
        for (uint256 i; i < data.length; ++i) data[i] = ~data[i];
        Address.functionCallWithValue(to, data, value);
    }

    function isValidSignature(bytes32 hash, bytes calldata signature) external view returns (bytes4) {
        (address signer, ECDSA.RecoverError failure, ) = ECDSA.tryRecoverCalldata(hash, signature);
        return failure == ECDSA.RecoverError.NoError && signer == owner ? this.isValidSignature.selector : bytes4(0);
    }
}

/// @notice Gives one answer to every call and payment, by returning or by reverting.
contract FixedAnswer {
    bool private immutable _succeeds;
    bytes private _answer;

    constructor(bool succeeds, bytes memory answer) {
        (_succeeds, _answer) = (succeeds, answer);
    }

    fallback(bytes calldata) external payable returns (bytes memory) {
        return Address.verifyCallResult(_succeeds, _answer);
    }
}

/// @notice Makes one call when it is paid, and reverts with it.
contract CallsWhenPaid {
    address private immutable _target;
    bytes private _data;

    constructor(address target, bytes memory data) {
        (_target, _data) = (target, data);
    }

    receive() external payable {
        bytes memory data = _data;
        delete _data;
        if (data.length != 0) Address.functionCall(_target, data);
    }
}
