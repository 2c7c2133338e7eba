// Takes each guard out of the contracts in turn, and fails unless a Solidity test notices.
// An argument limits it to the guards whose line of the report contains that text.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { visit } from "@solidity-parser/parser";
import { findGuards, type Guard, withSwitches } from "./solidity/guards.ts";
import { runPassingTests, runTests, withScratchProject } from "./solidity/scratch.ts";
import { applyWraps, readSources, type Source, textOf } from "./solidity/source.ts";

const [only = ""] = process.argv.slice(2);

/** The tests that name a guard's error, which are the likeliest to fail without it. */
function testsNaming(suites: Source[], reason: string): string[] {
  const names: string[] = [];
  for (const suite of suites) {
    visit(suite.tree, {
      FunctionDefinition: (test) => {
        if (test.name?.startsWith("test_") && textOf(suite, test).includes(reason)) names.push(test.name);
      },
    });
  }
  return names;
}

async function mutate(root: string): Promise<number> {
  const contracts = readSources(root, "contracts");
  const suites = readSources(root, "test/contracts", ".t.sol");
  const guards = contracts.flatMap(findGuards).filter(({ label }) => label.includes(only));
  if (guards.length === 0) throw new Error(`no guard matches "${only}"`);
  const numberOf = (guard: Guard): number => guards.indexOf(guard) + 1;
  const write = ({ path }: Source, text: string): void => writeFileSync(join(root, path), text);

  let survivors = 0;
  // The tests that caught a guard with no error of its own. They often catch its neighbours, and spare a whole run.
  const catchers = new Set<string>();
  const report = async (guard: Guard, args: string[]): Promise<void> => {
    const likely = [guard.reason ? testsNaming(suites, guard.reason) : [], [...catchers]];
    let failed: string | undefined;
    for (const names of likely.filter(({ length }) => length > 0)) {
      failed ??= (await runTests(root, [...args, "--grep", names.join("|")], numberOf(guard))).failed;
    }
    failed ??= (await runTests(root, args, numberOf(guard))).failed;
    if (!failed) survivors++;
    else if (!guard.reason) catchers.add(failed);
    console.log(`${guard.label}\n  ${failed ? `caught by ${failed}` : "SURVIVED"}`);
  };

  const switched = (source: Source): string =>
    withSwitches(
      source,
      guards.flatMap((guard) => (guard.source === source && guard.disable?.(numberOf(guard))) || []),
    );
  for (const source of contracts) write(source, switched(source));
  await runPassingTests(root);
  for (const guard of guards) if (guard.disable) await report(guard, ["--no-compile"]);

  for (const guard of guards) {
    if (guard.without === undefined) continue;
    write(guard.source, applyWraps({ ...guard.source, text: guard.without }, []));
    await report(guard, []);
    write(guard.source, switched(guard.source));
  }
  console.log(`\n${guards.length - survivors} of ${guards.length} guards make a test fail when they are taken out`);
  return survivors;
}

if ((await withScratchProject(mutate)) > 0) process.exitCode = 1;
