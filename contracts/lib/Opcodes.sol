// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

// The opcodes that compiled code is made of.
uint8 constant STOP = 0x00;
uint8 constant ADD = 0x01;
uint8 constant GT = 0x11;
uint8 constant SGT = 0x13;
uint8 constant ISZERO = 0x15;
uint8 constant AND = 0x16;
uint8 constant OR = 0x17;
uint8 constant NOT = 0x19;
uint8 constant SHL = 0x1b;
uint8 constant CALLDATALOAD = 0x35;
uint8 constant CALLDATASIZE = 0x36;
uint8 constant CALLDATACOPY = 0x37;
uint8 constant CODECOPY = 0x39;
uint8 constant POP = 0x50;
uint8 constant MLOAD = 0x51;
uint8 constant MSTORE = 0x52;
uint8 constant MSTORE8 = 0x53;
uint8 constant JUMP = 0x56;
uint8 constant JUMPI = 0x57;
uint8 constant PC = 0x58;
uint8 constant GAS = 0x5a;
uint8 constant JUMPDEST = 0x5b;
uint8 constant PUSH0 = 0x5f;
uint8 constant PUSH1 = 0x60;
uint8 constant PUSH2 = 0x61;
uint8 constant PUSH3 = 0x62;
uint8 constant PUSH20 = 0x73;
uint8 constant DUP1 = 0x80;
uint8 constant DUP2 = 0x81;
uint8 constant DUP3 = 0x82;
uint8 constant RETURN = 0xf3;
uint8 constant STATICCALL = 0xfa;
