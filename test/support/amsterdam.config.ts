// Under EIP-8037 the cap leaves out the gas for new code. Hardhat still applies it to all gas unless it is lifted.
export default { networks: { node: { type: "edr-simulated", hardfork: "amsterdam", transactionGasCap: false } } };
