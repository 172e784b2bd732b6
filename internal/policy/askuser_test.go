package policy_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("ask_user", func() {
	ask := func(question string) policy.Call {
		return policy.Call{Tool: tool.AskUser, Args: args{"question": question}}
	}

	DescribeTable("needs one Approval of one person", func(spec string, guardrails ...string) {
		v := gate(spec, guardrails...).JudgeForRun(ask("Which?"))
		Expect(v.AsksUser()).To(BeTrue(), v.Explain())
		Expect(v.Questions).To(HaveExactElements(And(HaveField("People()", 1), HaveField("NoSelfApproval", false), HaveField("Scope.Describe()", ""))))
	},
		Entry(nil, "{profile: readonly}"),
		Entry(nil, "{permissions: {mode: permissive}}"),
		Entry(nil, "{permissions: {allow: [ask_user]}}"),
		Entry(nil, "{gating: {default: block}}", "{profile: readonly, gating: {default: block}}"),
		Entry(nil, "{gating: {rules: [{categories: [read, write, execute, network, custom, mcp], action: block}]}}"),
		Entry(nil, rules("{tools: [ask_user], action: allow}")),
		Entry(nil, "{approvals: {required: 2, allowSelfApproval: false}}", "{permissions: {mode: strict}, approvals: {approvers: {groups: [sre]}}}"),
	)

	It("may be answered by the approvers of any policy", func() {
		g := gate("{approvals: {approvers: {users: [ann]}}}", "{approvals: {approvers: {groups: [sre]}}}")
		Expect(g.JudgeForRun(ask("Which?")).Questions[0].Approvers).To(Equal(&v1alpha1.Approvers{Users: []string{"ann"}, Groups: []string{"sre"}}))
	})

	DescribeTable("is taken away", func(spec string, guardrails ...string) {
		g := gate(spec, guardrails...)
		Expect(tool.Names(g.Tools())).NotTo(ContainElement(tool.AskUser))
		Expect(g.Judge(ask("Which?")).Action).To(Equal(block))
	},
		Entry(nil, "{permissions: {deny: [ask_user]}}"),
		Entry(nil, "{permissions: {allow: [read_file]}}"),
		Entry(nil, "{permissions: {allow: [ask_user]}}", "{permissions: {deny: [ask_user]}}"),
		Entry(nil, rules("{tools: [ask_user], action: block}")),
		Entry(nil, "{}", rules("{tools: [ask_user], action: block}")),
		Entry("with all other tools", "{profile: readonly, permissions: {denyPrefixes: [read_, list_, file_, search_, find_]}}"),
	)

	It("is left out of an unattended run, where a call of it does not count as unanswered", func() {
		g := gateOf(true, load("{}"))
		Expect(tool.Names(g.Tools())).NotTo(ContainElement(tool.AskUser))
		Expect(g.Judge(ask("Which?"))).To(And(HaveField("Action", block), HaveField("NeedsPerson()", false)))
	})

	It("can be blocked for some questions", func() {
		g := gate(rules(`{tools: [ask_user], when: 'args.question.contains("password")', action: block}`))
		Expect(g.Judge(ask("The password?")).Action).To(Equal(block))
		Expect(g.Judge(ask("Which?")).Action).To(Equal(approve))
	})

	It("leaves a custom tool its name, its rules and its tests", func() {
		const allows = "gating: {rules: [{tools: [ask_user], action: allow}]}, tests: [{tool: ask_user, expect: allow}]"
		g := gate("{customTools: [{name: ask_user, description: d, command: [cat]}], "+allows+"}", "{"+allows+"}")
		Expect(g.Judge(ask("Which?")).Action).To(Equal(allow))
		Expect(g.Tools()).NotTo(ContainElement(HaveField("AsksUser()", true)))
	})

	It("stays blocked under a stored policy whose test expects that", func() {
		p, errs := policy.Load(object("{tests: [{tool: ask_user, expect: block}]}"))
		Expect(errs).To(BeEmpty())
		Expect(gateOf(false, p).Judge(ask("Which?")).Action).To(Equal(block))
	})

	DescribeTable("is bounded", func(given args, problem string) {
		_, _, err := gate("{}").Decide(policy.Call{Tool: tool.AskUser, Args: given}, nil)
		Expect(err).To(MatchError(ContainSubstring(problem)))
	},
		Entry("blank", args{"question": " "}, "from 1 to 2000"),
		Entry("long", args{"question": strings.Repeat("é", 2001)}, "from 1 to 2000"),
		Entry("a blank option", args{"question": "?", "options": []any{"a", ""}}, "from 1 to 200 "),
		Entry("many options", args{"question": "?", "options": []any{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"}}, "at most 10"),
	)
})
