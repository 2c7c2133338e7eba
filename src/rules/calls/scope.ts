import type { Workspace } from "../patterns.ts";
import type { Variables } from "./acts.ts";
import type { WorkLimit } from "./budget.ts";
import { baseName } from "./arguments.ts";
import { GAP, UNKNOWN } from "./glob.ts";

/** The shell's own state is kept among its variables, under names that no script can assign. */
export const CWD = "working folder";
export const PUSHED = "pushed folders";
export const PIPEFAIL = "pipefail option";
export const DOTGLOB = "dotglob option";

/**
 * The shell's variables. After a branch or in a loop a variable has several possible values, and a command that uses
 * it is read once for each.
 */
export class Scope {
  /** Never changed in place, so keeping it is enough to come back to it. */
  variables: Variables;
  readonly #workspace: Workspace;
  readonly #budget: WorkLimit;
  /** The choices of the readings under way, the oldest first. */
  readonly #choices: { key: object; at: number; of: number }[] = [];

  constructor(cwd: string, workspace: Workspace, budget: WorkLimit) {
    this.variables = new Map([
      [CWD, [cwd]],
      [PIPEFAIL, [""]],
      ["HOME", [workspace.home]],
    ]);
    this.#workspace = workspace;
    this.#budget = budget;
  }

  /** Whether the reading under way is one of several. */
  get doubtful(): boolean {
    return this.#choices.length > 0;
  }

  get cwd(): string {
    return this.get(CWD) ?? UNKNOWN;
  }

  get(name: string): string | undefined {
    const values = this.variables.get(name);
    if (values) return this.#budget.text(this.choose(values, values));
    if (/^[1-9]\d*$/.test(name))
      return this.variables.has("@") ? (this.get("@")?.split(GAP)[Number(name) - 1] ?? "") : undefined;
    const { root, home } = this.#workspace;
    switch (name) {
      case "*":
        return this.get("@");
      case "PWD":
        return this.cwd;
      case "TMPDIR":
        return "/tmp";
      case "USER":
        return baseName(home);
      case "SHELL":
      case "BASH":
        return "sh";
      case "XDG_CONFIG_HOME":
        return `${home}/.config`;
      case "CLAUDE_PROJECT_DIR":
        return root;
      default:
        return /^([$?!#]|RANDOM)$/.test(name) ? "0" : undefined;
    }
  }

  set(name: string, values: string | readonly string[]): void {
    this.#budget.spend(this.variables.size >> 2);
    this.variables = new Map(this.variables).set(name, typeof values === "string" ? [values] : values);
  }

  /** Adds the values of another way that the script may have gone. */
  merge(other: Variables): void {
    if (other === this.variables) return;
    const merged = new Map(this.variables);
    this.#budget.spend(other.size >> 2);
    for (const [name, values] of other) {
      const own = merged.get(name) ?? [];
      if (own === values) continue;
      this.#budget.spend((own.length + values.length) >> 3);
      merged.set(name, [...new Set([...own, ...values])]);
    }
    this.variables = merged;
  }

  /** Runs `work`, and forgets what it sets. */
  apart<T>(work: () => T): T {
    const before = this.variables;
    const result = work();
    this.variables = before;
    return result;
  }

  /** Runs `work` as something that may not happen. */
  maybe<T>(work: () => T): T {
    const before = this.variables;
    const result = work();
    this.merge(before);
    return result;
  }

  choose(key: object, values: readonly string[]): string {
    if (values.length < 2) return values[0] ?? "";
    this.#budget.spend(this.#choices.length >> 2);
    const made = this.#choices.find((choice) => choice.key === key);
    if (!made) this.#choices.push({ key, at: 0, of: values.length });
    return values[made?.at ?? 0];
  }

  /** Runs `work` once for each combination of the choices that it makes, and joins what it prints. */
  eachWay(work: () => string): string {
    const choices = this.#choices;
    const outer = choices.length;
    const before = this.variables;
    let output = work();
    for (;;) {
      while (choices.length > outer && ++choices[choices.length - 1].at === choices[choices.length - 1].of)
        choices.pop();
      if (choices.length === outer) return output;
      const after = this.variables;
      this.variables = before;
      output += work();
      this.merge(after);
    }
  }
}
