/** Rule files: reading, compiling, deciding and explaining. No I/O, so it also runs in a browser. */
export { classifier } from "./classify.ts";
export { compileRules, rulesOf } from "./compile.ts";
export { Explainer, explainTrace, type Explanation, type Refusal } from "./explain.ts";
export { type Decision, decisionOf, describeMoment, inputsOf, type Moment, momentOf, needsTick } from "./moments.ts";
export { checkNeeds, type Need, needsOf } from "./needs.ts";
export { openTablet } from "./open.ts";
export { parseRules } from "./parse.ts";
export type { Classified, EventPatterns, FolderEntry, Patterns, ToolCall, Workspace } from "./patterns.ts";
export { type Example, readRules, type RuleFile } from "./read.ts";
export { type Action, canonicalRules, describeRule, type Rule, type Rules } from "./rules.ts";
export { STARTER_RULES } from "./starter.ts";
