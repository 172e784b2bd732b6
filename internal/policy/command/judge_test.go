package command_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/shell"
	"gatehouse.dev/gatehouse/internal/strict"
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
		`show() { head "$1"; }; show a`, `printf '%s\n' "$X"`, "ls | xargs",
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
