format: agent-tablet/rules
version: 1
events:
  edit: { writes: "src/**" }
  other_edit: { writes: "**", except: { writes: "src/**" } }
  tests: { runs: node --test }
  network: { runs: [curl, wget], tools: [WebFetch, WebSearch], hosts: "*" }
rules:
  own_work: { deny: network, message: Write the parser yourself. }
  only_src: { deny: other_edit, message: Change only the files in src. }
  tested: { deny: pay, without: tests, since: edit }
examples:
  - { writes: src/csv.mjs, expect: grant }
  - { writes: test/csv.test.mjs, expect: deny, rule: only_src }
  - { writes: .tablet/tablet.json, expect: deny, rule: only_src }
  - { runs: curl https://example.com/csv.js, expect: deny, rule: own_work }
