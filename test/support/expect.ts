import { expect } from "chai";

/** The JSON of a command that succeeded. */
export async function succeeds(running) {
  const result = await running;
  expect(result.status, result.stderr).to.equal(0);
  return result.json;
}

/** A command that ended with this status and one clear message: no stack, and nothing after the cause. */
export async function fails(running, status, message) {
  const result = await running;
  expect(result.stderr)
    .to.match(message)
    .and.not.match(/^\s+at /m);
  expect(result.stderr.match(/^error:/gm), result.stderr).to.have.length(1);
  expect(result.status, result.stderr).to.equal(status);
  return result;
}
