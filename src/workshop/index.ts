export { type Build, type BuildOptions, buildTablet } from "./build.ts";
export { type Equivalence, type EquivalenceOptions, proveEquivalent } from "./equiv.ts";
export type { RowProgress } from "./exhaustive/compare.ts";
export { type Exploration, type ExploreOptions, exploreTablet, shortestSession } from "./explore/explore.ts";
export type { Row } from "./graph.ts";
export { type Check, type CheckOptions, checkProperties, type PropertyResult } from "./properties/check.ts";
export { type Optimized, type OptimizeOptions, optimizeTablet } from "./search/optimize.ts";
export { readSources, type Source } from "./verilog/sources.ts";
