import { basename } from "node:path";
import { visit } from "@solidity-parser/parser";
import { applyWraps, describeNode, type Located, type Source, textOf, type Wrap } from "./source.ts";

/** A guard, or a part of one, and how to take it out. */
export interface Guard {
  source: Source;
  label: string;
  /** The error that it raises, if it has one. */
  reason?: string;
  /** Makes it inactive while `block.coinbase` is `number`, so that one build serves many guards. */
  disable?: (number: number) => Wrap;
  /** For one that cannot be switched: the file without it. */
  without?: string;
}

/** The guard that the compiler writes into a program: it halts if a call to one of its parts has failed. */
const EMITTED_HALT = "Op.ISZERO, Op.PUSH0, Op.JUMPI";

const selected = (number: number): string => `block.coinbase == address(${number})`;
const yulSelected = (number: number): string => `eq(coinbase(), ${number})`;

/** `nonReentrant` with a switch. It goes at the end of a contract that has the lock. */
const SWITCHED_LOCK = `
  modifier nonReentrantUnless(uint160 number) {
    if (block.coinbase != address(number)) {
      bool locked;
      assembly ("memory-safe") { locked := tload(0) tstore(0, 1) }
      if (locked) revert ReentrancyGuardReentrantCall();
    }
    _;
    if (block.coinbase != address(number)) assembly ("memory-safe") { tstore(0, 0) }
  }
}`;

/** A file's text with the switches in place, and with what they need. */
export function withSwitches(source: Source, wraps: readonly Wrap[]): string {
  const text = applyWraps(source, wraps);
  return text.includes("nonReentrantUnless") ? text.replace(/}\s*$/, SWITCHED_LOCK) : text;
}

const SWITCHES = {
  true: (number: number) => [`(${selected(number)} || (`, "))"],
  false: (number: number) => [`(!(${selected(number)}) && (`, "))"],
  skipped: (number: number) => [`{ if (!(${selected(number)})) `, " }"],
  "true in assembly": (number: number) => [`or(${yulSelected(number)}, `, ")"],
  "false in assembly": (number: number) => [`mul(iszero(${yulSelected(number)}), `, ")"],
};

/**
 * Every `require` and `revert`, every operand of `&&` and `||`, every `nonReentrant`, and in assembly every `if` that
 * only breaks out of its loop, with the operands of its `and`.
 */
export function findGuards(source: Source): Guard[] {
  const guards: Guard[] = [];
  let reason: string | undefined;
  const add = (node: Located, made: keyof typeof SWITCHES): void => {
    const disable = (number: number): Wrap => {
      const [before, after] = SWITCHES[made](number);
      return { node, before, after };
    };
    guards.push({ source, label: `${describeNode(source, node)}: ${made}`, reason, disable });
  };
  const replace = (node: Located & { range: [number, number] }, text: string): void => {
    const without = source.text.slice(0, node.range[0]) + text + source.text.slice(node.range[1] + 1);
    guards.push({ source, label: `${describeNode(source, node)}: removed`, reason, without });
  };
  const reasonIn = (node: Located): string | undefined =>
    /"(.*)"|(\w+)\(/.exec(textOf(source, node))?.slice(1).join("");

  visit(source.tree, {
    ExpressionStatement: (statement) => {
      const call = statement.expression;
      if (call?.type !== "FunctionCall" || call.expression.type !== "Identifier") return;
      if (!["require", "revert"].includes(call.expression.name)) return;
      reason = reasonIn(call.arguments.at(-1) ?? call);
      if (call.expression.name === "require") add(call.arguments[0], "true");
      else add(statement, "skipped");
    },
    "ExpressionStatement:exit": () => (reason = undefined),
    RevertStatement: (statement) => {
      reason = reasonIn(statement.revertCall);
      add(statement, "skipped");
      reason = undefined;
    },
    BinaryOperation: ({ operator, left, right }) => {
      if (operator !== "&&" && operator !== "||") return;
      for (const operand of [left, right]) {
        const isChain = operand.type === "BinaryOperation" && operand.operator === operator;
        if (!isChain) add(operand, operator === "&&" ? "true" : "false");
      }
    },
    ModifierInvocation: ({ name, range }) => {
      if (name !== "nonReentrant" || !range) return;
      const disable = (number: number): Wrap => ({ node: { range }, before: "", after: `Unless(${number})` });
      const label = `${describeNode(source, { range })}: skipped`;
      guards.push({ source, label, reason: "ReentrancyGuardReentrantCall", disable });
    },
    AssemblyIf: ({ condition, body }) => {
      if (!/^{\s*break\s*}$/.test(textOf(source, body))) return;
      add(condition, "false in assembly");
      visit(condition, {
        AssemblyCall: ({ functionName, arguments: operands }) => {
          if (functionName === "and") for (const operand of operands) add(operand, "true in assembly");
        },
      });
    },
  });

  if (basename(source.path) === "Compiler.sol") {
    const halt = source.text.indexOf(EMITTED_HALT);
    if (halt < 0) throw new Error(`${source.path} no longer emits ${EMITTED_HALT}`);
    reason = "EvaluationOutOfGas";
    replace({ range: [halt, halt + EMITTED_HALT.length - 1] }, "Op.POP");
  }
  return guards;
}
