// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {IAnchors} from "../../contracts/interfaces/IAnchors.sol";
import {IEscrow} from "../../contracts/interfaces/IEscrow.sol";
import {IRegistry} from "../../contracts/interfaces/IRegistry.sol";
import {Launched} from "../../contracts/lib/Launched.sol";
import {deploy, vm} from "./support/Vm.sol";

contract LauncherTest {
    function test_constructor_eachLaunch_deploysWhereTheCreationCodeSays() external {
        for (uint256 i; i < 2; ++i) {
            address launcher = deploy("Launcher", "");
            address registry = _addressOf(launcher, "Registry", "");
            address escrow = _addressOf(launcher, "Escrow", abi.encode(registry));

            vm.assertEq(address(IEscrow(escrow).registry()), registry);
            vm.assertEq(Launched(escrow).launcher(), launcher);
            vm.assertEq(Launched(registry).launcher(), launcher);
            vm.assertEq(IRegistry(registry).nextId(), 1);
            vm.assertEq(IAnchors(_addressOf(launcher, "Anchors", "")).anchorOf(launcher, 0).length, 0);
        }
    }

    function _addressOf(address launcher, string memory name, bytes memory arguments) private view returns (address) {
        return vm.computeCreate2Address(0, keccak256(bytes.concat(vm.getCode(name), arguments)), launcher);
    }
}
