package command_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Command")
}

const (
	allow   = v1alpha1.ActionAllow
	approve = v1alpha1.ActionApprove
	block   = v1alpha1.ActionBlock
)

func compile(g Gomega, source string, cluster bool) (*command.Rules, *strict.Checker) {
	var spec v1alpha1.Commands
	g.Expect(yaml.UnmarshalStrict([]byte(source), &spec)).To(Succeed())
	var c strict.Checker
	return command.Compile(&c, field.NewPath("spec", "commands"), &spec, cluster), &c
}

func judge(policy, text string) command.Finding {
	GinkgoHelper()
	rules, c := compile(Default, policy, false)
	Expect(c.Errors).To(BeEmpty())
	return rules.Judge(shell.Analyze(text))
}

type verdicts = map[v1alpha1.Action][]string

func gives(policy string, cases verdicts) func() {
	return func() {
		for _, want := range v1alpha1.Actions() {
			for _, text := range cases[want] {
				It(string(want)+": "+text, func() { Expect(judge(policy, text)).To(HaveField("Action", want)) })
			}
		}
	}
}

const coding = `
default: approve
rules:
  - {commands: [git], subcommands: [push], action: block, message: Leave pushing to CI.}
  - {commands: [git], subcommands: [add, commit], action: allow}
  - {commands: [gh], subcommands: [pr view, pr list], action: allow}
  - {commands: [kill], flagsAny: ["-9"], action: block}
  - {commands: [make, pytest, yarn], action: allow}
  - {readOnly: true, action: allow}`

var _ = Describe("a policy that asks by default", gives(coding, verdicts{
	allow: {
		"", "# git push", "X=1", "ls -la | grep test | wc -l", "sed -n '10,20p' a.py", "find . -name '*.go' | xargs grep -n TODO",
		`grep -rn 'say "hi"; rm -rf x' src`, "echo $HOME", "ls *.go ~/x", "cd src && git status", "git -C sub add .",
		"git commit -m \"$(cat <<'EOF'\nUse `git push` later\nEOF\n)\"", "make test 2>&1 | tail -n 20", "LC_ALL=C timeout 60 pytest",
		`for f in a b; do wc -l "$f"; done`, "gh pr view 12", "bash -lc 'ls | head'", "PYTHONPATH=. pytest", "export CI=1; yarn test",
		"command -v git", "env | sort", `find . -name '*.go' -exec grep -l x {} +`, "set -euo pipefail; ls", "GIT_PAGER=cat git log",
		`ls | while read -r f; do cat "$f"; done`, "diff <(sort a) <(sort b)", "time make", "/usr/bin/git status",
		`show() { head "$1"; }; show a`, `printf '%s\n' "$X"`, "ls | xargs", "ls | xargs --process-slot-var=SLOT wc", "terraform version",
	},
	approve: {
		"gh pr merge 12", "gh pr $X", "sed -i s/a/b/ a.py", "find . -name '*.o' -delete", "ls; rm a", "echo $(rm a)", "./ls", "PATH=. ls",
		"PATH=.; ls", "sudo ls", "$CMD a", "ls (", "echo ls | sh", "./make", "LD_PRELOAD=x pytest", "GIT_EXTERNAL_DIFF=x git diff",
		"ls() { echo; }; ls", "ls | xargs sed -n", "sed -{n,i} p a", "kill 12", "cat < /dev/tcp/localhost/1", "bash x.sh",
	},
	block: {
		"git push", "git -C sub push origin main", "CI=true git push", "/usr/bin/git push", "./git push", "git $VERB", "{ ls; git push; }",
		"X=$(git push)", "cat <<EOF\n$(git push)\nEOF", "env -u X timeout 5 git push", "sh -c 'git push'", `eval "$X"; git push`,
		"kill -9 12", "kill $X", "echo push | xargs git", "git pu*", "sudo git push", "PATH=. git push", "git() { :; }; git push",
	},
}))

var _ = Describe("a policy of effects", gives(`
default: allow
rules:
  - {effectsAny: [privileged, disk, forcePush], action: block}
  - {effectsAny: [delete, discard, network], action: approve}`, verdicts{
	allow: {"ls -la", "echo 'rm -rf /'", "grep rm notes.txt", "git clean -n", "./build.sh", `echo > "$F"`, "PATH=. ls", "~/bin/tool", "source env.sh"},
	approve: {
		"rm -rf build", "./rm a", "ls | xargs rm", "find . -name '*.o' -exec rm {} +", "git clean -fdx", "git reset --hard", `eval "$X"`,
		"echo > /dev/tcp/$H/80", "busybox rm a",
	},
	block: {
		"git push -f", "git push origin +main", "sudo ls", "su -c ls", "mkfs.ext4 /dev/sdb", "cat a > /dev/sda", "cd /dev && cat a > sda",
		"cat a > /dev/$D", "cat a > //dev/./nvme0n1",
	},
}))

var _ = Describe("a policy that blocks by default", gives(`
default: block
unparseable: allow
rules:
  - {commands: [git], subcommands: [push], action: approve}
  - {commands: [nohup], action: approve}
  - {commands: [env], flagsAny: [-i], action: approve}
  - {commands: [ls, grep, "python3.[!0]*"], action: allow}
  - {effectsAny: [script], action: allow}`, verdicts{
	allow:   {"cd a; true; [ -f a ]; X=1", "timeout 5 ls", "env grep -i a", "python3.12", "./x.sh"},
	approve: {"git push", "git push $X", "nohup ls", "env -i ls"},
	block:   {"git $X", "eval ls", "sudo ls", "PATH=. ls", "nohup rm a"},
}))

var _ = Describe("a policy that allows by default", gives(`
default: allow
unparseable: allow
rules:
  - {commands: [git], subcommands: [commit], action: approve}
  - {commands: [git], subcommands: [status], action: allow}
  - {commands: [git, sh], action: block}
  - {commands: [sed], readOnly: true, action: approve}
  - {effectsAny: [script], action: approve}`, verdicts{
	allow:   {"git status", "$X", "sed -i s/a/b/ a", "bash -c ls", "PYTHONPATH=. ls"},
	approve: {"git commit", "sed -n p a", "sed $X a", "./x", "PATH=. ls"},
	block:   {"git $X", "./git status", "ls | sh", "sh -c ls"},
}))

var _ = Describe("what a runner starts", gives(`
default: approve
rules:
  - {effectsAny: [privileged, forcePush, discard], action: block}
  - {commands: [rm], flagsAny: [-r], action: block}
  - {commands: [git, uv, uvx, poetry, pipenv, bundle, conda, npx, npm, pnpm, fd, parallel], action: allow}
  - {effectsAny: [script, delete], action: approve}
  - {commands: ["*"], action: approve}`, verdicts{
	allow: {
		"uv run pytest", "uv run --new-option x pytest -k 'git push -f'", `uv run --with "$X" python a.py`, "uv run ./a.sh", "uv add sudo",
		"uv run echo run sudo", "npx -y jest", "git rebase -x 'make test' main", "git submodule foreach git status", "git bisect run make",
		"git commit -m rebase -m '-x sudo'", "fd -e go -x wc -l", "fd -tx sudo", "git push --force-if-includes",
	},
	approve: {"uv run rm a", "uv run $X", `git rebase -x "$X" main`, "fd -x unlink", "pdm run ls", "uv run ls; ls"},
	block: {
		"git submodule foreach git reset --hard", "git submodule foreach 'git push -f'", "git -C a submodule -q foreach --recursive sudo a",
		"git submodule foreach 'git push' -f", "git rebase -x 'sudo rm -rf a' main", "git rebase main -ix'sudo a'", "git rebase --exe='sudo a'",
		"git bisect run git push -f", "git difftool -x 'sudo a'", "git filter-branch --tree-filter 'rm -r a'",
		"uv run sudo a", "uv run --new x sudo a", "uv run --new sudo a", "uv --directory run run sudo a", "uv run -- sudo a", "uvx sudo@1 a",
		"uv tool run sudo", "poetry run env sh -c 'sudo a'", "pipenv run uv run sudo a", "bundle exec 'sudo a'", "conda run -n a sudo a",
		"npx -p a sudo a", "npx -c 'sudo a'", "npm exec -- sudo a", "npm exec rm -- -r a", "pnpm dlx sudo",
		"fd -x rm -r", "fd -HX sudo a {}", `fd -x ls \; --exec sudo a`, "fd --exec=sudo", "parallel sudo ::: a", "parallel ::: ls 'sudo a'",
		"git push --force-with-lease --force-if-includes",
	},
}))

var _ = Describe("operands after cd /tmp", gives(coding, verdicts{
	allow: {
		"cd /tmp && touch x", "cd /tmp; rm -r ./x y/", "cd /tmp && ls | tee x", "cd /tmp/a && cp /workspace/b .", "env -C /tmp sed -i 1d x",
	},
	approve: {
		"cd /tmp/a; rm x", "cd /tmp && rm ../x", "cd /tmp && rm -r .", "cd /tmp && rm ~/x", "cd /tmp && rm *", "cd /tmp && rm x /workspace/y",
		"(cd /tmp); rm x", "cd /tmpx && rm x", "cd /tmp && cd - && rm x", "cd /tmp && git -C /workspace diff --output=x",
		"cd /tmp; while true; do rm x; cd /workspace; done", "cd /tmp; f() { rm x; }; cd /workspace; f",
		"f() { cd /workspace; }; cd /tmp; f; rm x", `cd /tmp && find /workspace -execdir rm x \;`, "cd /tmp && cp -t /workspace x",
	},
}))

var _ = Describe("the variable of a loop", gives(coding, verdicts{
	allow: {`for f in *.py; do sed -n 1p "$f"; done`, `for f in a/* b/*; do sort "${f}"; done; for f in *; do sort "$f"; done`},
	approve: {
		`for f in *.py -i; do sed -n 1p "$f"; done`, `for f in -i*; do sed -n 1p "$f"; done`, `for f in $X; do sort "$f"; done`,
		`for f in *; do sort $f; done`, `for f in *; do f=-oa; sort "$f"; done`, `for f in *; do sort "${f#a}"; done`,
		`for f in *; do while true; do sort "$f"; read f; done; done`, `g() { f=-oa; }; for f in *; do g; sort "$f"; done`,
		`for f in *; do for f in -oa; do :; done; sort "$f"; done`, `for _ in *; do : -oa; sort "$_"; done`,
	},
}))

var _ = It("blocks what it sees of a command that is over a limit", func() {
	for _, padding := range []string{strings.Repeat("a;", shell.MaxTokens), strings.Repeat("a", shell.MaxBytes)} {
		Expect(judge(coding, "git push; "+padding).Action).To(Equal(block))
		Expect(judge("{default: allow, unparseable: block}", padding+"; git push").Action).To(Equal(block))
	}
})

var _ = DescribeTable("a finding explains itself",
	func(text string, want command.Finding) { Expect(judge(coding, text)).To(Equal(want)) },
	Entry(nil, "ls; rm a; env git push", command.Finding{Action: block, Field: "commands.rules[0]", Message: "Leave pushing to CI.", Part: "env git push"}),
	Entry(nil, "ls && rm a > b", command.Finding{Action: approve, Field: "commands.default", Part: "rm a"}),
	Entry(nil, "PATH=.; make", command.Finding{Action: approve, Field: "commands.default", Part: "make", Reason: "PATH is set"}),
	Entry(nil, "ls; $X a", command.Finding{Action: approve, Field: "commands.unparseable", Part: "$X a", Reason: "the name of the program is computed"}),
	Entry(nil, "cd a && ls", command.Finding{Action: allow, Field: "commands.rules[5]", Part: "ls"}),
	Entry(nil, "cd a", command.Finding{Action: allow, Field: "commands"}),
)

var _ = It("repeats a bounded part of a command", func() {
	Expect(len(judge(coding, "rm "+strings.Repeat("a", 1<<20)).Part)).To(BeNumerically("<", 400))
})

// FuzzJudge checks that nothing after a blocked command loosens its verdict.
func FuzzJudge(f *testing.F) {
	rules, _ := compile(NewWithT(f), coding, false)
	f.Add(`find . -exec sh -c 'sed -n p "$1"' _ {} \; | xargs -I% git -C % log > a`)
	f.Fuzz(func(t *testing.T, text string) {
		rules.Judge(shell.Analyze(text))
		if finding := rules.Judge(shell.Analyze("git push; :\n" + text)); finding.Action != block {
			t.Errorf("got %+v", finding)
		}
	})
}

var _ = DescribeTable("what lies past a limit gets the strictest action of any rule", func(text string) {
	const lenient = "{default: allow, unparseable: allow, rules: [%s]}"
	Expect(judge(fmt.Sprintf(lenient, "{commands: [git], subcommands: [push], action: block}"), text)).
		To(And(HaveField("Action", block), HaveField("Message", ContainSubstring("Split it up"))))
	Expect(judge(fmt.Sprintf(lenient, "{commands: [git], action: approve}"), text).Action).To(Equal(approve))
	Expect(judge(fmt.Sprintf(lenient, ""), text).Action).To(Equal(allow))
},
	Entry("bytes", "# "+strings.Repeat("a", shell.MaxBytes)+"\ngit push"),
	Entry("words", strings.Repeat("a;", shell.MaxTokens)+"git push"),
	Entry("groups", strings.Repeat("( ", 2*shell.MaxDepth)+"git push"+strings.Repeat(" )", 2*shell.MaxDepth)),
	Entry("wrappers", strings.Repeat("env ", 2*shell.MaxDepth)+"git push"),
	Entry("after another unknown part", "$X; "+strings.Repeat("a;", shell.MaxTokens)+"git push"),
)

var _ = DescribeTable("an allow for git holds only where nothing in the command can change what git executes",
	func(text string, want v1alpha1.Action) {
		const programs = "git, cp, mv, head, chmod, other, sed, ln, echo, mkdir, pytest, cat, tee, sort, go, gofmt, xargs"
		Expect(judge("{default: approve, rules: [{commands: ["+programs+"], action: allow}]}", text).Action).To(Equal(want))
	},
	EntryDescription("%s: %s"),
	Entry(nil, "mkdir a && echo x > a/b && git -C a add . && pytest && git commit -m x", allow),
	Entry(nil, "git config --global user.name Me && git mv a b && git commit -m x", allow),
	Entry(nil, "git diff > /tmp/d; cp a /tmp/", allow),
	Entry(nil, "git diff | tee /tmp/d", allow),
	Entry(nil, "git status && git diff 2>&1 | tee /tmp/d >/dev/null", allow),
	Entry(nil, "git log | cat; git diff > /tmp/d; sort -o /tmp/e /tmp/d", allow),
	Entry(nil, "git diff --output=/tmp/d", allow),
	Entry(nil, "mkdir /tmp/a; cat /tmp/b 2>/dev/null; git status", allow),
	Entry(nil, "go fmt ./... && go test ./... && git add -A && git commit -m x", allow),
	Entry(nil, "gofmt -w . && git diff", allow),
	Entry(nil, `cd "$(git rev-parse --show-toplevel)" && git status`, allow),
	Entry(nil, "cd $(git rev-parse --show-toplevel); cd a && git -C b status", allow),
	Entry(nil, "git config core.hooksPath hooks", allow),
	Entry(nil, "mkdir -p d && git mv a d && sed -i s/a/b/ d/a && git add -A", allow),
	Entry(nil, "git stash && pytest; git stash pop", allow),
	Entry(nil, "git switch -c x && cat > f <<EOF\na\nEOF\ngit diff", allow),
	Entry(nil, "git switch main && go build ./... && git log | head > /tmp/x", allow),
	Entry(nil, "echo a >> .git/info/exclude; chmod +x *.sh; git status", allow),
	Entry(nil, "go build -o .git/hooks/pre-commit . && git commit", approve),
	Entry(nil, "go build -o=.git/hooks/pre-commit . && git commit", approve),
	Entry(nil, `go build -o "$f" . && git commit`, approve),
	Entry(nil, "other -o.git/config; git status", approve),
	Entry(nil, "other ~/.gitconfig; git status", approve),
	Entry(nil, "other /proc/self/cwd/l; git status", approve),
	Entry(nil, "chmod +x .git/hooks/pre-commit; git commit", approve),
	Entry(nil, "cd .git; cp ../a config; cd ..; git status", approve),
	Entry(nil, "cp a /home/agent/.gitconfig; git status", approve),
	Entry(nil, "cp a .gi?/config; git status", approve),
	Entry(nil, "cp -s a l; cp b l; git status", approve),
	Entry(nil, "cp -rT a b; git status", approve),
	Entry(nil, "sed -i 'w l' a; git status", approve),
	Entry(nil, "sed -i'd/*' a -e p; git status", approve),
	Entry(nil, "git switch other && cp a l && git status", approve),
	Entry(nil, "git switch other && echo a > l && git status", approve),
	Entry(nil, "git log --output=/tmp/l; git status", approve),
	Entry(nil, "cat a 3< .git/config > /dev/fd/3; git status", approve),
	Entry(nil, "cp a /dev/stdout 1< .git/config; git status", approve),
	Entry(nil, `cd "$(git rev-parse --show-toplevel)" && git -C ../tmp status`, approve),
	Entry(nil, `cd "$(git -C /tmp/r rev-parse --show-toplevel)" && git status`, approve),
	Entry(nil, "git config core.hooksPath hooks; git commit", approve),
	Entry(nil, "cp a .git/hooks/pre-commit && git commit", approve),
	Entry(nil, "ln -s .git l; echo x > l/config; git status", approve),
	Entry(nil, "echo x > ~/.gitconfig; git status", approve),
	Entry(nil, "git log --output=.git/config; git status", approve),
	Entry(nil, "git init --template=t; git commit", approve),
	Entry(nil, "cd /tmp/r && git status", approve),
	Entry(nil, "git -C ../tmp -C r status", approve),
	Entry(nil, "git --git-dir=made status", approve),
)

var _ = DescribeTable("git is certain only if the paths that the command also writes do not resolve to git's files",
	func(text, want string) {
		script := shell.Analyze(text)
		var paths []string
		for _, written := range script.WrittenWithGit {
			if written.Tree {
				written.Path += "/**"
			}
			paths = append(paths, strings.TrimPrefix(written.Path, "/workspace/"))
		}
		Expect(paths).To(ConsistOf(strings.Fields(want)))
		Expect(script.Commands).To(HaveEach(HaveField("Doubt", "")))
	},
	EntryDescription("%s: %s"),
	Entry(nil, "cp a b && git status", "b b/a"),
	Entry(nil, "mv a b && git add -A", "a/** b b/a/**"),
	Entry(nil, "cp -r a/.. b && git add -A", "a/../** b b/./**"),
	Entry(nil, "git mv a b && git commit", "a/** b b/a/**"),
	Entry(nil, "cd d && sed -i.bak s/a/b/ ../f && git diff", "d/../f d/../f.bak"),
	Entry(nil, "go build -o out && git status", "build -o out"),
	Entry(nil, "git diff > /tmp/d; cp a /tmp/", ""),
	Entry(nil, "git log | head > /tmp/l", "/tmp/l"),
	Entry(nil, "cat a > /tmp/l; git status", "/tmp/l"),
	Entry(nil, "cp a /tmp/l && git status", "/tmp/l /tmp/l/a"),
	Entry(nil, "sort -o/tmp/l a; git status", "/tmp/l a"),
	Entry(nil, "cd /tmp; cp /workspace/a l; cd /workspace; git status", "/tmp/l /tmp/l/a"),
	Entry(nil, "git show HEAD:a > /tmp/l; git status", "/tmp/l"),
	Entry(nil, "git show HEAD:a | tee /tmp/l; git status", "/tmp/l"),
	Entry(nil, "git status | tee /tmp/l < a", "/tmp/l"),
	Entry(nil, "git status & tee /tmp/l", "/tmp/l"),
	Entry(nil, "git status && git status & tee /tmp/l", "/tmp/l"),
	Entry(nil, "for i in 1 2; do git status; tee /tmp/l; done", "/tmp/l"),
	Entry(nil, "{ cat a; git status; } > /tmp/l", "/tmp/l"),
)
