package policy_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/policy"
)

var _ = Describe("A rule's name", func() {
	const (
		docs  = "{name: docs, tools: [write_file], inside: [docs], action: approve}"
		other = "{tools: [write_file], inside: [src], action: approve}"
	)

	It("appears in verdicts in place of its index", func() {
		g := gate(`{profile: coding, gating: {rules: [` + docs + `, ` + other + `, {name: rows, tools: [read_file], when: args.rows > 1, action: allow}]},
			commands: {default: allow, rules: [{name: no-push, commands: [git], subcommands: [push], action: block}]}}`)
		Expect(summary(g.Judge(on("write_file", "docs/a")))).To(Equal("approve ToolPolicy/p gating.rules[docs]"))
		Expect(summary(g.Judge(on("write_file", "src/a")))).To(Equal("approve ToolPolicy/p gating.rules[1]"))
		Expect(g.Judge(on("read_file", "a")).Rule).To(Equal("ToolPolicy/p gating.rules[rows].when"))
		Expect(g.Judge(run("git push"))).To(And(
			HaveField("Rule", "ToolPolicy/p commands.rules[no-push]"), HaveField("Message", ContainSubstring("commands.rules[no-push]"))))
		Expect(g.JudgeForRun(on("write_file", "docs/a")).Questions[0].Scope.Rules()).To(ConsistOf(HaveField("Rule", "docs")))
	})

	It("appears in a warning about a shadowed rule, beside the path of the rule to fix", func() {
		Expect(load(rules(docs + ", {name: late, tools: [write_file], inside: [docs/a], action: block}")).Warnings).
			To(ConsistOf(And(HavePrefix("spec.gating.rules[1]"), ContainSubstring("gating.rules[docs] matches"))))
	})

	DescribeTable("is refused", func(name, detail string) {
		_, errs := policy.Load(object(`{profile: coding, gating: {rules: [` + docs + `]},
			commands: {default: allow, rules: [{name: "` + name + `", commands: [rm], action: block}]}}`))
		Expect(errs).To(ConsistOf(And(HaveField("Field", "spec.commands.rules[0].name"), HaveField("Detail", ContainSubstring(detail)))))
	},
		Entry("with a space", "no rm", "such as no-ci-edits"),
		Entry("when it is long", strings.Repeat("a", 64), "at most 63"),
		Entry("as a number", "12", "index"),
		Entry("twice in a policy", "docs", "also the name of spec.gating.rules[0]"),
	)

	DescribeTable("is read back from a verdict", func(rule, wantPolicy, wantName string) {
		cited, name := policy.Cited(rule)
		Expect([]string{cited, name}).To(Equal([]string{wantPolicy, wantName}))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "ClusterToolPolicy/c commands.rules[no-push], in an unattended run", "ClusterToolPolicy/c", "no-push"),
		Entry(nil, "ToolPolicy/p gating.rules[3]", "ToolPolicy/p", ""),
		Entry(nil, "ToolPolicy/p commands.default, for `echo gating.rules[x]`", "ToolPolicy/p", ""),
		Entry(nil, "the path cannot be resolved", "", ""),
	)

	DescribeTable("keeps an approval for the run valid when other rules change", func(kept bool, spec string, guardrails ...string) {
		before := gate(rules(docs))
		scope := before.JudgeForRun(on("write_file", "docs/a")).Questions[0].Scope
		Expect(before.Basis(scope)).NotTo(BeEmpty())
		same := gate(spec, guardrails...).Basis(scope) == before.Basis(scope)
		Expect(same).To(Equal(kept))
	},
		Entry("when a rule is inserted above it", true, rules(other+", "+docs)),
		Entry("when a test is added", true, "{tests: [{tool: read_file, expect: allow}], "+rules(docs)[1:]),
		Entry("not when the rule changes", false, rules(strings.Replace(docs, "[docs]", "[docs, ci]", 1))),
		Entry("not when the rule is gone", false, rules(other)),
		Entry("not when another setting changes", false, "{sandbox: {writable: [out]}, "+rules(docs)[1:]),
		Entry("not when a guardrail is added", false, rules(docs), "{}"),
	)

	It("is needed on every asking rule for such an approval to outlast an edit", func() {
		for _, g := range []*policy.Gate{gate(rules(other)), gate(rules(strings.Replace(docs, "[docs]", "[src]", 1)), rules(other))} {
			Expect(g.Basis(g.JudgeForRun(on("write_file", "src/a")).Questions[0].Scope)).To(BeEmpty())
		}
	})
})
