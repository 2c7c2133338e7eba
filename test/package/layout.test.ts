import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { ROOT } from "../support/cli.ts";

const files = globSync("src/**/*.ts", { cwd: ROOT });
const text = (file) => readFileSync(join(ROOT, file), "utf8");

describe("the layout of the source", () => {
  it("has no import circle, of types either", () => {
    const imports = (file) =>
      [...text(file).matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)].map(([, to]) => join(dirname(file), to));
    const [done, circles] = [new Set(), []];
    const visit = (file, path) => {
      if (path.includes(file)) return circles.push([...path.slice(path.indexOf(file)), file].join(" > "));
      if (done.has(file)) return;
      for (const next of imports(file)) visit(next, [...path, file]);
      done.add(file);
    };
    for (const file of files) visit(file, []);
    expect([circles, done.size]).to.deep.equal([[], files.length]);
  });

  it("gives every name of the netlist, trace and chain entry points from the main one", async () => {
    const main = await import("../../src/index.ts");
    for (const folder of ["netlist", "trace", "chain"]) {
      expect(Object.keys(main)).to.include.members(Object.keys(await import(`../../src/${folder}/index.ts`)));
    }
  });
});
