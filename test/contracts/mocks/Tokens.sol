// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";

/// @notice A plain ERC-20, until one of its switches is set. Anyone may mint and switch.
contract MockToken is ERC20("Mock", "MOCK") {
    error Blocked(address holder);

    uint8 private immutable _decimals;
    mapping(address holder => bool) private _blocked;
    int256 private _skew;
    bool private _denies;
    address private _hook;
    bytes private _hookData;

    constructor(uint8 decimals_) {
        _decimals = decimals_;
    }

    function mint(address to, uint256 amount) external {
        super._update(address(0), to, amount);
    }

    /// @notice A blocked holder can neither send nor receive.
    function setBlocked(address holder, bool blocked) external {
        _blocked[holder] = blocked;
    }

    /// @notice Each recipient gets this much more than was sent. A negative number is a fee on transfer.
    function setSkew(int256 skew) external {
        _skew = skew;
    }

    /// @notice The next transfer makes this call before it moves anything, and reverts with it.
    function setHook(address target, bytes calldata data) external {
        (_hook, _hookData) = (target, data);
    }

    /// @notice `transfer` moves the tokens and then returns false, as Tether Gold does.
    function setDenies(bool denies) external {
        _denies = denies;
    }

    function transfer(address to, uint256 amount) public override returns (bool) {
        return super.transfer(to, amount) && !_denies;
    }

    function decimals() public view override returns (uint8) {
        return _decimals;
    }

    function _update(address from, address to, uint256 amount) internal override {
        require(!_blocked[from], Blocked(from));
        require(!_blocked[to], Blocked(to));
        address hook = _hook;
        delete _hook;
        if (hook != address(0)) Address.functionCall(hook, _hookData);
        super._update(from, to, amount);
        if (_skew > 0) super._update(address(0), to, uint256(_skew));
        if (_skew < 0) super._update(to, address(0), uint256(-_skew));
    }
}

/// @notice Like USDT on Ethereum: no call returns a value, and an allowance must be zero before it is set again.
contract NoReturnToken {
    error AllowanceNotZero();

    string public symbol = "MUTE";
    uint8 public immutable decimals;
    mapping(address holder => uint256) public balanceOf;
    mapping(address holder => mapping(address spender => uint256)) public allowance;

    constructor(uint8 decimals_) {
        decimals = decimals_;
    }

    function mint(address to, uint256 amount) external {
        balanceOf[to] += amount;
    }

    function approve(address spender, uint256 amount) external {
        require(amount == 0 || allowance[msg.sender][spender] == 0, AllowanceNotZero());
        allowance[msg.sender][spender] = amount;
    }

    function transfer(address to, uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        balanceOf[to] += amount;
    }

    function transferFrom(address from, address to, uint256 amount) external {
        allowance[from][msg.sender] -= amount;
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
    }
}
