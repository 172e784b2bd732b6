//go:build linux

package plugin_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/suggest"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

func approvedThrice(spec string, commands ...string) *recording {
	r := recordUnder(spec)
	for _, command := range slices.Repeat(commands, 3) {
		r.command(command, personApproves)
	}
	return r
}

var _ = Describe("suggest", func() {
	suggestFor := func(spec, journals string, flags ...string) outcome {
		return runWith(journals, append([]string{"suggest", "-f", policyFile(spec), "--journal", "-"}, flags...)...)
	}
	reportFor := func(spec, journals string) (report suggest.Report) {
		GinkgoHelper()
		Expect(json.Unmarshal([]byte(suggestFor(spec, journals, "-o", "json").Out), &report)).To(Succeed())
		return report
	}
	// pasted returns a file with the policy and each printed proposal, and checks that it passes its tests with no warning.
	pasted := func(spec, journals string) string {
		GinkgoHelper()
		var p v1alpha1.ToolPolicy
		Expect(yaml.Unmarshal([]byte(object("ToolPolicy", spec)), &p)).To(Succeed())
		printed, proposals := suggestFor(spec, journals).Out, reportFor(spec, journals).Proposals
		Expect(proposals).NotTo(BeEmpty(), printed)
		for i, document := range strings.Split("\n"+printed, "\n---\n")[1:] {
			var more v1alpha1.ToolPolicy
			Expect(yaml.UnmarshalStrict([]byte(document), &more)).To(Succeed())
			p.Spec.Tests = append(p.Spec.Tests, more.Spec.Tests...)
			if more.Spec.Commands != nil {
				p.Spec.Commands.Rules = append(p.Spec.Commands.Rules, more.Spec.Commands.Rules...)
				continue
			}
			if p.Spec.Gating == nil {
				p.Spec.Gating = &v1alpha1.Gating{}
			}
			at, err := strconv.Atoi(proposals[i].Before)
			if err != nil {
				at = len(p.Spec.Gating.Rules)
			}
			p.Spec.Gating.Rules = slices.Insert(p.Spec.Gating.Rules, at, more.Spec.Gating.Rules...)
		}
		changed := file(string(orPanic(json.Marshal(p))))
		Expect(run("test", "-f", changed)).To(ends(0, "0 failed", nothing))
		return changed
	}
	verdictOf := func(policy string, call ...string) string {
		verdict, _, _ := strings.Cut(run(append([]string{"check", "-f", policy}, call...)...).Out, ":")
		return verdict
	}
	leavesOut := func(reason string) OmegaMatcher {
		return And(HaveField("Proposals", BeEmpty()), HaveField("LeftOut", ContainElement(HaveField("Reason", ContainSubstring(reason)))))
	}
	const asksForAll = `{profile: coding, permissions: {mode: permissive}, commands: {default: approve}, network: {allow: [{host: example.com}]}}`

	It("proposes a rule with tests, and counts only the questions that people were asked", func() {
		journals := approvedThrice(asksByDefault, "git commit -m a").command("ls && git commit -m b", personApproves, personApproves).
			command("git commit", runScopeCovers).command("make", personApproves).end()
		Expect(suggestFor(asksByDefault, journals)).To(Equal(outcome{Out: `---
# git commit: would have saved 5 questions in ToolPolicy/p.
# Approved by alice:
#   git commit -m a
#   ls && git commit -m b
spec:
  commands:
    rules:
      # Insert at the end.
      - {name: ask-effects-git-commit, commands: [git], subcommands: [commit], effectsAny: [delete, discard, forcePush, overwrite, permissions, privileged, disk, network, script, outside], action: approve}
      - {name: allow-git-commit, commands: [git], subcommands: [commit], action: allow}
  tests:
    - {tool: run_command, args: {command: "git commit"}, expect: allow}
    - {tool: run_command, args: {command: "git commit-other"}, expect: approve}

# 1 proposal would have saved 5 of the 6 questions that people approved in 1 run. Nothing was applied.
`}))
	})

	It("allows the approved jobs, and not their neighbours", func() {
		journals := approvedThrice(asksForAll, "make test", "timeout 60 go test ./...", "npm run build", "pytest -q", "git commit -m a").end()
		changed := pasted(asksForAll, journals)
		Expect(runWith(journals, "replay", "-f", changed, "--journal", "-").Out).To(ContainSubstring("15 looser, 0 stricter, 0 unchanged"))
		for _, other := range []string{"make deploy", "make test deploy", "make -f x test", "go test -exec x", "go run .", "npm run deploy", "git push --force"} {
			Expect(verdictOf(changed, "run_command", "command="+other)).To(Equal("approve"), other)
		}
	})

	DescribeTable("proposes nothing for", func(command string) {
		for _, spec := range []string{asksForAll, "{profile: coding}"} {
			Expect(reportFor(spec, approvedThrice(spec, command).end())).To(leavesOut(""), spec)
		}
	},
		Entry(nil, "bash build.sh"), Entry(nil, "sh -c 'python3 a.py'"), Entry(nil, "python3.12 -c 'print(1)'"), Entry(nil, "python -m pytest"),
		Entry(nil, "node a.js"), Entry(nil, "perl -e 1"), Entry(nil, "awk '{print}' a"), Entry(nil, "sed -i s/a/b/ a"), Entry(nil, "find . -name a"),
		Entry(nil, "sudo make test"), Entry(nil, "uv run pytest"), Entry(nil, "npx tsc"), Entry(nil, "docker run alpine"), Entry(nil, "ssh host uptime"),
		Entry(nil, "./gradlew test"), Entry(nil, "go run ."), Entry(nil, "eval $x"), Entry(nil, "make"), Entry(nil, "npm run"), Entry(nil, "git --version"),
		Entry(nil, "git rebase main"), Entry(nil, "rm -rf build"), Entry(nil, "curl https://example.com"), Entry(nil, "make 't*'"), Entry(nil, "unknown a.txt"),
	)

	DescribeTable("proposes only the exact command, or nothing, for what may be remote", func(command, wider string) {
		Expect(reportFor(asksForAll, approvedThrice(asksForAll, command).end())).To(leavesOut("something remote"))
		const noCommandRules = "{profile: coding}"
		changed := pasted(noCommandRules, approvedThrice(noCommandRules, command).end())
		Expect(verdictOf(changed, "run_command", "command="+command)).To(Equal("allow"))
		Expect(verdictOf(changed, "run_command", "command="+wider)).To(Equal("approve"))
	},
		Entry(nil, "aws s3 rm s3://tmp/x", "aws s3 rm --recursive s3://prod"), Entry(nil, "git push origin fix", "git push other main"),
		Entry(nil, "kubectl delete pod a-1.b", "kubectl delete pod --all"), Entry(nil, "gcloud storage rm gs://tmp/x", "gcloud storage rm gs://prod"),
		Entry(nil, "npm publish", "npm publish --tag latest"), Entry(nil, "npm install", "npm install other"),
		Entry(nil, "mvn deploy", "mvn deploy -Pprod"), Entry(nil, "npm run release", "npm run release -- --prod"),
		Entry(nil, "flyctl scale", "flyctl scale count 0"),
	)

	It("proposes no exact rule for a remote command whose target can change", func() {
		const spec = "{profile: coding}"
		for _, command := range []string{"git push origin $(git branch --show-current)", `git push origin "fix/$BRANCH"`, "twine upload dist/*"} {
			Expect(reportFor(spec, approvedThrice(spec, command).end())).To(leavesOut(""), command)
		}
	})

	It("proposes no command rule for what overwrites files", func() {
		Expect(reportFor(asksForAll, approvedThrice(asksForAll, "go fmt ./a").end())).To(leavesOut("overwrite"))
	})

	It("proposes nothing for run_python", func() {
		r := recordUnder("{}")
		for range 3 {
			r.call(tool.RunPython, tool.Args{"code": "1"}, personApproves)
		}
		Expect(reportFor("{}", r.end())).To(leavesOut("interpreter"))
	})

	DescribeTable("proposes nothing that covers what was refused", func(command string, answers ...journal.Entry) {
		journals := approvedThrice(asksByDefault, "npm test").end() + recordUnder(asksByDefault).command(command, answers...).end()
		Expect(reportFor(asksByDefault, journals)).To(leavesOut("rejected or edited"))
	},
		Entry("with other arguments", "npm test left-pad", personRejects),
		Entry("in another spelling", "npm t", personRejects),
		Entry("as one part of a command", "make && env npm test", personRejects),
		Entry("by the second person", "npm test", personApproves, personRejects),
		Entry("by an edit", "npm test a", personEdits(`{"command":"npm test b"}`)),
		Entry("by deleting the Approval", "npm test", journal.Entry{Phase: "Deleted"}),
	)

	It("proposes nothing where a cut may hide what was rejected", func() {
		r := approvedThrice(asksByDefault, "make test").command("ls "+strings.Repeat("a", 200)+"; make test", personRejects)
		Expect(reportFor(asksByDefault, r.cutUntil(journal.Entry.CutsArguments))).To(leavesOut("was cut"))
	})

	It("takes an approval whose edit was cut for a refusal", func() {
		r := approvedThrice(asksByDefault, "make test").command("make test", personEdits(`{"command":"ls"}`))
		Expect(reportFor(asksByDefault, r.cutUntil(journal.Entry.CutsArguments))).To(leavesOut("rejected or edited"))
	})

	It("needs several approvals", func() {
		journals := recordUnder(asksByDefault).command("make test", personApproves).command("make test", personApproves).end()
		Expect(suggestFor(asksByDefault, journals)).To(ends(0, "^# Nothing to propose from 2 approvals", nothing))
		Expect(suggestFor(asksByDefault, journals, "--min-approvals", "2").Out).To(ContainSubstring("allow-make-test"))
	})

	It("proposes a directory for several files, unless a write there was refused", func() {
		const spec = `{profile: coding, gating: {rules: [{categories: [write], action: approve}]}}`
		approved := func() *recording {
			r := recordUnder(spec)
			for _, path := range []string{"docs/a", "docs/a", "docs/a", "docs/b", "docs/c", "a", "b", "c"} {
				r.write(path, personApproves)
			}
			return r
		}
		changed := pasted(spec, approved().end())
		Expect(verdictOf(changed, "write_file", "path=docs/d")).To(Equal("allow"))
		Expect(verdictOf(changed, "write_file", "path=d")).To(Equal("approve"))
		Expect(reportFor(spec, approved().command("echo > docs/d", personRejects).end()).Proposals).To(ConsistOf(HaveField("Subject", "write_file docs/a")))
	})

	DescribeTable("keeps a path as text", func(path, other string) {
		journals := recordUnder("{}").write(path, personApproves).write(path, personApproves).write(path, personApproves).end()
		changed := pasted("{}", journals)
		Expect(verdictOf(changed, "write_file", "path="+path)).To(Equal("allow"))
		Expect(verdictOf(changed, "write_file", "path="+other)).To(Equal("approve"))
		Expect(suggestFor("{}", journals).Out).NotTo(MatchRegexp(`[\x1b\x{202e}\x{85}]`))
	},
		Entry(nil, "src/*", "src/a"), Entry(nil, "**", "a"), Entry(nil, "app/[id]/a.ts", "app/i/a.ts"), Entry(nil, "a?,{b}", "ab,b"), Entry(nil, "yes", "true"), Entry(nil, "1e3", "1000"),
		Entry(nil, `it's "*"], action: block} #`, "a"), Entry("with line breaks and invisible characters", "a\n---\nb\x1b[2J\u202e\u0085\U000e0041", "a"),
	)

	It("allows exactly one call of a custom tool, or one command where there are no command rules", func() {
		const spec = `{profile: coding, customTools: [{name: stock, description: d, command: [wc]}]}`
		r := approvedThrice(spec, "cd app && make test")
		for range 3 {
			r.call("stock", tool.Args{"sku": `A"1`, "count": 2}, personApproves)
		}
		changed := pasted(spec, r.end())
		Expect(verdictOf(changed, "stock", `sku=A"1`, "count=2")).To(Equal("allow"))
		Expect(verdictOf(changed, "stock", `sku=A"1`, "count=3")).To(Equal("approve"))
		Expect(verdictOf(changed, "run_command", "command=cd app && make test")).To(Equal("allow"))
		Expect(verdictOf(changed, "run_command", "command=make test")).To(Equal("approve"))
		Expect(reportFor(spec, r.call("stock", tool.Args{"sku": `A"1`, "count": 2}, personRejects).end()).Proposals).To(ConsistOf(HaveField("Subject", "cd app && make test")))
	})

	DescribeTable("says why the policy takes no rule", func(spec, reason string) {
		Expect(reportFor(spec, approvedThrice(spec, "make test").end())).To(leavesOut(reason))
	},
		Entry(nil, `{profile: coding, permissions: {mode: strict}}`, "permissions.mode: strict"),
		Entry(nil, `{profile: coding, gating: {default: approve}, commands: {default: approve}}`, "would still ask"),
		Entry(nil, `{profile: coding, commands: {default: approve}, tests: [{tool: run_command, args: {command: make test}, expect: approve}]}`, "would be refused"),
		Entry(nil, `{profile: coding, commands: {default: allow, rules: [{subcommands: [test], action: approve}, {flagsAny: [-B], action: block}]}}`, "hide a later rule"),
	)

	It("works without the policy, and says so", func() {
		journals := approvedThrice(asksByDefault, "make test").write("a", personApproves).write("a", personApproves).write("a", personApproves).end()
		Expect(runWith(journals, "suggest", "--journal", "-")).To(ends(0, `(?s)Not tried in the policy itself.*allow-make-test.*allow-write-file-a.*saved 6 of`, "give it with -f"))
	})
})
