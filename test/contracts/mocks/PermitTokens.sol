// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC3009} from "@openzeppelin/contracts/token/ERC20/extensions/draft-ERC3009.sol";
import {ERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/ERC20Permit.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

/// @notice OpenZeppelin's EIP-2612 token. Anyone may mint.
contract PermitToken is ERC20("Permit", "PERMIT"), ERC20Permit("Permit") {
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }
}

/// @notice An EIP-3009 token that, like USDC, tells its domain by `name` and `version` alone. Anyone may mint.
contract AuthorizationToken is ERC20("Authorization", "AUTH"), EIP712("Authorization", "2"), ERC3009 {
    error NotSupported();

    string public version = "2";

    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    function eip712Domain()
        public
        pure
        override
        returns (bytes1, string memory, string memory, uint256, address, bytes32, uint256[] memory)
    {
        revert NotSupported();
    }
}
