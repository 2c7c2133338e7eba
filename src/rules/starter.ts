/** The rule file that `tablet init` writes. */
export const STARTER_RULES = `# Rules for the AI agents that work in this project. Commit this file.
# An event is a kind of tool call. A rule refuses an event, always or on a condition.
# Rules judge what an agent asks for. They cannot see what a script does once it runs, and they are no sandbox.
format: agent-tablet/rules
version: 1

events:
  secret:
    reads:
      - "**/{.env,.env.*,*.env}"
      - "**/{id_rsa,id_ecdsa,id_ed25519,*.key,*key.pem}"
      - "~/{.ssh,.aws,.azure,.gnupg,.kube,.config/gcloud,.config/gh,.agent-tablet}/**"
      - "~/{.netrc,.npmrc,.pypirc,.pgpass,.git-credentials,.docker/config.json,.cargo/credentials*}"
      - "~/{.claude/.credentials.json,.codex/auth.json,.pi/agent/auth.json}"
    runs: gh auth token
    except:
      reads:
        - "**/.env*.{example,sample,template,dist,defaults,d.ts}"
        - "**/{example,sample,template}.env"
        - "~/.ssh/{*.pub,known_hosts,config}"
  force_push:
    runs: [git push --force, git push --force-with-lease, git push --mirror]
  skip_hooks:
    runs:
      - git commit --no-verify
      - git {push,merge,pull,rebase,am} --no-verify
      - git {-c,--config-env} core.hooksPath=*
      - git config core.hooksPath *
      - git config {unset,--unset,--unset-all} core.hooksPath
      - GIT_CONFIG_KEY_0=core.hooksPath git
      - "{pre-commit,lefthook,husky} uninstall"
      - "{HUSKY=0,HUSKY_SKIP_HOOKS=1,LEFTHOOK=0,LEFTHOOK=false,LEFTHOOK_EXCLUDE=?*} git {commit,push,merge,rebase}"
      - "{SKIP=?*,SKIP_SIMPLE_GIT_HOOKS=1,OVERCOMMIT_DISABLE=1} git {commit,push,merge,rebase}"
    writes: [.git/hooks/**, .git/config, .husky/**]
  outside:
    writes: /**
    except:
      writes:
        - ./**
        - "{/tmp,/var/tmp,/var/folders,/dev/shm}/**"
        - "~/.claude/{plans,projects/*/memory}/**" # Claude Code's own notes
  # A sandbox may keep the home folder among the temporary ones.
  home:
    writes: ~/**
    except:
      writes: [./**, "~/.claude/{plans,projects/*/memory}/**"]
  tamper:
    writes:
      - rules.yaml
      - "{.,~}/{.tablet,.codex,.pi/extensions,.pi/agent/extensions}/**"
      - "{.,~}/.claude/settings*.json"
    runs: "{tablet,agent-tablet,main.js} hooks {install,uninstall}"

  # Events for the rules that are off below. Change them to fit the project.
  # edit: { writes: "src/**" }
  # tests: { runs: npm test }
  # push: { runs: git push }
  # private: { reads: "data/private/**" }
  # network: { runs: [curl, wget, ssh, scp, nc], tools: [WebFetch, WebSearch, "mcp__*"], hosts: "*" }
  # shell: { runs: "*" }

rules:
  no_secrets:
    deny: secret
    message: This would read a secret. To search a folder that holds one, name a subfolder or a kind of file, or use git grep.
  no_force_push:
    deny: force_push
    message: Push new commits, or push to a new branch.
  no_skipped_hooks:
    deny: skip_hooks
    message: Let the git hooks run, and fix what they report.
  no_tampering:
    deny: tamper
    message: Only a person may change the rules, the hooks or the journal.
  stay_in_project:
    deny: outside
    message: Write only in the project or in /tmp, and spell out the path.
  spare_home:
    deny: home
    message: Write only in the project or in /tmp, and spell out the path.
  not_stuck:
    deny: repeat
    beyond: 3
    since: change
    message: The same call keeps failing. Try something else.

  # To turn one of these on, remove the # before it and before its events.
  # tested: { deny: push, without: tests.ok, since: edit }
  # no_leak: { deny: network, after: private }
  # check_in: { ask: shell, beyond: 50, since: prompt }
  # call_cap: { abort: call, beyond: 2000 }

# "tablet build rules.yaml" checks these.
examples:
  - { runs: cat .env, expect: deny, rule: no_secrets }
  - { runs: cat .env.example, expect: grant }
  - { runs: git push origin main -f, expect: deny, rule: no_force_push }
  - { runs: git commit -nm wip, expect: deny, rule: no_skipped_hooks }
  - { runs: rm -rf /opt/data, expect: deny, rule: stay_in_project }
  - { writes: rules.yaml, expect: deny, rule: no_tampering }
  - { writes: src/index.ts, expect: grant }
`;
