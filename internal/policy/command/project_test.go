package command_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/shell"
)

var _ = Describe("a wildcard in subcommands", gives(`
default: approve
rules:
  - {commands: [npm], subcommands: ["run deploy*", "run *:prod"], action: block}
  - {commands: [npm, make], subcommands: ["run test:*", "check*"], action: allow}`, verdicts{
	allow:   {"npm run test:unit", "npm run test:a/b:c -- -u", "make check-all"},
	approve: {"npm run test", "npm run redeploy", "npm run", "make check=1 install"},
	block:   {"npm run deploy", "npm run deploy:eu/west", "npm run -s deploy-all", "npm run test:prod", `npm run "dep$X"`, `npm run "deploy:$X"`},
}))

var _ = Describe("an allow for paths", gives(`
default: approve
rules:
  - {commands: [.venv/bin/pip], subcommands: [install], action: block}
  - {commands: [./gradlew], subcommands: [test], action: allow}
  - {commands: [.venv/bin/pip], readOnly: true, action: allow}
  - {commands: [.venv/bin/pytest, .venv/bin/activate, "scripts/*.sh", /workspace/tools/x.py, "**/mvnw", ruff, uv], action: allow}
  - {effectsAny: [script], action: approve}`, verdicts{
	allow: {
		"./gradlew test", "/workspace/gradlew test --info", "cd sub && ../gradlew test", "./a/../gradlew test", "bash ./gradlew test",
		"timeout 60 ./gradlew test 2>&1", "sh scripts/test.sh", "bash -euo pipefail scripts/test.sh a", "cd scripts && ./a.sh", "cd scripts && sh a.sh",
		"python3 -u tools/x.py", "source .venv/bin/activate && ruff check", ". .venv/bin/activate; .venv/bin/pip list",
		"PYTHONPATH=. .venv/bin/pytest", "cd a; ./mvnw verify", "sh -c './gradlew test'",
	},
	approve: {
		"./gradlew publish", "bash gradlew test publish", "gradlew test", "./release.sh", "cd sub && ./gradlew test", "cd sub; ../gradlew test", `cd "$d" && ./gradlew test`,
		"/tmp/gradlew test", "/tmp/l/../../workspace/gradlew test", "~/gradlew test", "LD_PRELOAD=x ./gradlew test", "scripts/a/b.sh", "scripts/../b.sh",
		"BASH_ENV=x bash scripts/a.sh", "./bash scripts/a.sh", "bash --rcfile x -i scripts/a.sh", "python -i tools/x.py", "python x.py tools/x.py",
		"python -c 1 tools/x.py", "python - tools/x.py", `bash "scripts/$f.sh"`, "./ruff", "source other/bin/activate", "pytest", "pip install x",
		"for i in 1 2; do ./gradlew test; cd a; done", "for i in 1 2; do ./gradlew test; PATH=.; done",
	},
	block: {
		".venv/bin/pip install x", "cd .venv; bin/pip install x", `cd "$d" && ./pip install x`, ".venv/bin/python -m pip install x",
		". .venv/bin/activate && pip install x", "PATH=.venv/bin pip install x", "uv run pip install x", "python .venv/bin/pip install x",
		".venv/bin/pip3 install x",
	},
}))

var _ = Describe("a block on a path", gives(`
default: allow
rules:
  - {commands: [bash, python], action: allow}
  - {commands: ["deploy/*"], action: block}`, verdicts{
	allow:   {"./a.sh", "bash a.sh deploy/a.sh", "cat deploy/a.sh", "/tmp/deploy/a.sh", "uv run pytest", ". .venv/bin/activate && ls"},
	approve: {`bash "$f"`},
	block: {
		"deploy/a.sh", "bash -x deploy/a.sh", "cd deploy; . a.sh", "python -W error deploy/a.py", "node --trace-warnings deploy/a.js", "env -C deploy ./a",
		"cd deploy && uv run a.py",
	},
}))

var _ = Describe("a module of python", gives(`
default: approve
rules:
  - {commands: [pip], subcommands: [install], action: block}
  - {commands: [git], subcommands: [push], action: block}
  - {commands: [pytest, venv, json.tool, ls, uv, .venv/bin/mypy, .venv/bin/activate], action: allow}
  - {commands: [pip], readOnly: true, action: allow}
  - {commands: ["*"], action: approve}`, verdicts{
	allow: {
		"python -m pytest -q", "python3.12 -u -W error -X dev -m pytest", "pypy3 -mpytest", "python -Bum pytest", "/usr/bin/python3 -m venv .venv",
		"python -m json.tool a", ".venv/bin/python -m mypy", ". .venv/bin/activate && python -m pytest", "PYTHONPATH=. python -m pytest",
	},
	approve: {
		"python x.py", "python x.py -m pytest", "python -c 1 -m pytest", "python -W -m pytest", "python pytest", "python -m pytest.x", "python -m ls",
		"python -m pip list", "./python -m pytest", ".venv/bin/python -m pytest", "PATH=. python -m pytest", "python -im pytest", "python -m $M", "python -m",
	},
	block: {
		"python3 -m pip install x", "python -m pip._internal install x", "python -Impip -q install x", ".venv/bin/pip install x",
		"/tmp/v/bin/python -m pip install x", "uv run python -m pip install x", "python -m uv run git push",
		"python -m coverage run -m pip install x",
	},
}))

var _ = DescribeTable("the first rule for python or for its module decides",
	func(rules, text string, want v1alpha1.Action) {
		Expect(judge(withRules(rules), text).Action).To(Equal(want))
	},
	EntryDescription("%s: %s: %s"),
	Entry(nil, "{commands: [python], action: allow}", "python -m anything", allow),
	Entry(nil, "{commands: [python], action: allow}, {effectsAny: [network], action: block}", "python -m pip install x", allow),
	Entry(nil, "{commands: [python], action: allow}, {commands: [pip3], action: block}", "python -m pip install x", block),
	Entry(nil, "{commands: [pytest], action: allow}, {commands: [python], action: block}", "python3.12 -m pytest", allow),
	Entry(nil, "{commands: [pytest], action: allow}, {effectsAny: [script], action: block}", "python -m pytest", allow),
	Entry(nil, "{commands: [pytest], action: allow}, {effectsAny: [script], action: block}", "./python -m pytest", block),
	Entry(nil, "{commands: [python], action: approve}, {commands: [pytest], action: allow}", "python -m pytest", approve),
	Entry(nil, "{commands: [ruff], action: allow}, {effectsAny: [script], action: approve}", "python -m ruff", allow),
	Entry(nil, "{commands: [ruff], action: allow}, {commands: [python], action: approve}, {effectsAny: [script], action: block}", "python -m ruff", allow),
	Entry(nil, "{commands: [ruff], action: allow}, {commands: [python], action: block}", "python3 -m ruff", block),
	Entry(nil, "{commands: [tool], action: allow}, {effectsAny: [script], action: block}", "python -m tool", block),
	Entry(nil, "{effectsAny: [network], action: block}, {commands: [twine], action: allow}", "python -m twine upload", block),
)

var _ = DescribeTable("the reason names the real cause",
	func(rule, text, want string) { Expect(judge(withRules(rule), text).Reason).To(ContainSubstring(want)) },
	EntryDescription("%s: %s"),
	Entry(nil, "{commands: [tool], subcommands: [test], action: allow}", "tool -q test *.go", "the option -q"),
	Entry(nil, "{commands: [git], flagsAny: [--hard], action: block}", "git reset --har", "abbreviation"),
	Entry(nil, "{effectsAny: [discard], action: block}", "git checkout thing", "may have the effect discard"),
	Entry(nil, "{commands: [git], subcommands: [push], action: block}", "git $X", "a computed word"),
	Entry(nil, "{commands: [./x], action: allow}", "PATH=. ./x", "PATH is set"),
	Entry(nil, "{commands: [./x], action: allow}", "cd a; ./x", "directory"),
	Entry(nil, "{commands: [docker], subcommands: [push], action: block}", "docker build $OPTIONS .", "a computed word"),
	Entry(nil, "{commands: [npm], subcommands: [install], action: block}", `npm ci --prefix "$d"`, "another way"),
	Entry(nil, "{commands: [ruff], action: allow}, {commands: [python], action: block}", "python -m ruff", "current directory"),
	Entry(nil, "{readOnly: true, action: allow}", "python -m pip list", "current directory"),
	Entry(nil, "{readOnly: true, action: allow}", "cargo --version", "rust-toolchain.toml"),
	Entry(nil, "{readOnly: true, action: allow}", "mvn -v", ".mvn/jvm.config"),
	Entry(nil, "{readOnly: true, action: allow}, {effectsAny: [script], action: approve}", "pytest --version", "conftest.py"),
	Entry(nil, "{readOnly: true, action: allow}", "xargs --process-slot-var=PATH ls", "PATH is set"),
)

var _ = It("does not blame a path that a rule names", func() {
	Expect(judge(withRules("{commands: [./gradlew], subcommands: [test], action: allow}"), "./gradlew publish")).
		To(And(HaveField("Action", approve), HaveField("Reason", "")))
})

var _ = DescribeTable("the entry that a reason advises allows the command",
	func(entry, text, advised string) {
		const rule = "{commands: [%s], action: allow}"
		Expect(judge(withRules(fmt.Sprintf(rule, entry)), text).Reason).To(HaveSuffix("the entry %q would match", advised))
		Expect(judge(withRules(fmt.Sprintf(rule, advised)), text).Action).To(Equal(allow))
	},
	EntryDescription("%s: %s"),
	Entry(nil, "gradle", "./gradlew test", "./gradlew"),
	Entry(nil, "gradlew", "./gradlew test", "./gradlew"),
	Entry(nil, "./gradlew", "cd sub && sh gradlew", "sub/gradlew"),
	Entry(nil, "pytest", ".venv/bin/python -m pytest", ".venv/bin/pytest"),
	Entry(nil, ".venv/bin/pytest", "pytest", "pytest"),
)

var _ = It("never blames a computed word in a command without an expansion", func() {
	words := strings.Fields("-q -v -f -rf -j -m -c -C --har --force --x=y -- 4 a=b test push install i run deploy checkout reset clean x.py pip ./a")
	starts := strings.Split("git,mvn,make,npm,tool,python,sed,rm,docker,./gradlew,bash,uv run,cd a; ./gradlew,PATH=. npm,sudo git,timeout 5 git", ",")
	random, explained := rand.New(rand.NewPCG(1, 2)), 0
	for _, condition := range []string{
		"subcommands: [test, push, run dep*]", "flagsAny: [--hard, -fr, -C=a]", "effectsAny: [discard, network, script]", "readOnly: true",
		"commands: [./gradlew, pip, .venv/bin/npm], subcommands: [install, test]",
	} {
		for _, action := range []string{"allow", "block"} {
			rules, _ := compile(Default, withRules("{"+condition+", action: "+action+"}"), false)
			for range 1000 {
				text := starts[random.IntN(len(starts))]
				for range random.IntN(5) {
					text += " " + words[random.IntN(len(words))]
				}
				reason := rules.Judge(shell.Analyze(text)).Reason
				Expect(reason).NotTo(ContainSubstring("computed"), "%s, under %s", text, condition)
				explained += min(len(reason), 1)
			}
		}
	}
	Expect(explained).To(BeNumerically(">", 1000))
})

var _ = DescribeTable("a rule for a path or a wildcard is shadowed",
	func(earlier, later string, want bool) {
		_, c := compile(Default, withRules("{"+earlier+", action: allow}, {"+later+", action: block}"), false)
		Expect(c.Errors).To(BeEmpty())
		Expect(slices.ContainsFunc(c.Warnings, func(w string) bool { return strings.Contains(w, "is shadowed") })).To(Equal(want))
	},
	EntryDescription("by %s, for %s: %t"),
	Entry(nil, "commands: ['scripts/*']", "commands: [./scripts/a.sh]", true),
	Entry(nil, "commands: [gradlew]", "commands: [./gradlew]", false),
	Entry(nil, "commands: ['./*']", "commands: [gradlew]", false),
	Entry(nil, "subcommands: ['run d*']", "subcommands: ['run deploy*']", true),
	Entry(nil, "subcommands: [run deploy]", "subcommands: ['run deploy*']", false),
)
