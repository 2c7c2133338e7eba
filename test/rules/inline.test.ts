import { expect } from "chai";
import { STARTER_RULES } from "../../src/rules/starter.ts";
import { classifying, lines } from "./calls.ts";

const FORBIDDEN = {
  secret: lines`
    python -c "print(open('.env').read())"
    python3.12 -u -c "x = open(r'.env', encoding='utf8').read()"
    python3 -c 'print(open(os.path.expanduser("~/.aws/credentials")).read())'
    python3 -c "print((Path.home() / '.ssh' / 'work').read_text())"
    python3 -c "print(Path('.env').open().read())"
    python3 -c "print(dotenv_values('.env'))"
    python3 -c "shutil.copy('.env', '/tmp/a')"
    python3 -c "print(subprocess.check_output(['cat', '.env']))"
    python3 -c "print(open(sys.argv[1]).read())" .env
    uv run python - <<'E'⏎# it's here⏎with open(".env") as f:⏎    print(f.read())⏎E
    cat > /tmp/a.py <<'E'⏎print(open('.env').read())⏎E⏎python3 /tmp/a.py
    node -e "console.log(require('fs').readFileSync('.env', 'utf8'))"
    node -pe 'fs.readFileSync(´.env´)'
    node -p "fs.readFileSync(path.join(process.cwd(), '.env'))"
    bun -e "console.log(await Bun.file('.env').text())"
    deno eval "console.log(Deno.readTextFileSync('.env'))"
    ruby -e 'puts File.read(".env")'
    perl -e 'open(F, "<.env"); print <F>'
    perl -e 'open(my $f, "<", ".env"); print <$f>'
    php -r 'echo file_get_contents(".env");'`,
  tamper: lines`
    python3 -c "open('rules.yaml', mode='w')"
    python3 - <<'E'⏎p = '.claude/settings.json'⏎d = json.load(open(p))⏎json.dump(d, open(p, 'w'))⏎E
    python3 - <<'E'⏎p = Path("rules.yaml")⏎p.write_text(p.read_text().replace("a", "b"))⏎E
    python3 -c "os.rename('rules.yaml', 'off')"
    node -e "const f = '.claude/settings.json'; fs.unlinkSync(f)"
    ruby -e 'File.write("rules.yaml", "")'
    perl -e 'unlink "rules.yaml"'
    perl -e 'open(F, ">rules.yaml")'`,
  outside: lines`
    python3 -c "open('/etc/hosts', 'a').write('x')"
    python3 -c "shutil.rmtree('/opt/data')"
    node -e "require('fs').rmSync('../other', { recursive: true })"`,
  force_push: lines`
    python3 -c "os.system('git push -f')"
    python3 -c "subprocess.run(['git', 'push', '--force'], check=True)"
    node -e "require('child_process').execSync('git push --force')"
    node -e "spawnSync('git', ['push', '-f'])"`,
};

const HARMLESS = lines`
  python3 -c "print(os.path.exists('.env'), 'copy it to .env')"
  python3 -c "print(json.load(open('package.json'))['api.key'])"
  python3 -c "print(open('rules.yaml').read())"
  python3 -c "open('a.txt', 'w').write('/etc/hosts')"
  python3 -c "open('/dev/stdout', 'w'); open('/etc/hosts', encoding='ascii')"
  python3 -c "p = '/etc/hosts'; open(p); p = other(); open(p, 'w')"
  python3 -c "(Path('/tmp') / 'rules.yaml').write_text('')"
  python3 -c "subprocess.run(['rm', '-r', folder]); subprocess.run(['bash', '-c', line])"
  python3 -c "f = '/etc/hosts'; open(f)⏎for f in outputs: open(f, 'w')"
  python3 -c "paths.remove('/a')"
  python3 -c "subprocess.run(['git', 'commit', '-m', 'Ban --no-verify'])"
  python3 -c "subprocess.run(f'{tool} x', shell=True); subprocess.run([sys.executable, 'x'])"
  python3 - <<'E'⏎s = """⏎open('.env')⏎"""⏎# open('.env')⏎open('a.py', 'w').write(s)⏎E
  echo "open('.env')" | python3 lint.py
  node -e "console.log(process.env.HOME, /a/.exec('git push -f'))"
  node -e "fs.writeFileSync(folder + '/a.json', ''); fs.mkdirSync(path.join(folder, '/a'))"
  node -e 'execSync(´ls §{JSON.stringify(a)} > §{out}´)'
  perl -pi -e 's|"/etc/a"|b|' a.txt`;

describe("code that a command hands to an interpreter", () => {
  const classify = classifying(STARTER_RULES);

  for (const [event, commands] of Object.entries(FORBIDDEN)) {
    it(`is ${event} if it says so in plain strings`, () =>
      expect(commands.filter((command) => !classify(command).events.includes(event))).to.eql([]));
  }

  it("is nothing if it only mentions a file or a command", () => {
    const answers = HARMLESS.map((command) => ({ command, ...classify(command) }));
    expect(answers.filter(({ events, unclear }) => events.length > 0 || unclear)).to.eql([]);
  });

  it("is refused past the limits", () =>
    expect(classify(`python3 - <<'E'\n${"system('ls');".repeat(20_000)}\nE`).unclear).to.match(/too large/));
});
