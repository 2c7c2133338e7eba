format: agent-tablet/rules
version: 1
events:
  secret: { reads: ["**/.env", "~/.ssh/**"] }
  network: { runs: [curl, wget], tools: [WebFetch, "mcp__*"] }
  edit: { writes: "src/**" }
  tests: { runs: npm test }
  push: { runs: git push }
  force: { runs: [git push --force, git push -f] }
  shell: { runs: "*" }
rules:
  no_force: { deny: force, message: Open a pull request instead. }
  no_leak: { deny: network, after: secret }
  tested: { deny: push, without: tests.ok, since: edit }
  check_in: { ask: shell, beyond: 20, since: prompt }
  not_stuck: { deny: repeat, beyond: 3, since: change }
  earned: { deny: pay, without: tests.ok, since: edit }
examples:
  - { runs: git push -f, expect: deny, rule: no_force }
  - { runs: git push, after: [{ runs: npm test, result: ok }], expect: grant }
  - { runs: git push, after: [{ runs: npm test | tail, result: ok }], expect: deny, rule: tested }
