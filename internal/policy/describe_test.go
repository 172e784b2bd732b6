package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = It("tells an approver each rule that asks, with its message", func() {
	g := gate(`{profile: coding, commands: {default: approve, rules: [{name: pushes, commands: [git], action: approve, message: Check the branch.}]}}`,
		`{gating: {rules: [{tools: [write_file], inside: [ci], action: approve, message: CI is shared.}]}}`)
	Expect(g.JudgeForRun(run("git push; git push; make > ci/log")).Questions[0].Scope.Rules()).To(ContainElements(
		v1alpha1.AskingRule{Policy: "ToolPolicy/p", Rule: "pushes", Message: "Check the branch."},
		v1alpha1.AskingRule{Policy: "ToolPolicy/p", Rule: "commands.default"},
		v1alpha1.AskingRule{Policy: "ClusterToolPolicy/c", Rule: "gating.rules[0]", Message: "CI is shared."},
	))
})

var _ = DescribeTable("An approval for the run is described in paths and commands", func(spec string, c policy.Call, want string) {
	Expect(gate(spec).JudgeForRun(c).Questions[0].Scope.Describe()).To(And(ContainSubstring(want), Not(ContainSubstring("rules["))))
},
	Entry(nil, "{}", on(tool.WriteFile, "a"), "write_file on any path"),
	Entry(nil, rules("{tools: [write_file], inside: [docs, ci], outside: [docs/old], action: approve}"), on(tool.WriteFile, "ci/a"),
		"write_file on paths inside ci, docs and outside docs/old"),
	Entry(nil, rules(`{tools: [write_file], when: "args.path == 'a'", action: approve}`), on(tool.WriteFile, "a"), "write_file where args.path == 'a'"),
	Entry(nil, "{profile: coding, commands: {default: allow, rules: [{commands: [git], action: approve}]}}", run("git push"), "run only: git push"),
)

var _ = DescribeTable("The number of people who must approve", func(own, guard string, want ...int) {
	var people []int
	for _, q := range gate(own, guard).JudgeForRun(on(tool.WriteFile, "a")).Questions {
		people = append(people, q.People())
	}
	Expect(people).To(Equal(want))
},
	Entry("is one by default", "{}", "{}", 1),
	Entry("is a guardrail's, though it does not ask", "{approvals: {required: 1}}", "{approvals: {required: 2}}", 2),
	Entry("is the highest", "{approvals: {required: 3}}", "{approvals: {required: 2}}", 3),
	Entry("holds for another policy's approvers", "{approvals: {approvers: {groups: [dev]}}}", "{approvals: {required: 2}}", 2),
	Entry("is not raised by approvers who are not asked", "{}", "{approvals: {required: 2, approvers: {groups: [sre]}}}", 1),
	Entry("is counted for each policy's approvers", "{approvals: {approvers: {users: [ann]}}}",
		"{permissions: {mode: strict}, approvals: {required: 2, approvers: {groups: [sre]}}}", 1, 2),
)

var _ = It("warns if the creator of a run could leave too few approvers", func() {
	Expect(load("{approvals: {required: 2, allowSelfApproval: false, approvers: {users: [ann, bob]}}}").Warnings).
		To(ContainElement(ContainSubstring("needs every listed user")))
})

var _ = DescribeTable("An update lowers approvals.required", func(before, after string, want bool) {
	Expect(policy.LowersRequired(object("{approvals: {"+before+"}}"), object("{approvals: {"+after+"}}"))).To(Equal(want))
},
	Entry(nil, "required: 3", "required: 2", true),
	Entry(nil, "required: 2", "", true),
	Entry(nil, "required: 1", "", false),
	Entry(nil, "required: 2", "required: 3", false),
)
