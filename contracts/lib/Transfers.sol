// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IERC3009} from "@openzeppelin/contracts/interfaces/draft-IERC3009.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Permit.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {IEscrow, Permit, PermitKind} from "../interfaces/IEscrow.sol";

/// @title Moves the native coin and tokens in and out. The caller must hold the lock against re-entry
library Transfers {
    using SafeERC20 for IERC20;

    address private constant NATIVE = address(0);

    /// @notice Takes exactly `amount` from the sender.
    /// @param nonce What an EIP-3009 permit was signed with.
    /// @param deadline What either kind of permit was signed with.
    function take(address token, uint256 amount, Permit memory permit, bytes32 nonce, uint256 deadline) internal {
        uint256 value = token == NATIVE ? amount : 0;
        require(msg.value == value, IEscrow.WrongValue(value));
        if (token == NATIVE) return;

        (address from, address to) = (msg.sender, address(this));
        uint256 before = IERC20(token).balanceOf(to);
        if (permit.kind == PermitKind.Eip2612) {
            // Anyone can submit a copy first. The allowance is then set, and that is all that the transfer needs.
            // solhint-disable-next-line no-empty-blocks
            try IERC20Permit(token).permit(from, to, amount, deadline, permit.v, permit.r, permit.s) {} catch {}
        }
        if (permit.kind == PermitKind.Eip3009) {
            // The token takes this signature from its recipient alone, so a copy is of no use.
            IERC3009(token).receiveWithAuthorization(
                from,
                to,
                amount,
                0,
                deadline,
                nonce,
                permit.v,
                permit.r,
                permit.s
            );
        } else IERC20(token).safeTransferFrom(from, to, amount);
        require(IERC20(token).balanceOf(to) == before + amount, IEscrow.InexactTransfer());
    }

    /// @notice Sends `amount`, or reverts.
    function send(address token, address to, uint256 amount) internal {
        if (token == NATIVE) Address.sendValue(payable(to), amount);
        else IERC20(token).safeTransfer(to, amount);
    }
}
