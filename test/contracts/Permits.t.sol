// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IERC3009} from "@openzeppelin/contracts/interfaces/draft-IERC3009.sol";
import {IERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Permit.sol";
import {IEscrow, Permit, PermitKind, Status, Terms} from "../../contracts/interfaces/IEscrow.sol";
import {MockToken} from "./mocks/Tokens.sol";
import {FixedAnswer} from "./mocks/Wallets.sol";
import {Fixture} from "./support/Fixture.sol";
import {deploy, vm} from "./support/Vm.sol";

/// @notice Token jobs that open with no approval.
contract PermitsTest is Fixture {
    uint256 private constant CLIENT_KEY = 0xc11;
    uint256 private constant TOTAL = AMOUNT + FEE;

    address private _permitToken;
    address private _authorizationToken;

    function setUp() public override {
        super.setUp();
        client = vm.addr(CLIENT_KEY);
        (_permitToken, _authorizationToken) = (deploy("PermitToken", ""), deploy("AuthorizationToken", ""));
        MockToken(_permitToken).mint(client, FUNDS);
        MockToken(_authorizationToken).mint(client, FUNDS);
    }

    function test_openWith_eitherPermit_takesTheAmountAndTheFee() external {
        for (uint256 i; i < 2; ++i) {
            Terms memory terms = _termsIn([_permitToken, _authorizationToken][i]);
            _assertOpens(terms, _permit(terms));
            vm.assertEq(MockToken(terms.token).allowance(client, address(escrow)), 0);
        }
    }

    function test_openWith_permitSubmittedFirstByAnother_stillOpens() external {
        Terms memory terms = _termsIn(_permitToken);
        Permit memory permit = _permit(terms);
        IERC20Permit(_permitToken).permit(client, address(escrow), TOTAL, terms.deadline, permit.v, permit.r, permit.s);
        _assertOpens(terms, permit);
    }

    function test_openWith_authorizationCopiedToTheToken_stillOpens() external {
        Terms memory terms = _termsIn(_authorizationToken);
        Permit memory permit = _permit(terms);
        bytes memory arguments = bytes.concat(
            abi.encode(client, escrow, TOTAL, 0, terms.deadline, keccak256(abi.encode(terms, FEE))),
            abi.encode(permit.v, permit.r, permit.s)
        );
        bytes4[2] memory calls = [
            IERC3009.receiveWithAuthorization.selector,
            IERC3009.transferWithAuthorization.selector
        ];
        for (uint256 i; i < 2; ++i) {
            (bool success, ) = _authorizationToken.call(bytes.concat(calls[i], arguments));
            vm.assertFalse(success);
        }
        _assertOpens(terms, permit);
    }

    function test_openWith_permitCopiedIntoOtherTerms_reverts() external {
        for (uint256 i; i < 2; ++i) {
            Terms memory terms = _termsIn([_permitToken, _authorizationToken][i]);
            Permit memory permit = _permit(terms);
            terms.worker = stranger;
            vm.expectRevert(IEscrow.NotClient.selector);
            vm.prank(stranger);
            escrow.openWith(terms, FEE, permit);

            terms.client = stranger;
            (bool success, ) = _try(stranger, 0, abi.encodeCall(IEscrow.openWith, (terms, FEE, permit)));
            vm.assertFalse(success);
        }
    }

    /// @dev Like WETH, whose fallback takes any call.
    function test_openWith_tokenIgnoresThePermit_reverts() external {
        Terms memory terms = _termsIn(address(new FixedAnswer(true, abi.encode(true))));
        for (uint256 kind = 1; kind <= 2; ++kind) {
            vm.expectRevert(IEscrow.InexactTransfer.selector);
            vm.prank(client);
            escrow.openWith(terms, FEE, Permit(PermitKind(kind), 27, 0, 0));
        }
    }

    function _assertOpens(Terms memory terms, Permit memory permit) private {
        vm.prank(client);
        _assertStatus(escrow.openWith(terms, FEE, permit), Status.Open);
        vm.assertEq(_balance(terms.token, address(escrow)), TOTAL);
        vm.assertEq(_balance(terms.token, client), FUNDS - TOTAL);
    }

    function _permit(Terms memory terms) private view returns (Permit memory permit) {
        bytes memory message;
        bytes memory names;
        if (terms.token == _permitToken) {
            bytes32 kind = keccak256(
                "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)"
            );
            message = abi.encode(kind, client, escrow, TOTAL, 0, terms.deadline);
            (permit.kind, names) = (PermitKind.Eip2612, abi.encode(keccak256("Permit"), keccak256("1")));
        } else {
            bytes32 kind = keccak256(
                "ReceiveWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
            );
            message = abi.encode(kind, client, escrow, TOTAL, 0, terms.deadline, keccak256(abi.encode(terms, FEE)));
            (permit.kind, names) = (PermitKind.Eip3009, abi.encode(keccak256("Authorization"), keccak256("2")));
        }
        bytes memory domain = bytes.concat(
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
            names,
            abi.encode(block.chainid, terms.token)
        );
        bytes32 digest = keccak256(abi.encodePacked(hex"1901", keccak256(domain), keccak256(message)));
        (permit.v, permit.r, permit.s) = vm.sign(CLIENT_KEY, digest);
    }
}
