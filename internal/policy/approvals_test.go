package policy_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const sreGuardsCI = `{approvals: {approvers: {groups: [sre]}}, gating: {rules: [{tools: [write_file], inside: [ci], action: approve}]}}`

var _ = DescribeTable("A call needs an Approval for each policy that asks and names approvers",
	func(own string, c policy.Call, want ...string) {
		var who []string
		for _, q := range gate(own, sreGuardsCI).JudgeForRun(c).Questions {
			if q.Approvers == nil {
				who = append(who, "anyone")
			} else {
				who = append(who, q.Approvers.String())
			}
		}
		Expect(who).To(HaveExactElements(want))
	},
	Entry("none if it is allowed", "{}", on(tool.ReadFile, "a")),
	Entry("one for anyone if no such policy asks", "{}", on(tool.WriteFile, "a"), "anyone"),
	Entry("none for anyone beside named ones", "{}", on(tool.WriteFile, "ci/a"), "group sre"),
	Entry("in turn", "{approvals: {approvers: {users: [ann]}}}", on(tool.WriteFile, "ci/a"), "ann", "group sre"),
	Entry("from all of them for an escalation", "{approvals: {approvers: {users: [ann]}}}",
		policy.Call{Tool: tool.RunPython, Args: args{"escalate": true}}, "ann", "group sre"),
)

var _ = It("forbids self-approval if any policy does", func() {
	g := gate("{approvals: {allowSelfApproval: true}}", "{approvals: {allowSelfApproval: false}}")
	Expect(g.JudgeForRun(on(tool.WriteFile, "a")).Questions).To(ConsistOf(HaveField("NoSelfApproval", true)))
})

var _ = It("opens what a policy protects only for its own approvers", func() {
	g := gate("{}", sreGuardsCI)
	Expect(g.RegionsAfter(g.JudgeForRun(call(tool.RunPython)).Questions)).To(HaveExactElements(writable("."), readOnly("ci")))
	escalated := policy.Call{Tool: tool.RunPython, Args: args{"escalate": true}}
	Expect(g.RegionsAfter(g.JudgeForRun(escalated).Questions)).To(HaveExactElements(writable(".")))
})

var _ = DescribeTable("An approval for the run covers a later call",
	func(first, later policy.Call, want bool) {
		g := gate(`{profile: coding, permissions: {mode: default},
			gating: {rules: [{categories: [write], inside: [docs], action: approve}]},
			commands: {default: approve, rules: [
				{effectsAny: [forcePush], action: approve}, {commands: [make, python3], action: allow}, {readOnly: true, action: allow}]}}`)
		scope := func(c policy.Call) policy.Scope {
			questions := g.JudgeForRun(c).Questions
			Expect(questions).To(HaveLen(1))
			return questions[0].Scope
		}
		Expect(scope(later).CoveredBy([]policy.Scope{scope(first)})).To(Equal(want))

		By("being saved and read back, as for a run that resumes")
		saved, err := json.Marshal(policy.Question{Scope: scope(first)})
		Expect(err).NotTo(HaveOccurred())
		var resumed policy.Question
		Expect(json.Unmarshal(saved, &resumed)).To(Succeed())
		Expect(scope(later).CoveredBy([]policy.Scope{resumed.Scope})).To(Equal(want))
	},
	func(first, later policy.Call, want bool) string {
		return map[bool]string{true: "yes: ", false: "no: "}[want] + describe(first) + ", then " + describe(later)
	},
	Entry(nil, on(tool.WriteFile, "docs/a"), on(tool.WriteFile, "docs/b"), true),
	Entry(nil, on(tool.WriteFile, "docs/a"), on(tool.WriteFile, "src/b"), false),
	Entry(nil, on(tool.WriteFile, "docs/a"), on(tool.EditFile, "docs/a"), false),
	Entry(nil, call(tool.RunPython), call(tool.RunPython), true),
	Entry(nil, call(tool.RunPython), policy.Call{Tool: tool.RunPython, Args: args{"escalate": true}}, false),
	Entry(nil, run("git commit -m a"), run("cd src && timeout 9 git -C . commit -m b | tail -1"), true),
	Entry(nil, run("git add a && git commit -m a"), run("git add b"), true),
	Entry(nil, run("git commit -m a"), run("git push"), false),
	Entry(nil, run("git push"), run("git push --force"), false),
	Entry(nil, run("rm a"), run("rm b; mv c d"), false),
	Entry(nil, run("rm a"), run("rm b > notes"), false),
	Entry(nil, run("ls > a"), run("ls -l > a"), true),
	Entry(nil, run("ls > a"), run("ls > b"), false),
	Entry(nil, run("rm a"), run("rm b; make"), false),
	Entry(nil, run("rm a"), run("rm b; python3 x.py"), false),
	Entry(nil, run("rm a"), run("rm b; $x"), false),
	Entry(nil, run("rm a"), run("sudo rm b"), false),
	Entry(nil, run("rm a"), run("PATH=. rm b"), false),
	Entry(nil, run("node a.js"), run("node a.js --fast"), true),
	Entry(nil, run("node a.js"), run("node b.js"), false),
	Entry(nil, run("./gradlew test"), run("cd app && ../gradlew test --info"), true),
	Entry(nil, run("./gradlew test"), run("cd app && ./gradlew test"), false),
	Entry(nil, run("./gradlew test"), run("./gradlew test publish"), false),
	Entry(nil, run("node -e 1; $x > $y"), run("node -e 1; $x > $y"), true),
	Entry(nil, run("node -e 1"), run("node -e 2"), false),
	Entry(nil, run("node -e 1"), policy.Call{Tool: tool.RunCommand, Args: args{"command": "node -e 1", "escalate": true}}, false),
	Entry(nil, run("rm a; node -e 1"), run("rm a"), false),
	Entry(nil, run("bash -c 'rm a'"), run("rm a"), false),
)

var _ = It("covers no later call if the approved question was stored without a digest", func() {
	var old policy.Question
	Expect(json.Unmarshal([]byte(`{"tool": "run_command", "once": true}`), &old)).To(Succeed())
	Expect(old.Scope.Describe()).To(BeEmpty())
	Expect(old.Scope.CoveredBy([]policy.Scope{old.Scope})).To(BeFalse())
})

func describe(c policy.Call) string { return fmt.Sprint(c.Tool, " ", c.Args) }
