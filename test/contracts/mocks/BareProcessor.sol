// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

/// @dev Somebody else's processor, with one circuit: it answers the standard's two read functions and nothing else.
contract BareProcessor {
    uint256 private _id;
    uint32[4] private _info;
    bytes private _netlist;

    constructor(uint256 id, bytes memory bytes_, uint32[4] memory info) {
        (_id, _netlist, _info) = (id, bytes_, info);
    }

    function circuitInfo(uint256 id) external view returns (uint32, uint32, uint32, uint32) {
        require(id == _id, "no circuit");
        return (_info[0], _info[1], _info[2], _info[3]);
    }

    function netlist(uint256 id) external view returns (bytes memory) {
        require(id == _id, "no circuit");
        return _netlist;
    }
}
