// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

/// @notice A seeded source of numbers.
struct Random {
    uint256 state;
}

using {word, words, below} for Random global;

function word(Random memory random) pure returns (uint256 value) {
    assembly ("memory-safe") {
        value := keccak256(random, 32)
        mstore(random, value)
    }
}

function words(Random memory random, uint256 count) pure returns (uint256[] memory values) {
    values = new uint256[](count);
    for (uint256 i; i < count; ++i) values[i] = word(random);
}

function below(Random memory random, uint256 bound) pure returns (uint256) {
    return word(random) % bound;
}
