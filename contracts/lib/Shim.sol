// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Create3} from "@openzeppelin/contracts/utils/Create3.sol";
import {IEscrow, NO_PIN} from "../interfaces/IEscrow.sol";
import {IRegistry, Tablet} from "../interfaces/IRegistry.sol";
import {Page, Pages} from "./Pages.sol";

struct EndingPins {
    uint16 finish;
    uint16 abort;
    uint16 payHigh;
    uint16 payLow;
}

/// @title All that the escrow asks of the registry and of traces
library Shim {
    using Pages for Page;

    function find(IRegistry registry, bytes32 hash) internal view returns (uint256 id, Tablet memory tablet) {
        id = registry.idOf(hash);
        if (id != 0) tablet = registry.describe(id);
    }

    function hashOf(IRegistry registry, uint256 id) internal view returns (bytes32) {
        (uint32 nIn, uint32 nOut, , ) = registry.circuitInfo(id);
        return keccak256(abi.encodePacked(nIn, nOut, registry.netlist(id)));
    }

    function addressOf(address registry, uint256 id) internal pure returns (address) {
        return Create3.computeAddress(bytes32(id), registry);
    }

    function admit(
        Tablet memory tablet,
        EndingPins memory pins,
        uint256 ticks,
        bytes calldata trace,
        bool isProof
    ) internal view returns (bytes32 traceHash, uint8 pay, bool aborted) {
        Page memory page = Pages.first(tablet, ticks, trace, !isProof);
        uint256 lastLane = Pages.laneOf(ticks - 1);
        uint256 abort;
        do {
            uint256 wrong = isProof ? page.wrongTicks() : 0;
            if (wrong != 0) revert IEscrow.WrongTick(page.firstTick(wrong));
            uint256 finish = page.output(pins.finish);
            abort = page.output(pins.abort);
            require(finish | abort == (page.isLast() ? lastLane : 0) && finish & abort == 0, IEscrow.BadEnding());
        } while (page.next(trace));
        if (page.output(pins.payHigh) & lastLane != 0) pay = 2;
        if (pins.payLow != NO_PIN && page.output(pins.payLow) & lastLane != 0) pay |= 1;
        return (page.traceHash(), pay, abort != 0);
    }

    function examine(
        Tablet memory tablet,
        uint256 ticks,
        uint256 tick,
        bytes calldata columns,
        bytes calldata carry,
        bytes32[] calldata path
    ) internal view returns (bytes32 traceHash, bool wrong) {
        Page memory page = Pages.single(tablet, ticks, tick, columns, carry);
        return (page.traceHashBy(path), page.wrongTicks() & Pages.laneOf(tick) != 0);
    }
}
