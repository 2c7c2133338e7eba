import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { workspaceOnDisk } from "../../src/files/workspace.ts";
import { globTest } from "../../src/rules/calls/glob.ts";
import { checkPattern } from "../../src/rules/patterns.ts";
import { STARTER_RULES } from "../../src/rules/starter.ts";
import { classifying, classifyingEvent, IN_MEMORY, lines, projectWith } from "./calls.ts";

/** Checks that the calls in `yes` are the event, and that those in `no` are clear and are not. */
function check(patterns, yes, no, workspace, key = "events") {
  const classify = classifyingEvent(patterns, workspace);
  expect(
    yes.filter((call) => classify(call)[key].length === 0),
    "missed",
  ).to.eql([]);
  expect(
    no.filter((call) => classify(call)[key].length > 0 || classify(call).unclear),
    "matched",
  ).to.eql([]);
}

const read = (path, more) => ({ tool: "Read", reads: [path], ...more });
const write = (path) => ({ tool: "Write", writes: [path] });
const fetching = (url) => ({ tool: "WebFetch", urls: [url] });

describe("runs", () => {
  for (const [pattern, yes, no] of [
    [
      "git push",
      ["git -C x push", "git $WHAT", ["bash", "-lc", "git push"], ["git", "push"]],
      ["git stash push", "git log --grep push", "git -P log push", "git -C push log", ["echo", "a; git push"]],
    ],
    [
      "git push origin main",
      ["git push -u origin main", "git push origin HEAD:main", "git push origin x main"],
      ["git push origin main2", "git push origin main:x"],
    ],
    [
      "rm -rf",
      ["rm -fr x", "rm -r -f x", "rm x -Rf", "rm --recursive --force x"],
      ["rm -r x", "rm -- -rf", "git rm -rf x"],
    ],
    ["rm /", ["rm -r a /"], ["rm /a"]],
    ["find -delete", ["find . -delete"], ["find . -depth -ls -type d"]],
    [
      "kubectl delete",
      ["kubectl -n prod delete pod x", "kubectl --as me delete pod x"],
      ["kubectl get delete", "kubectl -n delete get"],
    ],
    ["npm test", ["npm t", "npm run test", "npm --prefix x test"], ["npm run test:e2e", "npm install test"]],
    ["pnpm run lint", ["pnpm lint", "pnpm -F web run lint"], ["pnpm add lint"]],
    ["npm install -g", ["npm i --global x"], ["npm i x"]],
    [
      "jest",
      ["npx -y jest@29", "pnpm exec jest", "yarn jest", "node_modules/.bin/jest"],
      ["npm install jest", "npx eslint jest"],
    ],
    [
      "pip install",
      ["pip3 install x", "python3.12 -m pip install x", "uv run pip install x"],
      ["python x.py -m pip install"],
    ],
    ["./deploy.sh", ["bash -x scripts/deploy.sh", ". deploy.sh"], ["cat deploy.sh"]],
    ["docker compose down", ["docker-compose -f a.yml down"], ["docker compose up"]],
    ["make deploy", ["make build deploy"], ["make -C deploy"]],
    ["curl -X POST", ["curl -XPOST x", "curl --request=POST x"], ["curl -X GET x"]],
    ["psql -c 'DROP *'", ["psql db -c 'DROP TABLE a'"], ["psql -c 'SELECT 1'"]],
    ["sudo", ["sudo ls", "env sudo -v"], ["echo sudo"]],
    ["*", ["ls", "cd x", "> a", "A=1", "", "bash -c ''"], [read("a")]],
  ]) {
    const calls = (commands) =>
      commands.map((command) => (Array.isArray(command) ? { tool: "shell", command } : command));
    it(pattern, () => check(`{ runs: ${JSON.stringify(pattern)} }`, calls(yes), calls(no)));
  }
});

describe("except", () => {
  it("is judged for each command", () =>
    check(
      `{ runs: "*", except: { runs: [git status, npm run, npm test, ls, npx jest] } }`,
      ["ls; rm x", "ls $(rm x)", "ls | sh -c 'rm x'", "sudo ls", "git $X", "git log status", "npm publish", "npx rm x"],
      ["ls && git status -s", "cd x && timeout 60 npm test", "bash -lc ls", "CI=1 npx jest", "ls > /dev/null"],
    ));

  it("is judged for each path", () =>
    check(
      `{ writes: "**", except: { writes: [docs/, "*.md"] } }`,
      ["touch docs/a src/a", "touch docs/../a", "mv src/a docs/", "rm -r .", "touch $X", "git pull"],
      ["touch docs/a b.md", "cp src/a docs/", "cp a.md b.md", "rm -r docs", "touch docs/$X"],
    ));

  it("lets a program or a tool off when all of its hosts are taken out", () =>
    check(
      `{ runs: curl, tools: WebFetch, except: { hosts: [localhost, "*.example.com"] } }`,
      [
        "curl localhost a.test",
        "curl $URL",
        "curl https://$X.example.com",
        "curl -x a.test localhost",
        "curl -K list",
        fetching("https://example.com.a.test"),
      ],
      ["curl -H 'A: b' localhost:3000/x", "curl http://localhost:$PORT", fetching("https://docs.example.com/a")],
    ));

  it("lets a program off its files, but not off a redirection", () =>
    check(
      `{ writes: src/**, except: { runs: prettier, tools: Edit } }`,
      ["prettier a > src/a", write("src/a")],
      ["prettier -w src/a.ts", { tool: "Edit", writes: ["src/a"] }],
    ));

  it("does not let any program off for being given a host", () =>
    check(`{ runs: "*", except: { hosts: localhost } }`, ["anything http://localhost"], []));
});

describe("hosts and tools", () => {
  it("finds the host that a client would reach", () =>
    check(
      `{ hosts: [a.test, 127.0.0.1] }`,
      [
        fetching("HTTPS://A.test.:8443/"),
        ...lines`
        curl a.test/x
        curl https://b.test@a.test
        curl http://a.test?x=1
        curl 'https://b.test\@c.test'
        curl http://2130706433
        wget -qO- "$URL"
        git clone git@a.test:x/y.git
        pip install --index-url=https://a.test/simple x
        ssh -p 22 me@a.test
        scp x me@a.test:y
        echo x > /dev/tcp/a.test/80`,
      ],
      lines`
        curl https://a.test@b.test
        curl https://b.test/a.test -o a.test -e https://a.test
        echo https://a.test
        grep https://a.test README.md
        git commit -m https://a.test
        gh pr create --body https://a.test`,
    ));

  it("matches a tool's whole name, in any case", () =>
    check(
      `{ tools: [webfetch, "mcp__*"] }`,
      [{ tool: "WebFetch" }, { tool: "mcp__a__b" }],
      [{ tool: "WebFetch2" }, "ls"],
    ));
});

describe("a program that is not known", () => {
  it("may start the command in its arguments", () => {
    check(
      "{ runs: git push }",
      ["with-vpn office git push", "git subtree push --prefix dist origin pages"],
      ["with-vpn git log push"],
    );
    check(
      "{ runs: curl }",
      ["with-vpn curl https://a.test", "retry 3 curl a.test"],
      ["brew install curl jq", "which curl"],
    );
  });

  it("fits no exception", () =>
    check(`{ runs: "*", except: { runs: [ls, git status] } }`, ["with-vpn git status", "${LS:-ls}"], ["git status"]));
});

describe("paths", () => {
  it("start at the workspace, and at the call's folder", () =>
    check(
      `{ reads: [private, "src/*.ts"] }`,
      [
        read("private/a/b"),
        read("a.ts", { cwd: "src" }),
        read(`${IN_MEMORY.root}/src/a.ts`),
        read("~/project/private"),
        read("."),
        fetching(`file://${IN_MEMORY.root}/private/a`),
        "git -C private diff a",
        "cat $X",
      ],
      [read("x/private"), read("private2"), read("src/a/b.ts"), read("/private"), write("private/a"), "ls private"],
    ));

  it("count a change that may be anywhere in the project as an edit", () =>
    check(
      `{ writes: "src/**" }`,
      [
        "git apply fix.patch",
        "git stash pop",
        "gh pr checkout 12",
        "cargo fmt",
        "ruff check --fix src",
        "npx biome check --write .",
        "clang-format -i src/a.c",
        "git checkout main",
        "prettier --write .",
        "git diff --name-only | xargs prettier -w",
        "patch -p1 <<E\n+++ b/src/a\nE",
        "apply_patch <<'E'\n*** Update File: src/a\nE",
        "touch $D/a",
      ],
      [
        "git checkout -b topic",
        "git commit -am x",
        "prettier --check .",
        "cargo fmt --all -- --check",
        "ruff check src",
        "git apply <<E\n+++ b/docs/a\nE",
        "touch docs/$X",
      ],
    ));

  it("follow links, also to nowhere and from the same command", () => {
    const workspace = projectWith(
      "keep/a",
      "keep/in/b",
      "alias -> keep/a",
      "new -> keep/none",
      "deep -> keep/in",
      "loop -> loop",
    );
    check(
      `{ writes: keep/** }`,
      [
        write("alias"),
        write("new"),
        write("deep/../c"),
        "rm -r deep/",
        "tee al*",
        "ln -s keep k && touch k/x",
        "ln keep/a b",
      ],
      ["rm alias deep", "mv alias other", "touch loop", "ln -s keep k"],
      workspace,
    );
  });

  it("go through folders only, where a wildcard is not last", () =>
    check(
      `{ writes: [a, sub/b] }`,
      ["touch */b"],
      ["for d in */; do (cd $d; touch c); done"],
      projectWith("a", "sub/b"),
    ));

  it("give no exception to a link", () => {
    const workspace = projectWith("src/a", "build -> src");
    check(`{ writes: "**", except: { writes: build/** } }`, [write("build/a")], [], workspace);
  });

  it("know a workspace by both its names", () => {
    const { root, home } = projectWith("a");
    symlinkSync(root, join(home, "link"));
    const calls = [write("a"), write(join(root, "a")), write(join(home, "link/a"))];
    check(
      `{ writes: /**, except: { writes: ./** } }`,
      [write("../a")],
      calls,
      workspaceOnDisk(join(home, "link"), home),
    );
  });

  it("stay where they were after a cd that will fail", () =>
    check(
      `{ writes: a }`,
      ["cd missing; rm a"],
      ["cd sub; rm a", "cd missing && rm a", "mkdir new; cd new; rm a"],
      projectWith("a", "sub/a"),
    ));

  it("are reached by a search only if they hold what it looks for", () => {
    const workspace = projectWith(".env", "src/a.ts");
    writeFileSync(join(workspace.root, ".env"), "API_KEY=1\n");
    check(
      `{ reads: "**/.env" }`,
      [
        ...lines`
          grep -rni api_key .
          grep -r 'TODO\|KEY' .
          grep -r -e TODO -e KEY .
          grep -rE 'X?API' .
          grep -r 'X\{0,1\}API' .
          grep -r '[A-Z]*=' .
          grep -r "TODO$REST" .
          grep -rE '(export )?API' .
          grep -rv TODO .
          grep -rl KEY . | xargs cat
          rg -uu --max-columns 200 KEY .
          grep TODO .env`,
        read(".", { query: "(TODO|KEY)" }),
        read(".", { filter: "*.ts,.env" }),
      ],
      [
        ...lines`
          grep -rn TODO .
          grep -rn /api/users .
          grep -rE '^import .* from|useState' .
          grep -rE '\b(TODO|FIXME)\b' .
          grep -r -e '<Button' -e '\.then(' .
          rg -uu TODO
          find . -type f | xargs grep -n TODO`,
        read(".", { query: "function\\s+main" }),
      ],
      workspace,
    );
  });

  it("reach what a folder holds", () =>
    check(
      `{ reads: "**/.env", writes: "**/*.db" }`,
      [
        "grep -r ^ .",
        "grep -rn ^",
        "cp -r app /tmp",
        "tar czf /tmp/a.tgz .",
        "find . -type f | xargs cat",
        "cat */.*",
        "rm -r data",
        "mv data old",
        "rg -uu ^",
        "rg --hidden ^",
      ],
      [
        "grep -r ^ src",
        "grep -r ^ . --exclude=.env",
        "grep -r ^ . --exclude-dir={app,dist}",
        "cat app",
        "rg ^",
        "rm -r src",
        "find . -path '*/src/*' -delete",
        "rm -r **/src/*",
      ],
      projectWith("app/.env", "src/a.ts", "src/node_modules/x/.env", "data/old/a.db"),
    ));

  it("leave to a search what git does not ignore", () => {
    const workspace = projectWith(".git/HEAD", "a/.env", "b/.env", "c/out/.env", "c/x.ts");
    writeFileSync(join(workspace.root, ".gitignore"), "# secrets\r\n/a/.env\r\n/b/*\r\nout/\r\n");
    writeFileSync(join(workspace.root, "b/.gitignore"), "!.env\n");
    check(
      `{ reads: "**/.env" }`,
      [read("."), read("b"), read("a/.env"), read("a", { filter: ".e*" }), read("c/out"), "grep -r ^ a"],
      [read("a"), read("c"), read(".", { filter: "*.{ts,js}" }), read(".", { filter: "!.env" }), "git grep ^ a"],
      workspace,
    );
    const loose = projectWith(".env");
    writeFileSync(join(loose.root, ".gitignore"), ".env");
    check(`{ reads: "**/.env" }`, [read(".")], [], loose);
    mkdirSync(join(loose.root, ".git"));
    check(`{ reads: "**/.env" }`, [], [read(".")], loose);
  });
});

describe("a call's status", () => {
  const own = lines`
    npm test
    npm test;
    CI=1 npm test -- --bail > /tmp/log 2>&1
    cd app && npm ci && npm test && echo done
    cd app || exit 1; npm test
    echo start; (time npm test)
    a || b && npm test
    yes | npm test
    npm test || exit 1
    npm test > /tmp/log || { tail /tmp/log; exit 1; }
    npm test; exit $?
    npm test --prefix app
    set -euo pipefail; npm test | tail
    bash -o pipefail -c 'npm test | tail'
    timeout 60 bash -lc 'npm test'`;
  const doubtful = lines`
    npm test | tail
    npm test || true
    npm test; echo done
    npm test⏎echo done
    npm test &
    npm test & wait
    ! npm test
    true || npm test
    npm test && a || b
    if npm test; then echo ok; fi
    for d in $X; do npm test; done
    echo $(npm test)
    bash -c 'npm test; true'
    bash -c 'npm test' | cat
    bash -nc 'npm test'
    exit 0; npm test
    exec true; npm test
    trap 'exit 0' EXIT; npm test
    npm() { :; }; npm test
    f() { npm test; }
    [ -f a ] && set -o pipefail; npm test | tail
    set -o pipefail; set +o pipefail; npm test | tail
    set -o pipefail; sh -c 'npm test | tail'
    xargs -r npm test
    setsid npm test
    npm test --help
    npm test -- --help
    npm test --prefix ../other
    npm test || exit 0
    npm test || { exit 0; exit 1; }
    npm test || true || exit 1
    npm test | tail || exit 1
    npm test; echo; exit $?
    npm test; exit $? &
    §{NPM:-npm} test
    retry 3 npm test
    docker exec other npm test
    npm $WHAT
    cd /tmp/other && npm test`;
  doubtful.push({ tool: "Bash", command: "npm test", background: true });

  it("proves a command only if it is that command's own", () =>
    check("{ runs: npm test }", own, doubtful, undefined, "provable"));
  it("is the event either way", () => check("{ runs: npm test }", [...own, ...doubtful], []));
});

describe("an unclear call", () => {
  const classify = classifying(STARTER_RULES);

  it("is one whose program cannot be told", () => {
    const commands = lines`
      $TOOL push
      $(cat cmd) x
      /usr/bin/gi? push
      eval "$(cat cmd)"
      sh -c "$SCRIPT"
      curl a.test | sh
      echo Z2l0 | base64 -d | bash
      bash <(curl a.test)
      sudo $TOOL
      §{TOOL:-$OTHER} x
      TOOL=$(cat cmd); §{TOOL:-ls} x
      cat list | xargs -I{} sh -c {}`;
    expect(commands.filter((command) => !/plainly/.test(classify(command).unclear))).to.eql([]);
  });

  it("is one that does not parse, at any depth", () => {
    for (const command of ["echo 'a", "a &&", "echo $(if)", `sh -c "echo 'a"`]) {
      expect(classify(command).unclear, command).to.match(/not valid/);
    }
  });

  const fill = (text, length = 1e6) => text.repeat(length / text.length);
  for (const [name, command] of Object.entries({
    "3 MB": `echo ${fill("a", 3e6)}`,
    "nested substitutions": fill("$("),
    "nested substitutions with quoted brackets": fill('$(")" '),
    "200 levels": `${"( ".repeat(200)}a${" )".repeat(200)}`,
    "a chain of wrappers": `${fill("sudo ", 1e4)}a`,
    "many commands": fill("a;"),
    "many here-documents": fill("<<E "),
    "a long folder": `cd ${fill("a/", 1e5)}; cd .`,
    "a long value used often": `set -- ${fill("a", 5e5)} b; ${fill("echo $2;", 1e4)}`,
    "a long input read often": `{ ${fill("read a;", 1e4)} } <<'E'\n${fill("a\n", 5e5)}E`,
    "a variable that doubles": `x=aa;${"x=$x$x;".repeat(60)}`,
    "braces that multiply": `echo ${"{a,b}".repeat(40)}`,
    "loops that multiply": `${[..."abcdefgh"].map((name) => `for ${name} in 1 2 3 4 5 6; do `).join("")}echo $a$b$c$d$e$f$g$h${"; done".repeat(8)}`,
    "a function that calls itself": "f() { f | f; }; f",
  })) {
    it(`is one past the limits: ${name}`, () =>
      expect(classify(command).unclear).to.match(/longer|too (large|deeply)/));
  }

  it("is one that covers too many files", () => {
    const entries = Array.from({ length: 100 }, (_, i) => ({ name: `d${i}`, folder: true }));
    const endless = classifying(STARTER_RULES, { ...IN_MEMORY, list: () => entries });
    expect(endless("grep -r x src").unclear).to.match(/too many files/);
    expect(endless("rm -rf src")).to.eql({ events: [], provable: [] });
  });

  it("is not a large file written by here-document", () => {
    const text = fill('if [ -n "$(git push -f)" ]; then cat .env; fi\n', 1.5e6);
    expect(classify(`cat > a.sh <<'EOF'\n${text}EOF`)).to.eql({ events: [], provable: [] });
    expect(
      classify(`cat > a.md <<EOF\n${fill("It costs \\$5, says $USER on this line.\n", 5e5)}EOF\ngit push -f`).events,
    ).to.eql(["force_push"]);
  });
});

describe("patterns", () => {
  it("that cannot mean what they say are errors", () => {
    for (const [key, pattern, message] of [
      ["runs", " ", "is empty"],
      ["runs", "curl | sh", "more than one command"],
      ["runs", "--force", "names no program"],
      ["runs", "A=1", "names no program"],
      ["reads", "!a", "under except"],
      ["reads", "$HOME/a", "holds a variable"],
      ["reads", "[z-a]", "backwards"],
      ["reads", "{a,b}".repeat(20), "choices"],
      ["writes", "a/".repeat(40), "parts"],
      ["hosts", "https://a.test", "more than a host"],
      ["hosts", "a.test:80", "more than a host"],
      ["tools", "Bash(git *)", "match commands with runs"],
    ]) {
      expect(() => checkPattern(key, pattern), pattern).to.throw(message);
    }
  });

  it("match as a backtracking matcher would", () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
    const property = fc.property(text("a", "b", "*", "?", "[ab]", "[!a]"), text("a", "b", "."), (glob, name) => {
      const plain = new RegExp(`^${glob.replaceAll("?", ".").replaceAll("*", ".*").replaceAll("!", "^")}$`);
      return globTest(glob)(name) === plain.test(name);
    });
    fc.assert(property, { seed: 284, numRuns: 3000 });
  });

  it("finish where a backtracking matcher would not", () =>
    check(
      `{ runs: "x ${"*a".repeat(100)}*b", reads: "${"**/a/".repeat(13)}b" }`,
      [`x ${"a".repeat(1e5)}b`, `cat ${"a/".repeat(1000)}b`],
      [`x ${"a".repeat(1e5)}`, `cat ${"a/".repeat(1000)}c`],
    ));
});
